// Call sites to function, file and line.
import type { Instruction, Symbols } from '../model/frames.ts';
import type { Merge } from '../model/merge.ts';
import { addressOfSite } from '../model/stacks.ts';

export function siteLocator(symbols: Symbols): Merge['locate'] {
  return async (sites) => {
    const calls = [...new Set(sites)].flatMap((site) => callOf(site).map((call) => ({ site, call })));
    await symbols.resolve(calls.map(({ call }) => call));
    return new Map(
      calls.flatMap(({ site, call }) => {
        const [{ name, named, file, line }] = symbols.framesAt(call);
        return named || file ? [[site, { function: named ? name : null, file, line }]] : [];
      }),
    );
  };
}

/** A return address can be on the line after its call. */
function callOf(site: string): Instruction[] {
  const [, module, offset] = /^(.+)\+(0x[0-9a-f]+)$/s.exec(addressOfSite(site)) ?? [];
  return module ? [{ module, entry: 0, address: Number(offset) - 1, function: '' }] : [];
}
