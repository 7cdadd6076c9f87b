// A table that sorts by any column, searches its text, and shows a few rows at a time.
import type { ComponentChildren } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { formatCount } from '../../../aggregator/base/units.ts';
import { notMeasured } from '../../../aggregator/write/wording.ts';
import { Name } from './marks.tsx';

export interface Column<Row> {
  title: string;
  /** What it sorts by. Text is also searched. */
  value(row: Row): string | number | null;
  cell(row: Row): ComponentChildren;
  kind: 'text' | 'figure' | 'wide';
}

export function text<Row>(title: string, value: (row: Row) => string): Column<Row> {
  return { title, value, cell: value, kind: 'text' };
}

export function name<Row>(title: string, value: (row: Row) => string): Column<Row> {
  return { title, value, cell: (row) => <Name name={value(row)} />, kind: 'text' };
}

/** A function over its place in the source, which shows the file's whole `path` when pointed at. */
export function placed<Row>(
  title: string,
  partsOf: (row: Row) => { name: string | null; place: string; path: string | null },
): Column<Row> {
  const cell = (row: Row): ComponentChildren => {
    const { name, place, path } = partsOf(row);
    return (
      <>
        {name && <Name name={name} />}
        <div class={name ? 'small' : undefined} title={path ?? undefined}>
          {place}
        </div>
      </>
    );
  };
  return { title, value: (row) => `${partsOf(row).name ?? ''} ${partsOf(row).place}`, cell, kind: 'text' };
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
  rows: Row[];
  /** How many rows summary.json has. */
  of?: number;
  first?: number;
  isMarked?: (row: Row) => boolean;
  searchable?: boolean;
}

export function Table<Row>({ label, rows, of = rows.length, first = 10, isMarked, ...props }: Props<Row>) {
  const columns = props.columns.filter((column) => column !== false);
  const [search, setSearch] = useState('');
  const [order, setOrder] = useState<{ column: number; sign: number } | null>(null);
  const [count, setCount] = useState(first);
  const found = useMemo(() => {
    const words = search.toLowerCase().split(/\s+/).filter(Boolean);
    const texts = columns.filter(({ kind }) => kind === 'text');
    const holdsWords = (row: Row): boolean => {
      const line = texts.map(({ value }) => String(value(row)).toLowerCase()).join(' ');
      return words.every((word) => line.includes(word));
    };
    const matching = words.length > 0 ? rows.filter(holdsWords) : [...rows];
    if (!order) return matching;
    const { value } = columns[order.column];
    return matching.sort((a, b) => order.sign * compare(value(a), value(b)));
  }, [rows, search, order]);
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
            {found.slice(0, count).map((row) => (
              <tr key={row} class={isMarked?.(row) ? 'marked' : undefined}>
                {columns.map(({ title, cell, kind }) => (
                  <td key={title} class={kind}>
                    {cell(row)}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      <More shown={count} found={found.length} onMore={setCount} />
      {of > rows.length && (
        <p class="small">
          This page holds the first {formatCount(rows.length)} of {formatCount(of)}; summary.json has them all.
        </p>
      )}
    </div>
  );
}

export function Search({ label, onSearch }: { label: string; onSearch: (text: string) => void }) {
  const prompt = `Search ${label.toLowerCase()}`;
  return (
    <input
      type="search"
      placeholder={prompt}
      aria-label={prompt}
      onInput={(event) => onSearch(event.currentTarget.value)}
    />
  );
}

export function More({ shown, found, onMore }: { shown: number; found: number; onMore: (count: number) => void }) {
  if (found === 0) return <p class="small">Nothing matches.</p>;
  if (found <= shown) return null;
  return (
    <p class="small">
      {formatCount(shown)} of {formatCount(found)}{' '}
      <button type="button" onClick={() => onMore(4 * shown)}>
        Show more
      </button>
    </p>
  );
}

const collator = new Intl.Collator('en', { numeric: true });

function compare(a: string | number | null, b: string | number | null): number {
  if (typeof a === 'string' && typeof b === 'string') return collator.compare(a, b);
  return Number(a ?? -Number.MAX_VALUE) - Number(b ?? -Number.MAX_VALUE);
}
