// What the terminal summary leads with, and what gives way on a full screen.
import { expect, test } from 'vitest';
import { terminalSummary } from '../../aggregator/write/terminal/summary.ts';
import { summaryOf } from '../support/jobs.ts';
import { gpuJob, longName, ringJob } from './jobs.ts';

const screenOf = (summary, width = 110) => terminalSummary(summary, { width, bold: false });
const tablesOf = (summary) => screenOf(summary).match(/^(Ranks|Counters|Kernels|Calls|Call sites|Collectives|Nodes)/gm);
const withVerdict = (summary, kind, ranks = []) => ({
  ...summary,
  verdict: 'The cause.',
  findings: [{ kind, ranks, text: 'The cause.' }],
});

test('the tables that bear on the verdict come first', async () => {
  const [ring, onGpus] = [await summaryOf(ringJob()), await summaryOf(gpuJob())];
  expect(tablesOf(ring)).toEqual(['Calls', 'Call sites', 'Collectives', 'Nodes']);
  expect(tablesOf(withVerdict(ring, 'latency'))).toEqual(['Call sites', 'Collectives', 'Calls', 'Nodes']);
  expect(tablesOf(onGpus).slice(0, 3)).toEqual(['Counters', 'Kernels', 'Calls']);
});

test('a hung job shows the rank at fault among many states, and no critical path', async () => {
  const ring = await summaryOf(ringJob());
  const states = Array.from({ length: 100 }, (_, rank) => ({ ranks: [rank], state: `in call ${rank}` }));
  const hung = { ...withVerdict(ring, 'hang', [50]), states };
  expect(tablesOf(hung)[0]).toBe('Ranks');
  expect(screenOf(hung)).toMatch(/^50 +in call 50$/m);
  expect(screenOf(ring)).toContain('critical path');
  expect(screenOf(hung)).not.toContain('critical path');
});

test('the lesser figures give way to a batch job with many findings and notes', async () => {
  const ring = await summaryOf(ringJob());
  const many = (make) => Array.from({ length: 30 }, (_, index) => make(index));
  const step = { program: 'app', ranks: 4, start_ns: 0, wall_ns: 1e9, verdict: longName, kind: null };
  const full = {
    ...ring,
    verdict: `${longName} ${longName}`,
    findings: many((index) => ({ kind: index === 29 ? 'incomplete' : 'io', ranks: [], text: `${index} ${longName}` })),
    notes: many((index) => `${index} ${longName}`),
    batch: { elapsed_ns: 30e9, between_ns: 0, steps: many((index) => ({ ...step, run: `7.${index}` })) },
  };
  const screen = screenOf(full, 80);
  expect(screen.trimEnd().split('\n').length).toBeLessThanOrEqual(46);
  expect(screen).toMatch(/^Verdict .*?^Finding +incomplete: .*^Job .*^Time .*^Calls /ms);
});

test('kernels whose long names start alike can be told apart', async () => {
  const summary = await summaryOf(gpuJob());
  const kernel = summary.calls.find(({ domain }) => domain === 'kernel');
  const calls = ['Divide', 'Multiply'].map((functor) => ({ ...kernel, name: longName.replace('int>', `${functor}>`) }));
  for (const width of [80, 110]) expect(screenOf({ ...summary, calls }, width)).toMatch(/…Divide .*\n.*…Multiply /);
});
