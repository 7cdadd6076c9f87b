// The grammar of sentences that are put together from parts. It runs in the browser too.
import { formatCount } from './units.ts';

export function counted(count: number, noun: string): string {
  return `${formatCount(count)} ${noun}${count === 1 ? '' : 's'}`;
}

export const capitalised = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

/** `a, b and c` */
export function listed(items: readonly string[], most = Number.POSITIVE_INFINITY): string {
  const shown = items.length > most ? [...items.slice(0, most), `${items.length - most} more`] : items;
  return shown.length > 1 ? `${shown.slice(0, -1).join(', ')} and ${shown.at(-1)}` : shown.join('');
}

/** The word that agrees with so many things. */
export const agreeing = (things: readonly unknown[], one: string, many: string): string =>
  things.length === 1 ? one : many;
