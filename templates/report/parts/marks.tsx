// Small pictures and labels that stand in a line of text or a table's cell.

import { formatPercent } from '../../../aggregator/base/units.ts';
import { shortName } from '../../../aggregator/model/names.ts';
import { type Share, shareNames, shares, type TimeShares } from '../../../aggregator/model/time-shares.ts';
import { css, shareColours } from '../colours.ts';

const nameLength = 60;
const unbrokenLength = 28;

export const percent = (fraction: number): string => `${100 * fraction}%`;

/** A long name is shortened, and opens to its whole text. */
export function Name({ name }: { name: string }) {
  if (name.length <= nameLength)
    return <code class={name.length <= unbrokenLength ? 'unbroken' : undefined}>{name}</code>;
  const short = shortName(name, nameLength);
  return (
    <details class="name">
      <summary>
        <code>{short.length > nameLength ? `${short.slice(0, nameLength - 12)}…${short.slice(-9)}` : short}</code>
      </summary>
      <code>{name}</code>
    </details>
  );
}

/** The analysis's sentences put functions' names between backticks. */
export function Sentence({ text }: { text: string }) {
  return <>{text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part))}</>;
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

type Named = { names?: Record<Share, string> };

export function ShareLegend({ shown, parts, names = shareNames }: { shown: Share[]; parts?: TimeShares } & Named) {
  const label = (share: Share): string => names[share] + (parts ? ` ${formatPercent(parts[share])}` : '');
  return <Legend entries={shown.map((share) => [label(share), css(shareColours[share])])} />;
}

export function ShareBar({ parts, whole, names = shareNames }: { parts: TimeShares; whole: number } & Named) {
  const shown = shares.filter((share) => parts[share] > 0);
  const label = shown.map((share) => `${names[share]} ${formatPercent(parts[share] / whole)}`).join(', ');
  return (
    <div class="stack" role="img" aria-label={label} title={label}>
      {shown.map((share) => (
        <i key={share} style={{ width: percent(parts[share] / whole), background: css(shareColours[share]) }} />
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
