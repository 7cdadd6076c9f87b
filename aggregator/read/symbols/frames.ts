// From what is known of an instruction to its frames.
import { libraryFunctions, libraryModules, librarySources, operatorModule } from '../../../tables/libraries.ts';
import type { SourceLine } from '../../model/attachment.ts';
import type { Frame, Instruction } from '../../model/frames.ts';
import { baseName, qualifiedName } from '../../model/names.ts';
import { inSource, unownedRegion } from './source-names.ts';

export const isLibrary = (module: string): boolean => !module || libraryModules.some((pattern) => pattern.test(module));

export function pythonFrame({ module, address, function: name }: Instruction, inLibrary: boolean): Frame {
  // An operator or a built-in function has a name, and no source.
  const isPython = module !== '' && module !== operatorModule;
  return {
    ...{ id: `${module.split('/').slice(-2).join('/')}\0${name}`, name, named: true },
    ...{ file: isPython ? module : null, line: address || null, language: isPython ? 'python' : null },
    ...{ module, own: !inLibrary, inlined: false },
  };
}

export function machineFrames(
  { module, entry, address }: Instruction,
  lines: SourceLine[],
  inLibrary: boolean,
): Frame[] {
  const offset = module ? `${baseName(module)}+0x${(entry || address).toString(16)}` : '(generated code)';
  const frames: Frame[] = [];
  for (const { symbol, file, line } of lines.length > 0 ? lines : [{ symbol: '', file: '', line: 0 }]) {
    const { name, language, isPart, mayBeStatic } = inSource(symbol, file);
    const qualified = qualifiedName(name);
    // GCC gives the inlined copies of a static C++ function no more than its bare name.
    const isInFile = mayBeStatic && language !== 'fortran' && /\.(c|cc|cpp|cxx|C|hip|cu)$/.test(file);
    const unique = isInFile ? `${qualified.split('::').at(-1)?.replace(/\(.*/, '')}\0${baseName(file)}` : name;
    const id = `${baseName(module)}\0${name && name !== unownedRegion ? unique : offset}`;
    // A part can hold its own function as if inlined.
    if (isPart && frames.at(-1)?.id === id) continue;
    frames.push({
      ...{ id, name: name || offset, named: name !== '', file: file || null, line: line || null, language, module },
      own: !inLibrary && !librarySources.test(file) && !libraryFunctions.test(qualified),
      inlined: true,
    });
  }
  frames[frames.length - 1].inlined = false;
  return frames;
}
