// A finding's links to the sections that show it, and the line that meets the reader there.
import { formatCount, formatDuration } from '../../../aggregator/base/units.ts';
import { nameRanks } from '../../../aggregator/model/rank-list.ts';
import type { Finding } from '../../../aggregator/model/summary.ts';
import { findingTable } from '../../../tables/findings.ts';
import type { Focus } from '../job.ts';
import { linkTo } from '../parts/address.ts';
import type { Section } from '../parts/page.tsx';

export const kindName = ({ kind }: Finding): string => kind.replaceAll('_', ' ').replace(/\b([gc]pu|io)\b/, spelt);

const spelt = (word: string): string => (word === 'io' ? 'I/O' : word.toUpperCase());

const isEvidence = (section: Section, finding: Finding): boolean =>
  findingTable[finding.kind].evidence.includes(section.id) && (section.bearsOn?.(finding) ?? true);

export function Evidence({ finding, index, sections }: { finding: Finding; index: number; sections: Section[] }) {
  const figures = Object.entries(finding.evidence ?? {}).filter(([, value]) => value !== null);
  return (
    <div class="evidence">
      <span>Evidence</span>
      {sections
        .filter((section) => isEvidence(section, finding))
        .map(({ id, title }) => (
          <a key={id} href={linkTo(id, index)}>
            {title}
          </a>
        ))}
      {figures.length > 0 && (
        <details>
          <summary>Figures</summary>
          {figures.map(([key, value]) => evidenceText(key, value)).join(' · ')}
        </details>
      )}
    </div>
  );
}

function evidenceText(key: string, value: unknown): string {
  const name = key.replace(/_ns$/, '').replaceAll('_', ' ');
  if (typeof value !== 'number') return `${name}: ${value}`;
  if (key.endsWith('_ns')) return `${name}: ${formatDuration(value)}`;
  return `${name}: ${Number.isInteger(value) ? formatCount(value) : Number(value.toPrecision(3))}`;
}

export function Shows({ section, focus }: { section: Section; focus: Focus }) {
  const finding = focus as Finding;
  if (focus.finding === null || !isEvidence(section, finding)) return null;
  const { ranks, window } = finding;
  const about = [
    kindName(finding),
    ranks.length > 0 && nameRanks(ranks),
    window && `${formatDuration(window.start_ns)} to ${formatDuration(window.end_ns)}`,
  ];
  return (
    <p class="shows">
      <a href={linkTo('verdict', focus.finding)}>{about.filter(Boolean).join(' · ')}</a> {section.shows}
    </p>
  );
}
