// Day-long jobs through the recorder's own thinning, with a straggler in their last four hours. Many small traces and
// a few large ones tell apart what the merge pays for a rank and for a byte.
import { type Bench, bytesIn, type Row } from '../bench.ts';
import { type LongJob, writeLongJob } from '../generate/long-job.ts';
import { timeMerge } from '../merge.ts';

const straggler = { rank: 13, fromS: 72_000, factor: 1.3 };
const seconds = 86_400;
const lostNs = 1e9 * (seconds - straggler.fromS) * (1 - 1 / straggler.factor);
const shapes: Pick<LongJob, 'ranks' | 'stepMs' | 'limit'>[] = [
  { ranks: 1000, stepMs: 2000, limit: 300_000 },
  { ranks: 16, stepMs: 100, limit: 8e6 },
];

export default async function measure(bench: Bench): Promise<Row[]> {
  const rows: Row[] = [];
  for (const shape of shapes) {
    const folder = bench.folder();
    await writeLongJob(folder, { ...shape, seconds, skewMs: 20, straggler });
    const { merges } = await bench.interleave(
      { merges: () => timeMerge(folder, straggler.rank) },
      Math.min(3, bench.rounds),
    );
    const [{ cost_ns, window }] = merges[0].summary.findings;
    const job = `${shape.ranks} ranks and ${Math.round(bytesIn(folder) / 1e6)} MB`;
    rows.push(
      { what: `the merge of ${job}`, unit: 's', ours: merges.map(({ seconds }) => seconds) },
      { what: 'its CPU time', unit: 's', ours: merges.map(({ cpuSeconds }) => cpuSeconds) },
      { what: 'its memory', unit: 'MB', ours: merges.map(({ megabytes }) => megabytes) },
      {
        what: "the price's error",
        unit: '%',
        ours: [100 * Math.abs((cost_ns ?? 0) / lostNs - 1)],
        target: { atMost: 10 },
      },
      {
        what: "the onset's error",
        unit: 'min',
        ours: [Math.abs((window?.start_ns ?? 0) / 1e9 - straggler.fromS) / 60],
      },
    );
  }
  return rows;
}
