// Distinct instructions, numbered, with the sampled time that passed through each. As columns it is quick to store.
import { entry } from '../base/numbers.ts';
import type { Instruction } from './frames.ts';

export interface InstructionColumns {
  /** A binary, or one of Python's functions. */
  owners: Pick<Instruction, 'module' | 'function'>[];
  owner: number[];
  entry: number[];
  address: number[];
  ns: number[];
}

interface Owner {
  number: number;
  byAddress: Map<number, number>;
}

export class InstructionTable {
  readonly columns: InstructionColumns = { owners: [], owner: [], entry: [], address: [], ns: [] };
  private readonly owners = new Map<string, Map<string, Owner>>();

  numberOf(instruction: Instruction, offset: number): number {
    return this.numberIn(this.ownerOf(instruction), instruction.entry, instruction.address + offset);
  }

  /** The numbers here of another table's instructions. */
  numbersOf({ owners, owner, entry: start, address }: InstructionColumns): Int32Array {
    const ours = owners.map((one) => this.ownerOf(one));
    return new Int32Array(owner.map((number, at) => this.numberIn(ours[number], start[at], address[at])));
  }

  at(number: number): Instruction {
    const { owners, owner, entry: start, address } = this.columns;
    const { module, function: name } = owners[owner[number]];
    return { module, function: name, entry: start[number], address: address[number] };
  }

  private ownerOf({ module, function: name }: InstructionColumns['owners'][number]): Owner {
    const inModule = entry(this.owners, module, () => new Map<string, Owner>());
    return entry(inModule, name, () => ({
      number: this.columns.owners.push({ module, function: name }) - 1,
      byAddress: new Map(),
    }));
  }

  private numberIn({ number: owner, byAddress }: Owner, start: number, address: number): number {
    let number = byAddress.get(address);
    if (number === undefined) {
      const { columns } = this;
      number = columns.owner.push(owner) - 1;
      columns.entry.push(start);
      columns.address.push(address);
      columns.ns.push(0);
      byAddress.set(address, number);
    }
    return number;
  }
}
