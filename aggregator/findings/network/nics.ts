// What the NICs' counters add to slow transfers: the nodes that stand out from the others.
import { Gauge } from '../../../tables/records.ts';
import { median, sum } from '../../base/numbers.ts';
import { formatBytes, formatCount } from '../../base/units.ts';
import { readGauges } from '../../merge/read-gauges.ts';
import type { PassResults } from '../../merge/run-passes.ts';
import type { Span } from '../../model/work-table.ts';
import type { NicUsage } from '../../profile/usage.ts';

export interface NicSigns {
  /** Sentences, each with a space after it. */
  said: string;
  /** The node whose NIC counted errors. */
  faulty?: number;
}

type Counter = Exclude<keyof NicUsage, 'name' | 'kind'>;

interface Nic extends NicUsage {
  rank: number;
  node: number;
}

/** Less than `least` comes about on any link. */
const counters = {
  errors: { gauge: Gauge.nicErrors, least: 10 },
  waitTicks: { gauge: Gauge.nicWaitTicks, least: 1e6 },
  sentBytes: { gauge: Gauge.nicSentBytes, least: 1e6 },
  receivedBytes: { gauge: Gauge.nicReceivedBytes, least: 1e6 },
} satisfies Record<Counter, { gauge: number; least: number }>;
const clearFactor = 4;
/** The counters are read about once a second. */
const blurNs = 1e9;

const nicsOf = ({ ranks, plan }: PassResults): Nic[] =>
  ranks.flatMap(({ rank, usage }) => usage.nics.map((nic) => ({ ...nic, rank, node: plan.nodeOfRank[rank] })));

/** With a span, most of what a NIC stands out by must have come about in it. */
export function nicSignsOf(results: PassResults, span?: Span): NicSigns {
  const nics = nicsOf(results);
  const [errors, waits, sent, received] = (['errors', 'waitTicks', 'sentBytes', 'receivedBytes'] as const).map(
    (counter) => outlierOf(results, nics, counter, span),
  );
  const name = ({ name, node }: Nic): string => `NIC ${name} of ${results.plan.job.nodes[node].host}`;
  const traffic = (one: typeof sent, did: string): string | undefined =>
    one &&
    `${name(one.nic)} ${did} ${formatBytes(one.count)} in the job, against ${formatBytes(one.usual)} on the usual node: see what else uses it. `;
  const said = [
    errors &&
      `${name(errors.nic)} counted ${formatCount(errors.count)} errors in the job, against ${formatCount(errors.usual)} on the usual node. `,
    waits &&
      `${name(waits.nic)} had to wait far longer to send than the others, so its link or one behind it is full. `,
    traffic(sent, 'sent') ?? traffic(received, 'received'),
  ];
  return { said: said.filter(Boolean).join(''), faulty: errors?.nic.node };
}

/** The one that sent most, as a sentence and a space. It shows which network the job used. */
export function busiestNic(results: PassResults): string {
  const [nic] = nicsOf(results).sort((a, b) => (b.sentBytes ?? 0) - (a.sentBytes ?? 0));
  if (!nic?.sentBytes || nic.sentBytes < counters.sentBytes.least) return '';
  const { host } = results.plan.job.nodes[nic.node];
  return `The busiest NIC, ${nic.name} of ${host}, sent ${formatBytes(nic.sentBytes)} in the job. `;
}

function outlierOf(
  results: PassResults,
  all: Nic[],
  counter: Counter,
  span?: Span,
): { nic: Nic; count: number; usual: number } | undefined {
  const { gauge, least } = counters[counter];
  const [nic, ...rest] = all
    .filter((one) => one[counter] !== null)
    .sort((a, b) => Number(b[counter]) - Number(a[counter]));
  // Of each other node, the NIC of that kind with most.
  const others = [
    ...new Map(
      rest
        .filter(({ node, kind }) => node !== nic.node && kind === nic.kind)
        .reverse()
        .map((one) => [one.node, Number(one[counter])]),
    ).values(),
  ];
  if (others.length === 0) return undefined;
  const [count, usual] = [Number(nic[counter]), median(others)];
  if (count < Math.max(least, clearFactor * usual)) return undefined;
  if (!span) return { nic, count, usual };
  const around = { startNs: span.startNs - blurNs, endNs: span.endNs + blurNs };
  const gauges = readGauges(results, nic.rank, around);
  const grown = sum(gauges.nicAgents.map((agent) => gauges.of(gauge, agent)?.grownOver(around) ?? 0));
  return grown >= (count - usual) / 2 ? { nic, count, usual } : undefined;
}
