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

export class Stacks {
  /** By id. Those of a damaged frame are missing. */
  readonly nodes = new Map<number, StackNode>();
  /** From a call site to the node that made the call. */
  readonly callPaths = new Map<string, number>();

  add({ stackNode, callPath, texts }: Batch): void {
    for (let row = 0; row < stackNode.length; row++) {
      const [id, parent] = [stackNode.id[row], stackNode.parent[row]];
      this.nodes.set(id, {
        parent: parent < id ? parent : 0,
        module: texts[stackNode.module[row]],
        entry: stackNode.entry[row],
        address: stackNode.address[row],
        function: texts[stackNode.function[row]],
      });
    }
    for (let row = 0; row < callPath.length; row++) this.callPaths.set(texts[callPath.site[row]], callPath.stack[row]);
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

/** A call site without the key of its path: `MODULE+0xOFFSET`. */
export const addressOfSite = (site: string): string => site.replace(/(?<=\+0x[0-9a-f]+)#\w+$/, '');
