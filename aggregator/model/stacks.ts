// One process's tree of call stacks, as its `stacks` frames hold it. Nothing here has a symbol yet.
import type { Batch } from './batch.ts';

/** As the `stackNode` table describes it. */
export interface StackNode {
  parent: number;
  module: string;
  entry: number;
  address: number;
  function: string;
}

/** A few stacks: those that end in these nodes, and the call paths of these sites. */
export interface SomeStacks {
  nodes: Iterable<number>;
  sites: Iterable<string>;
}

export class Stacks {
  /** By id. Those of a damaged frame are missing. */
  readonly nodes = new Map<number, StackNode>();
  /** From a call site to the node that made the call. */
  readonly callPaths = new Map<string, number>();

  add(batch: Batch): void {
    const { stackNode, callPath, texts } = batch;
    for (let row = 0; row < stackNode.length; row++) this.addNode(batch, row);
    for (let row = 0; row < callPath.length; row++) this.callPaths.set(texts[callPath.site[row]], callPath.stack[row]);
  }

  /** Takes only what is `missing`, and leaves there what earlier frames must give. So the newest frame comes first. */
  addMissing(batch: Batch, missing: { nodes: Set<number>; sites: Set<string> }): void {
    const { stackNode, callPath, texts } = batch;
    for (let row = 0; row < callPath.length; row++) {
      if (!missing.sites.delete(texts[callPath.site[row]])) continue;
      this.callPaths.set(texts[callPath.site[row]], callPath.stack[row]);
      missing.nodes.add(callPath.stack[row]);
    }
    for (let row = stackNode.length - 1; row >= 0; row--) {
      if (!missing.nodes.delete(stackNode.id[row])) continue;
      const { parent } = this.addNode(batch, row);
      if (parent) missing.nodes.add(parent);
    }
  }

  private addNode({ stackNode, texts }: Batch, row: number): StackNode {
    const [id, parent] = [stackNode.id[row], stackNode.parent[row]];
    const node = {
      parent: parent < id ? parent : 0,
      module: texts[stackNode.module[row]],
      entry: stackNode.entry[row],
      address: stackNode.address[row],
      function: texts[stackNode.function[row]],
    };
    this.nodes.set(id, node);
    return node;
  }

  /** Innermost first. */
  framesOf(id: number): StackNode[] {
    const frames: StackNode[] = [];
    for (let node = this.nodes.get(id); node; node = node.parent ? this.nodes.get(node.parent) : undefined) {
      frames.push(node);
    }
    return frames;
  }
}
