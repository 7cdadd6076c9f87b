// Summed samples on scratch disk: a tree for each rank, over one list of instructions for each task. Functions are known
// only once the whole job's instructions have been looked up, and the trees wait here until then.
import { readFileSync, writeFileSync } from 'node:fs';
import { deserialize, serialize } from 'node:v8';
import { moduleRoles } from '../../tables/libraries.ts';
import { addTo, entry, hashOf } from '../base/numbers.ts';
import { type InstructionColumns, InstructionTable } from '../model/instruction-table.ts';
import type { TracedProcess } from '../model/job.ts';
import { baseName } from '../model/names.ts';
import type { StackNode } from '../model/stacks.ts';
import { SampleKind, type SampleSums } from '../profile/samples.ts';
import { PartWriter, type StoredPart } from '../store/scratch.ts';
import { withTrace } from '../store/trace-file.ts';

export interface SampleTree {
  /** By node. A parent comes before its children, and is -1 for the outermost. */
  parents: Int32Array;
  instructions: Int32Array;
  /** By place. Its node is -1 if no stack was seen. */
  nodes: Int32Array;
  kinds: Uint16Array;
  ns: Float64Array;
}

const instructionsPath = (path: string): string => `${path}.instructions`;

/** It makes no file unless there are samples. */
export class SampleFile {
  private readonly instructions = new InstructionTable();
  private readonly isOurs = new Map<string, boolean>();
  private readonly trees: PartWriter;

  constructor(path: string) {
    this.trees = new PartWriter(path);
  }

  /** One rank's. `computing` gets its main thread's running time outside calls, by a hash of the function. */
  add(processes: Map<TracedProcess, SampleSums>, computing?: Map<string, number>): StoredPart | undefined {
    if (processes.size === 0) return undefined;
    const tree: Record<keyof SampleTree, number[]> = { parents: [], instructions: [], nodes: [], kinds: [], ns: [] };
    for (const [process, sums] of processes) this.addProcess(tree, process, sums);
    if (tree.ns.length === 0) return undefined;
    this.weigh(tree);
    if (computing) this.addComputing(tree, computing);
    return this.trees.add({
      ...{ parents: new Int32Array(tree.parents), instructions: new Int32Array(tree.instructions) },
      ...{ nodes: new Int32Array(tree.nodes), kinds: new Uint16Array(tree.kinds), ns: new Float64Array(tree.ns) },
    } satisfies SampleTree);
  }

  close(): void {
    if (!this.trees.isEmpty) writeFileSync(instructionsPath(this.trees.path), serialize(this.instructions.columns));
  }

  private addProcess(tree: Record<keyof SampleTree, number[]>, { trace }: TracedProcess, sums: SampleSums): void {
    const places = sums.finish();
    if (places.length === 0) return;
    const { nodes } = withTrace(trace, (file) => file.stacks());
    const addNode = (parent: number, node: StackNode, offset: number): number => {
      tree.instructions.push(this.instructions.numberOf(node, offset));
      return tree.parents.push(parent) - 1;
    };
    const copies = new Map<number, number>();
    const copyOf = (id: number): number => {
      const known = copies.get(id);
      if (known !== undefined) return known;
      const uncopied: number[] = [];
      let at = id;
      for (; nodes.has(at) && !copies.has(at); at = (nodes.get(at) as StackNode).parent) uncopied.push(at);
      let copy = copies.get(at) ?? -1;
      for (const next of uncopied.reverse()) {
        copy = addNode(copy, nodes.get(next) as StackNode, 0);
        copies.set(next, copy);
      }
      return copy;
    };
    for (const { stack, offset, kind, ns } of places) {
      const isCall = (kind & SampleKind.inCall) !== 0;
      const leaf = offset > 0 && !isCall ? nodes.get(stack) : undefined;
      const id = isCall ? this.callerOf(stack, nodes) : stack;
      tree.nodes.push(leaf ? addNode(copyOf(leaf.parent), leaf, offset) : copyOf(id));
      tree.kinds.push(kind);
      tree.ns.push(ns);
    }
  }

  /** The node that made the recorded call. */
  private callerOf(stack: number, nodes: Map<number, StackNode>): number {
    let caller = stack;
    for (let node = nodes.get(stack); node; node = node.parent ? nodes.get(node.parent) : undefined) {
      const { module } = node;
      if (entry(this.isOurs, module, () => moduleRoles.recorder.test(module))) caller = node.parent;
    }
    return caller;
  }

  private addComputing(tree: Record<keyof SampleTree, number[]>, into: Map<string, number>): void {
    for (const [place, node] of tree.nodes.entries()) {
      if (node < 0 || tree.kinds[place] & ~SampleKind.cut) continue;
      const { module, entry: start, function: name } = this.instructions.at(tree.instructions[node]);
      addTo(into, (hashOf(`${baseName(module)} ${start} ${name}`) >>> 8).toString(36), tree.ns[place]);
    }
  }

  private weigh({ parents, instructions, nodes, ns }: Record<keyof SampleTree, number[]>): void {
    const below = new Float64Array(parents.length);
    for (const [place, node] of nodes.entries()) if (node >= 0) below[node] += ns[place];
    for (let node = parents.length - 1; node >= 0; node--) {
      this.instructions.columns.ns[instructions[node]] += below[node];
      if (parents[node] >= 0) below[parents[node]] += below[node];
    }
  }
}

export const loadInstructions = (path: string): InstructionColumns => deserialize(readFileSync(instructionsPath(path)));
