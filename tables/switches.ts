// What "on" means, for every switch, in any case and with any space around it. The recorder's words are generated from
// here, and a test holds `rhpc_is_on` of launcher/shell/environment.sh to it.

export const switchWords = { on: ['yes', 'y', 'true', 't', 'on', '1'], off: ['no', 'n', 'false', 'f', 'off', '0'] };

/** Any whole number but 0 is on too. */
export function isOn(value = ''): boolean {
  const word = value.trim().toLowerCase();
  return switchWords.on.includes(word) || /^0*[1-9]\d*$/.test(word);
}
