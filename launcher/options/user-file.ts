import { readFileSync, statSync } from 'node:fs';
import { InputError } from '../../aggregator/commands/vocabulary.ts';

const mostBytes = 1e6;

/** The text of a small file that an option names, with Unix line ends and plain blanks. */
export function readUserFile(path: string, origin: string): string {
  let text: string;
  try {
    if (statSync(path).size > mostBytes) throw new InputError(`${origin}: ${path} is over 1 MB; check its path`);
    text = new TextDecoder().decode(readFileSync(path));
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    throw code ? new InputError(`${origin}: cannot read ${path} (${code}); check its path`) : error;
  }
  if (text.includes('\0')) throw new InputError(`${origin}: ${path} is binary or UTF-16; save it as UTF-8`);
  return text.replace(/\r\n?/g, '\n').replaceAll('\u00a0', ' ');
}
