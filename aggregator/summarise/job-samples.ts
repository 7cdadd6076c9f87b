// The job's summed samples with their names, a rank at a time. Ranks share most stacks, and each is named once.
import { addTo, entry } from '../base/numbers.ts';
import type { PassResults } from '../merge/run-passes.ts';
import { loadInstructions, type SampleTree } from '../merge/sample-file.ts';
import type { Frame, Symbols } from '../model/frames.ts';
import { InstructionTable } from '../model/instruction-table.ts';
import { loadPart, type StoredPart } from '../store/scratch.ts';
import { type NamedStack, nameStack } from './named-stack.ts';

export interface Results extends PassResults {
  samples: JobSamples;
}

/** Instructions with less time than so many others are looked up by their function's start. */
const mostLookUps = 50_000;
const mostKeptNodes = 1 << 16;

/** In a tree of source lines. */
interface Node {
  parent: Node | undefined;
  /** Innermost first. */
  frames: readonly Frame[];
  /** By line and by `SampleKind`. */
  children: Map<number, Node> | undefined;
  stacks: Map<number, NamedStack> | undefined;
}

const newNode = (parent?: Node, frames: readonly Frame[] = []): Node => ({
  parent,
  frames,
  children: undefined,
  stacks: undefined,
});

export class JobSamples {
  private readonly instructions = new InstructionTable();
  /** The frames of each source line, whose instructions need not be told apart. */
  private readonly lines: (readonly Frame[])[] = [[]];
  private lineOfInstruction: number[] = [];
  private file = { path: '', lines: [] as ArrayLike<number> };
  private root = newNode();
  private nodes = 0;

  static async of({ ranks }: PassResults, symbols: Symbols): Promise<JobSamples> {
    const samples = new JobSamples();
    const { instructions: table, lines } = samples;
    const { ns } = table.columns;
    for (const path of new Set(ranks.flatMap((rank) => rank.samples?.path ?? []))) {
      const ofTask = loadInstructions(path);
      table.numbersOf(ofTask).forEach((number, at) => {
        ns[number] += ofTask.ns[at];
      });
    }
    const instructions = ns.map((_, number) => table.at(number));
    for (const number of [...ns.keys()].sort((a, b) => ns[b] - ns[a]).slice(mostLookUps)) {
      const light = instructions[number];
      if (light.entry && !light.function) light.address = light.entry;
    }
    await symbols.resolve(instructions);
    const numbers = new Map<string, number>();
    samples.lineOfInstruction = instructions.map((instruction) => {
      const frames = symbols.framesAt(instruction);
      const key = frames.map(({ id, file, line }) => `${id}\0${file}\0${line}`).join('\0');
      return entry(numbers, key, () => lines.push(frames) - 1);
    });
    return samples;
  }

  /** Time by stack. Empty for a rank without samples. */
  read(stored: StoredPart | undefined): Map<NamedStack, number> {
    const times = new Map<NamedStack, number>();
    if (!stored) return times;
    if (this.nodes > mostKeptNodes) [this.root, this.nodes] = [newNode(), 0];
    const lines = this.linesIn(stored.path);
    const { parents, instructions, nodes, kinds, ns } = loadPart<SampleTree>(stored);
    const shared = [this.root];
    for (let node = 0; node < parents.length; node++) {
      shared.push(this.childOf(shared[parents[node] + 1], lines[instructions[node]]));
    }
    for (let place = 0; place < nodes.length; place++)
      addTo(times, stackAt(shared[nodes[place] + 1], kinds[place]), ns[place]);
    return times;
  }

  private linesIn(path: string): ArrayLike<number> {
    if (this.file.path !== path) {
      const numbers = this.instructions.numbersOf(loadInstructions(path));
      this.file = { path, lines: numbers.map((number) => this.lineOfInstruction[number] ?? 0) };
    }
    return this.file.lines;
  }

  private childOf(parent: Node, line: number): Node {
    parent.children ??= new Map();
    let child = parent.children.get(line);
    if (!child) {
      child = newNode(parent, this.lines[line]);
      parent.children.set(line, child);
      this.nodes++;
    }
    return child;
  }
}

function stackAt(node: Node, kind: number): NamedStack {
  node.stacks ??= new Map();
  let stack = node.stacks.get(kind);
  if (!stack) {
    const frames: Frame[] = [];
    for (let at: Node | undefined = node; at; at = at.parent) frames.push(...at.frames);
    stack = nameStack(frames.reverse(), kind);
    node.stacks.set(kind, stack);
  }
  return stack;
}
