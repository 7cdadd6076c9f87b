// From instructions to frames. A binary is asked once about each address, and only while it is the build that ran.
import { libraryFunctions, libraryModules, librarySources } from '../../../tables/libraries.ts';
import { entry } from '../../base/numbers.ts';
import type { KnownSymbols, SourceLine } from '../../model/attachment.ts';
import { type Frame, type Instruction, keyOfInstruction, type Symbols } from '../../model/frames.ts';
import { baseName, qualifiedName } from '../../model/names.ts';
import type { ProcessInfo } from '../../model/process-info.ts';
import { lookUp } from './look-up.ts';
import { inSource } from './source-names.ts';

export class JobSymbols implements Symbols {
  private readonly buildIds: Map<string, string | null>;
  private readonly frames = new Map<string, Frame[]>();

  /** What it learns is added to `known`. */
  constructor(
    processes: { info: ProcessInfo }[],
    private readonly known: KnownSymbols,
  ) {
    const libraryLists = new Set(processes.map(({ info }) => info.libraries ?? []));
    this.buildIds = new Map([...libraryLists].flat().map(({ path, build_id }) => [path, build_id]));
  }

  async resolve(instructions: Iterable<Instruction>): Promise<void> {
    const unknown = new Map<string, Set<number>>();
    for (const { module, address, function: name } of instructions) {
      if (name || !module.startsWith('/') || this.linesIn(module).has(address)) continue;
      entry(unknown, module, () => new Set()).add(address);
    }
    for (const [module, addresses] of unknown) {
      const found = await lookUp(module, this.buildIds.get(module) ?? null, [...addresses]);
      for (const address of addresses) this.linesIn(module).set(address, found.get(address) ?? []);
    }
    if (unknown.size > 0) this.frames.clear();
  }

  framesAt(instruction: Instruction): readonly Frame[] {
    return entry(this.frames, keyOfInstruction(instruction), () => {
      if (instruction.function) return [pythonFrame(instruction)];
      return machineFrames(instruction, this.linesIn(instruction.module).get(instruction.address) ?? []);
    });
  }

  private linesIn(module: string): Map<number, SourceLine[]> {
    return entry(this.known, this.buildIds.get(module) || module, () => new Map());
  }
}

const isLibrary = (module: string): boolean => !module || libraryModules.some((pattern) => pattern.test(module));

function pythonFrame({ module, address, function: name }: Instruction): Frame {
  return {
    ...{ id: `${module.split('/').slice(-2).join('/')}\0${name}`, name, named: true },
    ...{ file: module, line: address || null, language: 'python', module, own: !isLibrary(module), inlined: false },
  };
}

function machineFrames({ module, entry: start, address }: Instruction, lines: SourceLine[]): Frame[] {
  const inLibrary = isLibrary(module);
  const unnamed = module ? `${baseName(module)}+0x${(start || address).toString(16)}` : '(generated code)';
  return (lines.length > 0 ? lines : [{ symbol: '', file: '', line: 0 }]).map(({ symbol, file, line }, depth) => {
    const { name, language } = inSource(symbol, file);
    return {
      ...{ id: `${baseName(module)}\0${name || unnamed}`, name: name || unnamed, named: name !== '' },
      ...{ file: file || null, line: line || null, language, module, inlined: depth < lines.length - 1 },
      own: !inLibrary && !librarySources.test(file) && !libraryFunctions.test(qualifiedName(name)),
    };
  });
}
