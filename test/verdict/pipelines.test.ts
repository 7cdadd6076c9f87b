// Three training jobs of "Understanding Stragglers in Large Model Training Using What-if Analysis" (OSDI 2025), which
// are not part of the project. The diagnoses and the mean steps, as they were and with all operations alike, are the authors'.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { realData } from '../import/files.ts';
import { mustRun } from '../support/cli.ts';
import { summaryOf } from '../support/jobs.ts';
import { scratchFolder } from '../support/traces.ts';

const data = realData('pipeline-stragglers');

describe.skipIf(!existsSync(data))('the jobs in ../shared/data/pipeline-stragglers', () => {
  test.each([
    ['slow-worker', { kind: 'straggler', ranks: [0] }, 46.34, 23.48],
    ['last-stage', { kind: 'imbalance', ranks: [6, 7] }, 2.173, 1.843],
    ['uneven-sequences', { kind: 'imbalance', ranks: [] }, 9.067, 5.897],
  ])('%s has its published diagnosis, and its gain within 5 points', async (name, diagnosis, step, evenStep) => {
    const folder = scratchFolder();
    await mustRun(['python3', join(data, 'to-pytorch'), join(data, `${name}.csv.gz`), folder]);
    const { findings, verdict, job } = await summaryOf(folder);
    const [first] = findings;
    expect(first, verdict).toMatchObject(diagnosis);
    expect(verdict).toBe(first.text);
    expect(findings.filter(({ kind }) => /straggler|stall/.test(kind)).flatMap(({ ranks }) => ranks)).toEqual(
      diagnosis.kind === 'straggler' ? diagnosis.ranks : [],
    );
    expect(Math.abs(first.cost_ns / job.wall_ns - (1 - evenStep / step))).toBeLessThan(0.05);
  });
});
