// Small pictures and labels that stand in a line of text or a table's cell.

import { formatPercent } from '../../../aggregator/base/units.ts';
import { shortNames } from '../../../aggregator/model/short-names.ts';
import { type Share, shareNames, shares, type TimeShares } from '../../../aggregator/model/time-shares.ts';
import { css, shareColours } from '../colours.ts';
import { hinted } from './hint.tsx';

const unbrokenLength = 28;

export const percent = (fraction: number): string => `${100 * fraction}%`;

/** A long name is shortened, and opens to its whole text. */
export function Name({ name, short = shortNames([name]).get(name) }: { name: string; short?: string }) {
  if (short === name) return <code class={name.length <= unbrokenLength ? 'unbroken' : undefined}>{name}</code>;
  return (
    <details class="name">
      <summary>
        <code>{short}</code>
      </summary>
      <code>{name}</code>
    </details>
  );
}

/** The analysis's sentences put functions' names between backticks. */
export function Sentence({ text }: { text: string }) {
  return <>{text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part))}</>;
}

/** Its first sentence stands out. */
export function Headline({ text }: { text: string }) {
  const [, first, rest] = /^(.{20,}?[.!?])\s+([A-Z].*)$/s.exec(text) ?? ['', text, ''];
  return (
    <>
      <p class="headline">
        <Sentence text={first} />
      </p>
      {rest && (
        <p>
          <Sentence text={rest} />
        </p>
      )}
    </>
  );
}

export function Legend({ entries }: { entries: [label: string, colour: string][] }) {
  return (
    <ul class="legend">
      {entries.map(([label, colour]) => (
        <li key={label}>
          <i style={{ background: colour }} />
          {label}
        </li>
      ))}
    </ul>
  );
}

/** Useful work, and the losses that do not round to nothing, as the terminal has them. */
const tellingShares = (fractions: TimeShares): Share[] =>
  shares.filter((share) => share === 'compute' || fractions[share] >= 0.0005);

const shareText = (share: Share, fractions: TimeShares): string =>
  `${shareNames[share]} ${formatPercent(fractions[share])}`;

/** The one way in which every chart puts a division of time into words. */
export const describeShares = (fractions: TimeShares): string =>
  tellingShares(fractions)
    .map((share) => shareText(share, fractions))
    .join(', ');

export const shareEntry = (share: Share): [string, string] => [shareNames[share], css(shareColours[share])];

export function ShareLegend({ fractions }: { fractions: TimeShares }) {
  return (
    <Legend entries={tellingShares(fractions).map((share) => [shareText(share, fractions), shareEntry(share)[1]])} />
  );
}

/** `length` is the part of its place that it fills. */
export function ShareBar({ fractions, length = 1 }: { fractions: TimeShares; length?: number }) {
  const words = describeShares(fractions);
  return (
    <div class="stack" style={{ width: percent(length) }} role="img" aria-label={words} {...hinted(words)}>
      {shares
        .filter((share) => fractions[share] > 0)
        .map((share) => (
          <i key={share} style={{ width: percent(fractions[share]), background: css(shareColours[share]) }} />
        ))}
    </div>
  );
}

export function Meter({ share, colour, text }: { share: number; colour: string; text: string }) {
  return (
    <span class="meter">
      <span>{text}</span>
      <span>
        <i style={{ width: percent(Math.min(1, share) || 0), background: colour }} />
      </span>
    </span>
  );
}

/** A line from the least to the most, with a dot at the mean, on a scale from 0 to the most. */
export function Range({ least, mean, most, text }: { least: number; mean: number; most: number; text: string }) {
  const at = (value: number): number => (most > 0 ? Math.max(0, value) / most : 1);
  return (
    <span class="range">
      <span>{text}</span>
      <span>
        <i style={{ left: percent(at(least)), width: percent(1 - at(least)) }} />
        <b style={{ left: percent(at(mean)) }} />
      </span>
    </span>
  );
}
