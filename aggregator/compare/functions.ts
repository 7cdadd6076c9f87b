// How the time in each function changed. The program may have been rebuilt between the runs, with or without -g.
import { groupBy } from '../base/lists.ts';
import { sum } from '../base/numbers.ts';
import { baseName } from '../model/names.ts';
import type { Compared } from './compared.ts';
import { byLargestChange, change } from './times.ts';
import type { FunctionChange } from './types.ts';

type Row = Compared['functions'][number];

const offset = /\+0x[0-9a-f]+$/;

/** None unless both runs were sampled. */
export function functionChanges(a: Compared, b: Compared): FunctionChange[] {
  if (a.functions.length === 0 || b.functions.length === 0) return [];
  const runs = [asSeenIn(b, a), asSeenIn(a, b)];
  const namesakes = new Set(
    runs.flatMap((rows) =>
      [...groupBy(rows, ({ name }) => name)].filter(([, { length }]) => length > 1).map(([name]) => name),
    ),
  );
  const keyOf = ({ name, file }: Row): string => (namesakes.has(name) ? `${name}\0${baseName(file ?? '')}` : name);
  const [before, after] = runs.map((rows) => groupBy(rows, keyOf));
  const changes = [...new Map([...before, ...after])].map(([key, [{ name, file, line, language }]]) => {
    const changeOf = (field: 'self_ns' | 'total_ns') =>
      change(
        sum((before.get(key) ?? []).map((row) => row[field])) / a.ranks.length,
        sum((after.get(key) ?? []).map((row) => row[field])) / b.ranks.length,
      );
    return { name, file, line, language, ...changeOf('self_ns'), total: changeOf('total_ns') };
  });
  return changes.sort((one, other) => byLargestChange(one, other) || byLargestChange(one.total, other.total));
}

/** An offset means nothing in another build, so nameless functions that the other run lacks are summed by binary. */
function asSeenIn(other: Compared, { functions }: Compared): Row[] {
  const theirs = new Set(other.functions.map(({ name }) => name));
  return functions.map((row) =>
    offset.test(row.name) && !theirs.has(row.name)
      ? { ...row, name: `(nameless in ${row.name.replace(offset, '')})`, total_ns: row.self_ns }
      : row,
  );
}
