// A job's symbols. A binary is asked once about each address, and only if it is the build that ran.
import { availableParallelism } from 'node:os';
import { entry } from '../../base/numbers.ts';
import type { KnownSymbols, SourceLine } from '../../model/attachment.ts';
import { type Frame, type Instruction, keyOfInstruction, type Symbols } from '../../model/frames.ts';
import type { Settings } from '../../model/merge.ts';
import type { ProcessInfo } from '../../model/process-info.ts';
import { Binaries, type Build } from './binaries.ts';
import { describe } from './describe.ts';
import type { Address } from './elf.ts';
import { isLibrary, machineFrames, pythonFrame } from './frames.ts';

interface Module {
  /** Undefined if there is no file to ask: for Python, generated code, or a path that held several builds. */
  build: Build | undefined;
  isLibrary: boolean;
  /** The addresses that were looked up, with a result or without. */
  asked: Set<number>;
}

/** A tool can take gigabytes for one large library. */
const mostToolsAtOnce = 4;

export class JobSymbols implements Symbols {
  private readonly builds = new Map<string, Build | undefined>();
  private readonly modules = new Map<string, Module>();
  private readonly frames = new Map<string, Frame[]>();
  private readonly binaries: Binaries;
  private readonly hasSymbolPath: boolean;
  private readonly unlisted: Omit<Build, 'paths'>;
  private readonly lost = new Set<Build>();
  private resolved = Promise.resolve();

  /** What it learns is added to `known`. */
  constructor(
    processes: { info: ProcessInfo }[],
    private readonly known: KnownSymbols,
    settings: Settings,
  ) {
    const sources = [settings, process.env, processes[0]?.info.configuration];
    const symbolPath = [
      ...new Set(sources.flatMap((source) => source?.ROCPROF_HPC_SYMBOL_PATH?.split(':') ?? [])),
    ].filter(Boolean);
    this.binaries = new Binaries(symbolPath);
    this.hasSymbolPath = symbolPath.length > 0;
    const startedMs = processes.reduce((ms, { info }) => Math.min(ms, Number(info.origin.real_ns) / 1e6), Infinity);
    this.unlisted = { id: null, startedMs, folder: processes[0]?.info.cwd };
    const byIdentity = new Map<string, Build>();
    for (const { path, build_id: id } of [...new Set(processes.map(({ info }) => info.libraries ?? []))].flat()) {
      const build = entry(byIdentity, id || path, () => ({ ...this.unlisted, id, paths: [] }));
      if (!this.builds.has(path) || build.paths.length === 0) build.paths.push(path);
      this.builds.set(path, this.builds.has(path) && this.builds.get(path) !== build ? undefined : build);
    }
  }

  resolve(instructions: Iterable<Instruction>): Promise<void> {
    // An earlier call may still be looking up some of these.
    this.resolved = this.resolved.then(() => this.resolveNew(instructions));
    return this.resolved;
  }

  /** False if its module is a library. That needs no look-up. */
  readonly mayBeOwn = ({ module }: Instruction): boolean => !this.moduleAt(module).isLibrary;

  resolveOwn(instructions: Instruction[]): Promise<void> {
    return this.resolve(instructions.filter(this.mayBeOwn));
  }

  private async resolveNew(instructions: Iterable<Instruction>): Promise<void> {
    const wanted = new Map<Build, Map<number, Address>>();
    for (const instruction of instructions) {
      if (instruction.function) continue;
      const { address } = instruction;
      const { build, asked } = this.moduleAt(instruction.module);
      if (!build || asked.has(address)) continue;
      asked.add(address);
      const lines = this.linesOf(build).get(address);
      // Whoever reads a bundle may have the debug files that its maker lacked.
      if (!lines || (this.hasSymbolPath && !lines[0]?.line))
        entry(wanted, build, () => new Map()).set(address, instruction);
    }
    const queue = wanted.entries();
    const work = async (): Promise<void> => {
      for (const [build, addresses] of queue) await this.lookUp(build, [...addresses.values()]);
    };
    await Promise.all(Array.from({ length: Math.min(mostToolsAtOnce, availableParallelism()) }, work));
  }

  framesAt(instruction: Instruction): readonly Frame[] {
    const key = keyOfInstruction(instruction);
    const cached = this.frames.get(key);
    if (cached) return cached;
    const { build, isLibrary, asked } = this.moduleAt(instruction.module);
    const lines = (build && this.linesOf(build).get(instruction.address)) ?? [];
    const frames = instruction.function
      ? [pythonFrame(instruction, isLibrary)]
      : machineFrames({ ...instruction, module: build?.paths[0] ?? instruction.module }, lines, isLibrary);
    if (instruction.function || asked.has(instruction.address)) this.frames.set(key, frames);
    return frames;
  }

  /** The app's binaries that were asked for, and of which nothing is known since they are gone or rebuilt. */
  lostBinaries(): string[] {
    const unknown = [...this.lost].filter((build) => this.linesOf(build).size === 0);
    return unknown
      .map(({ paths }) => paths[0])
      .filter((path) => !isLibrary(path))
      .sort();
  }

  private async lookUp(build: Build, addresses: Address[]): Promise<void> {
    const known = this.linesOf(build);
    const described = await this.describe(build, addresses);
    // A copy may yet be found elsewhere, but only a build id would show that it is one.
    if (!described && build.id) this.lost.add(build);
    for (const [address, lines] of described ??
      (build.id ? [] : addresses.map(({ address }): [number, SourceLine[]] => [address, []]))) {
      if (lines[0]?.line || !known.get(address)?.length) known.set(address, lines);
    }
  }

  /** Undefined if the build is gone, or goes while it is read. */
  private async describe(build: Build, addresses: Address[]): Promise<Map<number, SourceLine[]> | undefined> {
    try {
      const files = this.binaries.filesOf(build);
      const described = await describe(files, addresses);
      return files.length > 0 && files.every(({ isUnchanged }) => isUnchanged) ? described : undefined;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code) return undefined;
      throw error;
    }
  }

  private moduleAt(path: string): Module {
    return entry(this.modules, path, () => {
      const unlisted = path.startsWith('/') ? { ...this.unlisted, paths: [path] } : undefined;
      const build = this.builds.has(path) ? this.builds.get(path) : unlisted;
      return { build, isLibrary: isLibrary(path), asked: new Set() };
    });
  }

  private linesOf({ id, paths, startedMs }: Build): Map<number, SourceLine[]> {
    // One path can have held another build in each run. Older bundles have only the path.
    return entry(this.known, id || `${paths[0]}@${startedMs}`, () => new Map(id ? [] : this.known.get(paths[0])));
  }
}
