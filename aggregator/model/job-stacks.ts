// The stacks of many processes in one tree, where like stacks have one id.
import { type Instruction, keyOfInstruction } from './frames.ts';
import { type StackNode, Stacks } from './stacks.ts';

export class JobStacks {
  private readonly tree = new Stacks();
  private readonly ids = new Map<string, number>();

  /** From a `stackSample` row of the process with these `stacks` to an id here. A stack that is unknown gets 0. */
  adopt(stacks: Stacks): (stack: number, offset: number) => number {
    const adopted = new Map([[0, 0]]);
    const callersId = (id: number): number => {
      const unknown: [number, StackNode][] = [];
      let at = id;
      for (let node = stacks.nodes.get(at); node && !adopted.has(at); node = stacks.nodes.get(at)) {
        unknown.push([at, node]);
        at = node.parent;
      }
      let parent = adopted.get(at) ?? 0;
      for (const [own, node] of unknown.reverse()) {
        parent = this.idOf({ ...node, parent });
        adopted.set(own, parent);
      }
      return parent;
    };
    return (stack, offset) => {
      const node = stack ? stacks.nodes.get(stack) : undefined;
      return node ? this.idOf({ ...node, address: node.address + offset, parent: callersId(node.parent) }) : 0;
    };
  }

  /** Innermost first. */
  instructionsOf(id: number): Instruction[] {
    return this.tree.framesOf(id);
  }

  /** Those of every stack so far. */
  instructions(): Iterable<Instruction> {
    return this.tree.nodes.values();
  }

  private idOf(node: StackNode): number {
    const key = `${node.parent}\0${keyOfInstruction(node)}`;
    const known = this.ids.get(key);
    if (known) return known;
    this.ids.set(key, this.ids.size + 1);
    this.tree.nodes.set(this.ids.size, node);
    return this.ids.size;
  }
}
