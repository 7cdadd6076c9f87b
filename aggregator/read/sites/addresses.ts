// Every instruction that a report can ask about.
import { entry } from '../../base/numbers.ts';
import type { Instruction } from '../../model/frames.ts';
import type { FilePart } from '../../model/job.ts';
import { withTrace } from '../../store/trace-file.ts';
import { callOf } from './call-sites.ts';

/** Those of call sites, call paths, samples and latest stacks. Python's need no look-up, and are left out. */
export function instructionsIn(traces: FilePart[]): Instruction[] {
  const byModule = new Map<string, Map<number, Instruction>>();
  const add = (instruction: Instruction | undefined, offset = 0): void => {
    if (!instruction || instruction.function) return;
    const [known, address] = [entry(byModule, instruction.module, () => new Map()), instruction.address + offset];
    if (!known.get(address)?.entry) known.set(address, { ...instruction, address });
  };
  const sites = new Set<string>();
  for (const trace of traces) {
    withTrace(trace, (file) => {
      const [{ nodes }, state] = [file.stacks(), file.state()];
      for (const node of nodes.values()) {
        add(node);
        // Where there are very many instructions, the rarest are named by their function's entry.
        if (node.entry) add(node, node.entry - node.address);
      }
      for (const batches of [
        file.events(0, undefined, { tables: ['call', 'total', 'stackSample'] }),
        state ? [state] : [],
      ]) {
        for (const { call, total, stackSample, texts } of batches) {
          for (const { length, site } of [call, total])
            for (const id of new Set(site.subarray(0, length))) sites.add(texts[id]);
          for (let row = 0; row < stackSample.length; row++)
            add(nodes.get(stackSample.stack[row]), stackSample.offset[row]);
        }
      }
    });
  }
  for (const site of sites) add(callOf(site)[0]);
  return [...byModule.values()].flatMap((known) => [...known.values()]);
}
