// What the two verdicts say, and where the ranks that they name lose the time. Others' waiting is only the symptom.
import { faultKinds } from '../../tables/findings.ts';
import { isCommunicationKernel } from '../../tables/kernels.ts';
import type { Finding, Spread } from '../model/summary.ts';
import type { Compared } from './compared.ts';
import type { FindingChange, Origin } from './types.ts';

const mostOrigins = 5;

/** Findings are the same if their kinds and ranks are. A failure comes first, and then the largest change in cost. */
export function findingChanges(a: Compared, b: Compared): FindingChange[] {
  const keyOf = ({ kind, ranks }: Finding): string => `${kind} ${ranks}`;
  const [before, after] = [a, b].map(({ findings }) => new Map(findings.toReversed().map((one) => [keyOf(one), one])));
  const changes = [...new Map([...before, ...after])].map(([key, { kind, ranks, text }]): FindingChange => {
    const [a_ns, b_ns] = [before, after].map((run) => run.get(key)?.cost_ns ?? null);
    const only = before.has(key) === after.has(key) ? null : before.has(key) ? 'a' : 'b';
    return { kind, ranks, text, only, a_ns, b_ns, change_ns: (b_ns ?? 0) - (a_ns ?? 0) };
  });
  return changes.sort(
    (one, other) =>
      Number(isNewFailure(other)) - Number(isNewFailure(one)) || Math.abs(other.change_ns) - Math.abs(one.change_ns),
  );
}

export const isNewFailure = ({ kind, only }: FindingChange): boolean => only !== null && faultKinds.includes(kind);

interface Work extends Pick<Origin, 'domain' | 'name'> {
  totalNs: number;
  spread: Spread | null;
}

/** Not calls, in which a rank waits for other ranks or for its own GPU. */
function workOf({ calls, functions }: Compared): Map<string, Work> {
  const isWork = ({ domain, name }: Compared['calls'][number]): boolean =>
    domain === 'marker' || (domain === 'kernel' && !isCommunicationKernel(name));
  const rows: Work[] = [
    ...calls.filter(isWork).map(({ domain, name, total_ns, spread }) => ({ domain, name, totalNs: total_ns, spread })),
    ...functions.map(({ name, self_ns, self_spread }) => ({
      domain: 'function',
      name,
      totalNs: self_ns,
      spread: self_spread,
    })),
  ];
  return new Map(rows.toReversed().map((row) => [`${row.domain} ${row.name}`, row]));
}

/** The work in which one of the finding's ranks is `leastNs` further ahead of the mean rank than in the other run. */
export function originsOf({ ranks, change_ns }: FindingChange, a: Compared, b: Compared, leastNs: number): Origin[] {
  if (change_ns === 0) return [];
  const [worse, better] = change_ns > 0 ? [b, a] : [a, b];
  const [marked, others] = [new Set(ranks), workOf(better)];
  const excessOf = (row: Work | undefined, run: Compared): number =>
    row?.spread ? row.spread.max_ns - row.totalNs / run.ranks.length : 0;
  return [...workOf(worse)]
    .flatMap(([key, row]) => {
      const [{ domain, name, spread }, other] = [row, others.get(key)];
      const grownNs = excessOf(row, worse) - excessOf(other, better);
      const isCompared = domain !== 'function' || better.functions.length > 0;
      if (!spread || !isCompared || !marked.has(spread.max_rank) || grownNs < leastNs) return [];
      const [a_ns, b_ns] = [a, b].map((run) => (run === worse ? spread : other?.spread)?.max_ns ?? 0);
      return [{ grownNs, origin: { domain, name, rank: spread.max_rank, a_ns, b_ns } }];
    })
    .sort((one, other) => other.grownNs - one.grownNs)
    .slice(0, mostOrigins)
    .map(({ origin }) => origin);
}
