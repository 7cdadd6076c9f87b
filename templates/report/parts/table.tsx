// A table that sorts by any column, searches its text and its ranks, and shows a page of rows at a time.
import type { ComponentChildren } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { formatCount } from '../../../aggregator/base/units.ts';
import { isAmong, type RankRuns } from '../../../aggregator/model/rank-runs.ts';
import { shortNames } from '../../../aggregator/model/short-names.ts';
import { notMeasured } from '../../../aggregator/write/wording.ts';
import { hinted } from './hint.tsx';
import { Name } from './marks.tsx';
import { usePages } from './pager.tsx';
import { found, Search } from './search.tsx';

export interface Column<Row> {
  title: string;
  /** What it sorts by, which the row must show. Text is also searched. */
  value(row: Row): string | number | null;
  /** `short` is the short form of its `name`. */
  cell(row: Row, short?: string): ComponentChildren;
  kind: 'text' | 'figure' | 'wide';
  name?(row: Row): string;
  holdsRank?(row: Row, rank: number): boolean;
}

export function text<Row>(title: string, value: (row: Row) => string): Column<Row> {
  return { title, value, cell: value, kind: 'text' };
}

export function name<Row>(title: string, value: (row: Row) => string): Column<Row> {
  return { title, value, name: value, cell: (row, short) => <Name name={value(row)} short={short} />, kind: 'text' };
}

/** A list of ranks, in which a search finds each of them. */
export function rankList<Row extends { ranks: string; runs: RankRuns }>(): Column<Row> {
  return { ...text<Row>('Ranks', (row) => row.ranks), holdsRank: (row, rank) => isAmong(row.runs, rank) };
}

export function oneRank<Row>(title: string, rankOf: (row: Row) => number | null, marked?: Set<number>): Column<Row> {
  const cell = (rank: number) => <span class={marked?.has(rank) ? 'blamed' : undefined}>rank {rank}</span>;
  return { ...figure(title, rankOf, cell), holdsRank: (row, rank) => rankOf(row) === rank };
}

/** A function over its place in the source, whose hint is the file's whole `path`. */
export function placed<Row>(
  title: string,
  partsOf: (row: Row) => { name: string | null; place: string; path: string | null },
): Column<Row> {
  const cell = (row: Row, short?: string): ComponentChildren => {
    const { name, place, path } = partsOf(row);
    return (
      <>
        {name && <Name name={name} short={short} />}
        <div class={name ? 'small' : undefined} {...(path?.includes('/') && hinted(path))}>
          {place}
        </div>
      </>
    );
  };
  const nameOf = (row: Row): string => partsOf(row).name ?? '';
  return { title, value: (row) => `${nameOf(row)} ${partsOf(row).place}`, name: nameOf, cell, kind: 'text' };
}

export function figure<Row>(
  title: string,
  value: (row: Row) => number | null,
  format: (value: number, row: Row) => ComponentChildren = formatCount,
): Column<Row> {
  const cell = (row: Row): ComponentChildren => {
    const known = value(row);
    return known === null ? notMeasured : format(known, row);
  };
  return { title, value, cell, kind: 'figure' };
}

interface Props<Row> {
  label: string;
  columns: (Column<Row> | false)[];
  /** Must keep its identity between renderings. */
  rows: Row[];
  /** How many rows summary.json has. */
  of?: number;
  /** The rows of a page. */
  first?: number;
  /** Those come first, until the reader sorts. */
  isMarked?: (row: Row) => boolean;
  searchable?: boolean;
}

export function Table<Row>({ label, rows, of = rows.length, first = 10, isMarked, ...props }: Props<Row>) {
  const columns = props.columns.filter((column) => column !== false);
  const [search, setSearch] = useState('');
  const [order, setOrder] = useState<{ column: number; sign: number } | null>(null);
  const shorts = useMemo(() => columns.map(({ name }) => name && shortNames(rows.map(name))), [rows]);
  const shortIn = (column: number, row: Row) => shorts[column]?.get(columns[column].name?.(row) ?? '');
  const sorted = useMemo(() => {
    if (!order) return isMarked ? [...rows.filter(isMarked), ...rows.filter((row) => !isMarked(row))] : rows;
    const { value } = columns[order.column];
    return rows.toSorted((a, b) => order.sign * compare(value(a), value(b)));
  }, [rows, order]);
  const matching = useMemo(() => {
    const isSearched = ({ kind, holdsRank }: Column<Row>): boolean => kind === 'text' && !holdsRank;
    return found(sorted, search, {
      textOf: (row) =>
        columns
          .map((column, at) => (isSearched(column) ? `${column.value(row)} ${shortIn(at, row) ?? ''}` : ''))
          .join(' '),
      holdsRank: (row, rank) => columns.some(({ holdsRank }) => holdsRank?.(row, rank)),
    });
  }, [sorted, search]);
  const [shown, pager] = usePages(matching, first);
  const sortBy = (column: number): void =>
    setOrder({ column, sign: order?.column === column ? -order.sign : columns[column].kind === 'text' ? 1 : -1 });
  return (
    <div class="table">
      {(props.searchable || rows.length > first) && <Search label={label} onSearch={setSearch} />}
      <div class="scroll">
        <table aria-label={label}>
          <thead>
            <tr>
              {columns.map(({ title, kind }, index) => (
                <th
                  key={title}
                  scope="col"
                  class={kind}
                  aria-sort={order?.column !== index ? 'none' : order.sign > 0 ? 'ascending' : 'descending'}
                >
                  <button type="button" onClick={() => sortBy(index)}>
                    {title}
                  </button>
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {shown.map((row) => (
              <tr key={row} class={isMarked?.(row) ? 'marked' : undefined}>
                {columns.map(({ title, cell, kind }, index) => (
                  <td key={title} class={kind}>
                    {cell(row, shortIn(index, row))}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {pager}
      {of > rows.length && (
        <p class="small">
          This page holds the first {formatCount(rows.length)} of {formatCount(of)}; summary.json has them all.
        </p>
      )}
    </div>
  );
}

const collator = new Intl.Collator('en', { numeric: true });

function compare(a: string | number | null, b: string | number | null): number {
  if (a === b) return 0;
  if (typeof a === 'string' && typeof b === 'string') return collator.compare(a, b);
  return Number(a ?? -Number.MAX_VALUE) - Number(b ?? -Number.MAX_VALUE);
}
