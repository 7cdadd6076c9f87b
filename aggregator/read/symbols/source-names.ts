// From the linker's name of a function to the one in its source.
import type { Frame } from '../../model/frames.ts';
import { addon } from '../../store/addon.ts';

export interface SourceName extends Pick<Frame, 'name' | 'language'> {
  /** The compiler split it off the function that it is named for. */
  isPart: boolean;
  /** Another file may have a function of the same name. */
  mayBeStatic: boolean;
}

/** What follows the name of a function in those of its OpenMP regions, cold parts and specialised copies. */
const partSuffix = new RegExp(
  [
    /\.(cold|part|isra|constprop|lto_priv|localalias|llvm|specialized|__uniq)\b/,
    /\._omp_(fn|cpyfn)\b|\.omp_outlined|\.\.omp_par\b|\.DIR\.OMP\.|\$ck_L\d|\.\d+$| \[clone /,
  ]
    .map(({ source }) => source)
    .join('|'),
);

/** Before release 17, clang's names do not say whose region it is. */
export const isUnownedRegion = (symbol: string): boolean => symbol.startsWith('.omp');
export const unownedRegion = '(OpenMP region)';
/** As later releases name it. */
export const regionOf = (owner: string): string => `${owner}.omp_outlined`;

/** A procedure of a module, or one inside another, as each compiler writes it. */
const fortranForms: [RegExp, string][] = [
  [/^(MAIN__?|_QQmain)$/, 'main'],
  [/^__([a-z][\w.]*?)_MOD_(\w+)$/, '$1::$2'], // GNU
  [/^_Q(?:M([a-z]\w*?))?(?:S[a-z]\w*?)*(?:F([a-z]\w*?)?)?P([a-z][a-z\d_]*)$/, '$1::$2::$3'], // LLVM
  [/^([a-z]\w*)\$([a-z]\w*)_$/, '$2::$1'], // Cray
  [/^([a-z][a-z\d_]*?)_(?:mp|IP)_([a-z][a-z\d_]*)_$/, '$1::$2'], // Intel
  [/^([a-z][a-z\d_]*)_$/, '$1'],
];

/** Either may be empty. */
export function inSource(symbol: string, file: string): SourceName {
  const fileLanguage = languageOf(file);
  if (isUnownedRegion(symbol)) return { name: unownedRegion, language: fileLanguage, isPart: true, mayBeStatic: true };
  const suffixAt = symbol.search(partSuffix);
  const [stem, isPart] = suffixAt > 0 ? [symbol.slice(0, suffixAt), true] : [symbol, false];
  if (stem.startsWith('_Z'))
    return { name: addon().demangle(stem), language: 'c++', isPart, mayBeStatic: /^_ZL|_GLOBAL__N/.test(stem) };
  const form = fileLanguage === 'fortran' || !file ? fortranForms.find(([pattern]) => pattern.test(stem)) : undefined;
  if (!form) return { name: stem, language: fileLanguage, isPart, mayBeStatic: stem !== 'main' };
  const scopes = stem.replace(...form).split('::');
  return { name: scopes.filter(Boolean).join('::'), language: 'fortran', isPart, mayBeStatic: false };
}

function languageOf(file: string): Frame['language'] {
  if (/\.(f|for|fpp|ftn|f\d\d)$/i.test(file)) return 'fortran';
  if (/\.(cc|cpp|cxx|c\+\+|C|hh|hpp|hxx|H|hip|cu)$/.test(file)) return 'c++';
  return file.endsWith('.c') ? 'c' : null;
}
