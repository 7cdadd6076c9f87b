// The lack of memory, in made-up jobs whose gauges are read once a second.
import { describe, expect, test } from 'vitest';
import { Gauge } from '../../tables/records.ts';
import { simulate, summaryOf } from '../support/jobs.ts';

const kindsOf = ({ findings }) => findings.map(({ kind }) => kind);

/** Two ranks under one limit. With `kills`, rank 1 falls silent, and the other is ended with that count of the kernel's. */
function holding(
  megabytesAt,
  { seconds = 60, limitMb = 10_000, kills, othersMb = 0, peakMb = 0, steps = seconds } = {},
) {
  const program = function* (rank, mpi) {
    let peakBytes = 1e6 * peakMb;
    for (let second = 1; second <= seconds; second++) {
      mpi.work(1e9);
      if (second <= steps) yield mpi.collective();
      const add = (gauge, value) =>
        mpi.writer.add('sample', { time: mpi.now, gauge, agent: -1, value: Math.round(value) });
      for (const gauge of [Gauge.privateBytes, Gauge.residentBytes]) add(gauge, 1e6 * megabytesAt(rank, second));
      peakBytes = Math.max(peakBytes, 1e6 * megabytesAt(rank, second));
      add(Gauge.peakResidentBytes, peakBytes);
      if (rank > 0 && second % 10 !== 1) continue;
      add(Gauge.limitUsedBytes, 1e6 * (othersMb + megabytesAt(0, second) + megabytesAt(1, second)));
      add(Gauge.oomKills, second === seconds ? (kills ?? 0) : 0);
    }
    if (kills !== undefined) Object.assign(mpi, { finalized: true, ending: rank === 1 ? null : 'SIGTERM' });
  };
  const limits = { memory_bytes: 1e6 * limitMb, memory_group: othersMb ? undefined : '/job/' };
  return summaryOf(simulate(2, program, () => ({ limits })));
}

describe('memory_growth', () => {
  const leak = (rank, second) => 100 + (rank === 1 ? 20 * second : 0);

  test.each([
    ['steadily', leak, [1], 20, 490],
    ['on all ranks', (_, second) => 100 + 5 * second, [0, 1], 5, 980],
    ['at each checkpoint', (rank, second) => leak(rank, second - (second % 8)), [1], 20, 490],
    ['under memory that comes and goes', (rank, second) => leak(rank, second) + 50 * (second % 5), [1], 20, 480],
    ['from the middle on', (rank, second) => leak(rank, Math.max(0, second - 35)), [1], 20, 525],
    ['until all is freed at the end', (rank, second) => leak(rank, second % 60), [1], 20, 490],
  ])(
    'growth %s has its ranks, its rate and the time at which it reaches the limit',
    async (_, at, ranks, rate, full) => {
      const { findings, verdict } = await holding(at);
      expect(findings).toMatchObject([{ kind: 'memory_growth', ranks, evidence: { memory: 'growing' } }]);
      expect(Math.abs(findings[0].evidence.bytes_per_second / (1e6 * rate) - 1)).toBeLessThan(0.15);
      expect(Math.abs(findings[0].evidence.full_at_ns / (1e9 * full) - 1)).toBeLessThan(0.15);
      expect(verdict).toMatch(/^The memory of rank \d \(node n0\) keeps growing, by .* a second/);
    },
  );

  test.each([
    ['a long start-up', (_, second) => 40 * Math.min(second, 25)],
    ['a start-up that fills most of the run', (_, second) => 40 * Math.min(second, 54)],
    ['a cache that fills', (_, second) => 2000 * (1 - Math.exp(-second / 20))],
    ['memory that comes and goes', (_, second) => 100 + 100 * (second % 13)],
    ['a second phase', (_, second) => (second > 40 ? 900 : 100)],
    ['results that are gathered at the end', (_, second) => 100 + 300 * Math.max(0, second - 55)],
    ['a few megabytes', (_, second) => 100 + 0.3 * second],
  ])('none for %s', async (_, at) => {
    expect((await holding(at)).findings).toEqual([]);
  });

  test('growth after the steps counts only if it goes on for over a minute', async () => {
    const grownAfter = (steps) =>
      holding((_, second) => 100 + 20 * Math.max(0, second - steps), { steps, seconds: 100 });
    expect(kindsOf(await grownAfter(45))).not.toContain('memory_growth');
    expect(kindsOf(await grownAfter(30))).toContain('memory_growth');
  });

  test('readings that only climb to a known peak are no growth, unless that peak is far above them', async () => {
    expect((await holding(leak, { peakMb: 1400 })).findings).toEqual([]);
    expect(kindsOf(await holding(leak, { peakMb: 4000 }))).toEqual(['memory_growth']);
  });

  test("a limit that is nearly used up is told of, unless others hold the node's memory", async () => {
    const at = (rank) => (rank === 0 ? 8000 : 1300);
    const { findings, verdict } = await holding(at);
    expect(findings).toMatchObject([{ kind: 'memory_growth', ranks: [0], evidence: { memory: 'near limit' } }]);
    expect(verdict).toContain('The limit of 10 GB on n0 was 93% used');
    expect((await holding(() => 100, { othersMb: 9300 })).findings).toEqual([]);
  });

  test.each([
    ['the kernel counted it', leak, { limitMb: 1450, kills: 1 }, /kernel counted 1 kill.*rank 1 .* keeps growing/],
    [
      'the growth had reached the limit',
      leak,
      { limitMb: 1450, kills: 0 },
      /97% of the limit of 1.45 GB on n0 was in use\. /,
    ],
    ['one allocation was too much', (rank) => (rank === 1 ? 900 : 100), { kills: 1 }, /Rank 1 held the most.*--mem/],
  ])('after a kill, memory is the verdict if %s', async (_, at, job, words) => {
    const summary = await holding(at, job);
    expect(summary.verdict).toMatch(/^The job most likely ran out of memory: rank 1 fell silent/);
    expect(summary.verdict).toMatch(words);
    expect(kindsOf(summary)).toEqual(['incomplete', 'memory_growth']);
  });

  test("a kill far from the limit is not put down to memory, nor is another job's", async () => {
    const { verdict, findings } = await holding(leak, { kills: 0 });
    expect(verdict).toBe(findings[0].text);
    expect(findings[0].kind).toBe('incomplete');
    expect(findings[1].text).toContain('memory is not the likely cause');
    expect(kindsOf(await holding(() => 100, { kills: 1, othersMb: 100 }))).toEqual(['incomplete']);
  });
});
