const longestName = 1000;

/** A name that is too long to carry loses its end. */
export const cut = (name: string): string => (name.length > longestName ? `${name.slice(0, longestName)}…` : name);
