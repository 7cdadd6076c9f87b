// Gives kernels the names that the options ask for.

import { isOn } from '../../tables/switches.ts';
import type { Batch } from '../model/batch.ts';
import type { Settings } from '../model/merge.ts';

/** Returns a function that renames the kernels of each batch of one process, in place. */
export function kernelNamer(settings: Settings): (batch: Batch) => void {
  const truncate = isOn(settings.ROCPROF_TRUNCATE_KERNELS);
  const mangle = !truncate && !isOn(settings.ROCPROF_DEMANGLE_KERNELS || '1');
  const rename = isOn(settings.ROCPROF_KERNEL_RENAME);
  const shortIds = new Map<number, number>();
  const idsByShortName = new Map<string, number>();
  let known: readonly string[] = [];

  const shorten = (names: Float64Array, texts: string[]): void => {
    for (const [row, id] of names.entries()) {
      if (!shortIds.has(id)) {
        const short = truncateKernelName(texts[id]);
        if (!idsByShortName.has(short)) idsByShortName.set(short, texts.push(short) - 1);
        shortIds.set(id, idsByShortName.get(short) as number);
      }
      names[row] = shortIds.get(id) as number;
    }
  };
  const prefer = (names: Float64Array, others: Float64Array): void => {
    for (let row = 0; row < names.length; row++) names[row] = others[row] || names[row];
  };

  return ({ kernel, counter, instruction, texts }) => {
    if (texts !== known) for (const ids of [shortIds, idsByShortName]) ids.clear();
    known = texts;
    if (mangle) prefer(kernel.name, kernel.symbol);
    if (mangle) prefer(counter.kernel, counter.symbol);
    if (truncate)
      for (const names of [kernel.name, counter.kernel, instruction.kernel]) shorten(names, texts as string[]);
    if (rename) prefer(kernel.name, kernel.range);
    if (rename) prefer(counter.kernel, counter.range);
  };
}

/** `void ns::f<int>(int) [clone .kd]` gives `f`. */
export function truncateKernelName(name: string): string {
  let [end, depth] = [name.length, 0];
  for (; end > 0; end--) {
    const character = name[end - 1];
    if (')>]'.includes(character)) depth++;
    else if ('(<['.includes(character)) depth--;
    else if (depth <= 0 && character !== ' ') break;
  }
  const head = name.slice(0, end);
  return head.slice(Math.max(head.lastIndexOf(' '), head.lastIndexOf(':')) + 1) || name;
}
