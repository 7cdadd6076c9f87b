// The job's summed samples with their names, a rank at a time. Ranks share most stacks, and each is named once.
import { addTo, entry, top } from '../base/numbers.ts';
import type { PassResults } from '../merge/run-passes.ts';
import { loadInstructions, type SampleTree } from '../merge/sample-file.ts';
import { type Frame, type Instruction, keyOfInstruction, type Symbols } from '../model/frames.ts';
import { sampleKinds } from '../profile/samples.ts';
import { loadPart, type StoredPart } from '../store/scratch.ts';
import { type NamedStack, nameStack } from './named-stack.ts';

export interface Results extends PassResults {
  samples: JobSamples;
}

/** Instructions with less time than so many others are looked up by their function's start. */
const mostLookUps = 50_000;
const mostKeptNodes = 1 << 17;
const mostLines = 2 ** 26;

export class JobSamples {
  /** The frames of each source line, innermost first. Its instructions need not be told apart. */
  private readonly lines: (readonly Frame[])[] = [];
  private readonly lineNumbers = new Map<string, number>();
  private readonly lineOfInstruction = new Map<string, number>();
  private file = { path: '', lines: new Int32Array(0) };
  /** A tree of lines, in which a node's key holds its parent's number and its line. Node 0 is the root. */
  private keys = [0];
  private readonly nodes = new Map<number, number>();
  private readonly stacks = new Map<number, NamedStack>();

  static async of({ ranks }: PassResults, symbols: Symbols): Promise<JobSamples> {
    const instructions = new Map<string, Instruction>();
    const times = new Map<string, number>();
    for (const path of new Set(ranks.flatMap(({ samples }) => samples?.path ?? []))) {
      const { all, ns } = loadInstructions(path);
      for (const [number, instruction] of all.entries()) {
        const key = keyOfInstruction(instruction);
        instructions.set(key, instruction);
        addTo(times, key, ns[number]);
      }
    }
    for (const [key] of top(times, times.size).slice(mostLookUps)) {
      const light = instructions.get(key) as Instruction;
      if (light.entry && !light.function) instructions.set(key, { ...light, address: light.entry });
    }
    await symbols.resolve(instructions.values());
    const samples = new JobSamples();
    for (const [key, instruction] of instructions) samples.learn(key, symbols.framesAt(instruction));
    return samples;
  }

  /** Time by stack. Empty for a rank without samples. */
  read(stored: StoredPart | undefined): Map<NamedStack, number> {
    const times = new Map<NamedStack, number>();
    if (!stored) return times;
    if (this.keys.length > mostKeptNodes) this.forget();
    const lines = this.linesIn(stored.path);
    const { parents, instructions, nodes, kinds, ns } = loadPart<SampleTree>(stored);
    const shared = new Int32Array(parents.length);
    for (let node = 0; node < parents.length; node++) {
      const key = (parents[node] < 0 ? 0 : shared[parents[node]]) * mostLines + lines[instructions[node]];
      shared[node] = entry(this.nodes, key, () => this.keys.push(key) - 1);
    }
    for (let place = 0; place < nodes.length; place++) {
      addTo(times, this.stackAt(nodes[place] < 0 ? 0 : shared[nodes[place]], kinds[place]), ns[place]);
    }
    return times;
  }

  private learn(key: string, frames: readonly Frame[]): void {
    const text = frames.map(({ id, file, line }) => `${id}\0${file}\0${line}`).join('\0');
    const line = entry(this.lineNumbers, text, () => this.lines.push(frames) - 1);
    this.lineOfInstruction.set(key, line);
  }

  private linesIn(path: string): Int32Array {
    if (this.file.path !== path) {
      const lineOf = (instruction: Instruction): number =>
        this.lineOfInstruction.get(keyOfInstruction(instruction)) ?? 0;
      this.file = { path, lines: Int32Array.from(loadInstructions(path).all, lineOf) };
    }
    return this.file.lines;
  }

  private stackAt(node: number, kind: number): NamedStack {
    return entry(this.stacks, node * sampleKinds + kind, () => {
      const frames: Frame[] = [];
      for (let at = node; at > 0; at = Math.floor(this.keys[at] / mostLines)) {
        frames.push(...this.lines[this.keys[at] % mostLines]);
      }
      return nameStack(frames.reverse(), kind);
    });
  }

  private forget(): void {
    this.keys = [0];
    this.nodes.clear();
    this.stacks.clear();
  }
}
