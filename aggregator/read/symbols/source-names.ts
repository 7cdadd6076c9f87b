// From the linker's name of a function to the one in its source.
import type { Frame } from '../../model/frames.ts';

/** `symbol` is demangled. It and `file` may be empty. */
export function inSource(symbol: string, file: string): Pick<Frame, 'name' | 'language'> {
  if (/\.(f|for|ftn|f\d\d)$/i.test(file)) return { name: symbol, language: 'fortran' };
  if (/::|\(/.test(symbol) || /\.(cc|cpp|cxx|C|hip|cu)$/.test(file)) return { name: symbol, language: 'c++' };
  return { name: symbol, language: file.endsWith('.c') ? 'c' : null };
}
