// The text tables of rocprofv3's --summary, --summary-per-domain and --summary-groups.

import { isOn } from '../../../tables/switches.ts';
import { UsageError } from '../../base/errors.ts';
import type { Settings } from '../../model/merge.ts';
import { type DurationTable, longestFirst } from './durations.ts';
import { fixed, scientific } from './figures.ts';

type Domains = DurationTable['domains'];

const unitNs = new Map(Object.entries({ sec: 1e9, msec: 1e6, usec: 1e3, nsec: 1 }));

/** Undefined if the settings ask for no table. */
export function summaryWriter(settings: Settings): ((table: DurationTable) => string) | undefined {
  const groups = (settings.ROCPROF_STATS_SUMMARY_GROUPS ?? '').split('##@@##').filter(Boolean);
  const patterns = groups.map(wholeName);
  const [whole, perDomain] = [isOn(settings.ROCPROF_STATS_SUMMARY), isOn(settings.ROCPROF_STATS_SUMMARY_PER_DOMAIN)];
  if (!whole && !perDomain && groups.length === 0) return undefined;
  const unit = settings.ROCPROF_STATS_SUMMARY_UNITS || 'nsec';
  if (!unitNs.has(unit)) throw new UsageError(`--summary-units takes ${[...unitNs.keys()].join(', ')}, not "${unit}"`);

  return ({ domains }) => {
    const titled = (some: Domains): string =>
      tableOf(`${some.map(({ name }) => name).join(' + ')} SUMMARY`, some, unit);
    const grouped = patterns.map((pattern, index) => {
      const some = domains.filter(({ name }) => pattern.test(name));
      const present = domains.map(({ name }) => name).join(', ');
      return some.length > 0 ? titled(some) : `\nThe summary group "${groups[index]}" matches none of ${present}.\n`;
    });
    const each = perDomain ? domains.map((domain) => titled([domain])) : [];
    return [...each, ...grouped, whole ? tableOf('SUMMARY', domains, unit) : ''].join('');
  };
}

function wholeName(group: string): RegExp {
  try {
    return new RegExp(`^(?:${new RegExp(group).source})$`);
  } catch {
    throw new UsageError(`--summary-groups "${group}" is no regular expression; write one such as 'HIP_API|KERNEL.*'`);
  }
}

function tableOf(title: string, domains: Domains, unit: string): string {
  const all = domains.reduce((sum, { total }) => sum + total.sum, 0);
  const per = unitNs.get(unit) as number;
  const named = domains.flatMap((domain) => [...domain.byName].map(([name, one]) => [name, one, domain.name] as const));
  const rows = longestFirst(named).map(([name, { count, sum, mean, min, max, variance }, domain]) => [
    // A name must not move the terminal's cursor.
    name.replace(/\p{Cc}/gu, ' '),
    domain,
    `${count}`,
    shortest(sum / per),
    scientific(mean / per, 3),
    fixed(all ? (100 * sum) / all : 0, 6),
    shortest(min / per),
    shortest(max / per),
    scientific(Math.sqrt(variance) / per, 3),
  ]);
  const widest = (column: number, least: number): number =>
    rows.reduce((most, row) => Math.max(most, row[column].length), least);
  const widths = [widest(0, 40), widest(1, 12), 15, 15, 15, 13, 15, 15, 15];
  const timed = (word: string): string => `${word} (${unit})`;
  const header = [
    'NAME',
    'DOMAIN',
    'CALLS',
    timed('DURATION'),
    timed('AVERAGE'),
    'PERCENT (INC)',
    timed('MIN'),
    timed('MAX'),
    'STDDEV',
  ];
  const line = (cells: string[]): string => `| ${cells.join(' | ')} |\n`;
  return [
    `\nROCPROFV3 ${title}:\n\n`,
    line(header.map((word, at) => word.padStart((widths[at] + word.length) >> 1).padEnd(widths[at]))),
    `|${widths.map((width) => '-'.repeat(width + 2)).join('|')}|\n`,
    ...rows.map((row) => line(row.map((cell, at) => (at < 2 ? cell.padEnd(widths[at]) : cell.padStart(widths[at]))))),
    '\n',
  ].join('');
}

/** With as few digits as tell it apart, and an exponent below 0.0001. */
function shortest(value: number): string {
  return value > 0 && value < 1e-4 ? value.toExponential().replace(/e-(\d)$/, 'e-0$1') : `${value}`;
}
