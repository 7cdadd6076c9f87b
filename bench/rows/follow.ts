// `status --follow` on made-up traces that grow between its looks. Writing 10,000 traces takes longer than they last, so
// the job's clock is the benchmark's, and only the looks are timed, by their CPU time.
import { sum } from '../../aggregator/base/numbers.ts';
import { judge } from '../../aggregator/commands/follow.ts';
import { Watch } from '../../aggregator/watch/watch.ts';
import type { Bench, Row } from '../bench.ts';
import { type Doing, GrowingJob, type GrowingShape } from '../generate/growing-job.ts';

interface Followed {
  /** For each second of the job, of one core. */
  percents: number[];
  inJobPercents: number[];
  /** From the hang's start to its first line, and to the one with the cause. */
  toldSeconds: number;
  causeSeconds: number;
}

const stepping = { stepMs: 500 };

async function followJob(folder: string, shape: GrowingShape, firstSeconds: number): Promise<Followed> {
  const job = new GrowingJob(folder, shape);
  const watches = [false, true].map((inJob) => new Watch(() => [folder], judge, { inJob }));
  let nowMs = Date.now();
  const advance = (seconds: number, doing: Doing): void => {
    job.advance(seconds, doing);
    nowMs += 1000 * seconds;
  };
  const look = async (watch: Watch) => {
    const before = process.cpuUsage();
    const cpuSeconds = (): number => sum(Object.values(process.cpuUsage(before))) / 1e6;
    const lines: { text: string; seconds: number }[] = [];
    await watch.look(nowMs, (text) => lines.push({ text, seconds: cpuSeconds() }));
    return { lines, cpuSeconds: cpuSeconds() };
  };
  advance(firstSeconds, stepping);
  for (const watch of watches) await look(watch);
  const [percents, inJobPercents]: number[][] = [[], []];
  for (let second = 0; second < 5; second++) {
    advance(1, stepping);
    for (const [at, list] of [percents, inJobPercents].entries()) {
      const { lines, cpuSeconds } = await look(watches[at]);
      if (lines.length > 0) throw new Error(`a healthy job got a line: ${lines[0].text}`);
      list.push(100 * cpuSeconds);
    }
  }
  for (let second = 1; second <= 15; second++) {
    advance(1, { absent: 7 });
    const { lines } = await look(watches[1]);
    if (lines.length === 0) continue;
    const [first, last] = [lines[0], lines[lines.length - 1]];
    if (!/^hang: .*\brank 7 never/.test(last.text)) throw new Error(`the watch went wrong: ${last.text}`);
    for (const watch of watches) watch.close();
    // A real rank's last write is up to a second old, and the next look up to a second away.
    return {
      percents,
      inJobPercents,
      toldSeconds: second + 2 + first.seconds,
      causeSeconds: second + 2 + last.seconds,
    };
  }
  throw new Error('the hang was not told');
}

export default async function measure(bench: Bench): Promise<Row[]> {
  const jobs: [string, GrowingShape, number][] = [
    ['10,000 ranks', { ranks: 10_000 }, 2],
    ['10,000 summary-only ranks', { ranks: 10_000, summed: true }, 2],
    ['16 ranks after half an hour', { ranks: 16 }, 1800],
  ];
  const rows: Row[] = [];
  for (const [name, shape, seconds] of jobs) {
    const { percents, inJobPercents, toldSeconds, causeSeconds } = await followJob(bench.folder(), shape, seconds);
    rows.push(
      {
        what: `following ${name}, of one core`,
        unit: '%',
        ours: percents,
        baselines: { 'from inside the job': inJobPercents },
        target: { atMost: 100 },
      },
      {
        what: 'its hang is told within',
        unit: 's',
        ours: [toldSeconds],
        baselines: { 'with its cause': [causeSeconds] },
        target: { atMost: 15 },
      },
    );
  }
  return rows;
}
