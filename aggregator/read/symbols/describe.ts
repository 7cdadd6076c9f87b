// What the files of one build say of its addresses.
import { groupBy } from '../../base/lists.ts';
import type { SourceLine } from '../../model/attachment.ts';
import type { Address, Elf } from './elf.ts';
import { sourceLinesAt } from './source-lines.ts';
import { isUnownedRegion, regionOf } from './source-names.ts';

const mostNestedRegions = 4;

/** Innermost first, and empty where they say nothing. */
export async function describe(files: Elf[], addresses: Address[], depth = 0): Promise<Map<number, SourceLine[]>> {
  const symbols = new Map(files.flatMap((file) => [...file.functionsAt(addresses)]));
  const offsets = addresses.map(({ address }) => address).sort((a, b) => a - b);
  const debugFile = files.find(({ hasLines }) => hasLines);
  const found = debugFile && (await sourceLinesAt(debugFile, offsets));
  const described = new Map<number, SourceLine[]>();
  for (const address of offsets) {
    const lines = found?.get(address) ?? [];
    // The tools take the nearest symbol, however far away it ends.
    const outermost = { file: '', line: 0, ...lines.pop(), symbol: symbols.get(address)?.name ?? '' };
    if (!outermost.symbol && !outermost.line) outermost.file = '';
    if (lines.length > 0 || outermost.symbol || outermost.line) lines.push(outermost);
    described.set(address, lines);
  }
  const regions = [...symbols].filter(([, { name }]) => isUnownedRegion(name));
  if (regions.length === 0 || depth === mostNestedRegions) return described;
  const owners = await ownersOf(files, new Set(regions.map(([, { start }]) => start)), depth);
  for (const [address, { start }] of regions) {
    const owner = owners.get(start);
    for (const line of described.get(address) ?? [])
      if (owner && isUnownedRegion(line.symbol)) line.symbol = regionOf(owner);
  }
  return described;
}

/** A region belongs to the function that hands its address to the OpenMP runtime, if only one does. */
async function ownersOf(files: Elf[], regions: Set<number>, depth: number): Promise<Map<number, string>> {
  const references = files.map((file) => file.referencesTo(regions)).find((found) => found.length > 0) ?? [];
  const described = await describe(
    files,
    references.map(({ address }) => ({ address, entry: 0 })),
    depth + 1,
  );
  const owners = new Map<number, string>();
  for (const [region, all] of groupBy(references, ({ target }) => target)) {
    const [owner, ...others] = new Set(all.map(({ address }) => described.get(address)?.[0]?.symbol));
    if (owner && others.length === 0 && !isUnownedRegion(owner)) owners.set(region, owner);
  }
  return owners;
}
