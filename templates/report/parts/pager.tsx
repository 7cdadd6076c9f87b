// Shows a long list a page at a time, so that the document stays small however far the reader goes.
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { formatCount } from '../../../aggregator/base/units.ts';

const largerSizes = [25, 100];

/** The page's items, and its controls. Other `items` start at the first page, so they must keep their identity. */
export function usePages<Item>(items: Item[], firstSize: number): [Item[], VNode | null] {
  const [size, setSize] = useState(firstSize);
  const [place, setPlace] = useState({ items, from: 0 });
  const from = place.items === items ? place.from - (place.from % size) : 0;
  const shown = items.slice(from, from + size);
  if (items.length <= firstSize) return [shown, items.length > 0 ? null : <p class="small">Nothing matches.</p>];
  // A disabled button would lose the keyboard's focus.
  const button = (label: string, to: number) => {
    const isThere = to >= 0 && to < items.length;
    return (
      <button type="button" aria-disabled={!isThere} onClick={() => isThere && setPlace({ items, from: to })}>
        {label}
      </button>
    );
  };
  const pager = (
    <p class="pager small">
      {button('Previous', from - size)}
      {button('Next', from + size)}
      <span aria-live="polite">
        {formatCount(from + 1)} to {formatCount(from + shown.length)} of {formatCount(items.length)}
      </span>
      <select aria-label="Size of a page" value={size} onChange={(event) => setSize(Number(event.currentTarget.value))}>
        {[firstSize, ...largerSizes.filter((larger) => larger > firstSize)].map((each) => (
          <option key={each} value={each}>
            {each} a page
          </option>
        ))}
      </select>
    </p>
  );
  return [shown, pager];
}
