import { join } from 'node:path';
import { expect, test } from 'vitest';
import { mustRun, rocprofHpc } from '../../support/cli.ts';
import { scratchFolder } from '../../support/traces.ts';
import { gpuJob } from '../jobs.ts';
import { gpu, once, reported, ring } from './reports.ts';

const even = reported(() => gpuJob(0));

const compared = (before, after) =>
  once(async () => {
    const [a, b, folder] = [await before(), await after(), scratchFolder()];
    await mustRun([rocprofHpc, 'diff', a.folder, b.folder, '-d', folder]);
    const verdicts = [a, b].map(({ summary }) => summary.verdict.replaceAll('`', ''));
    return { file: join(folder, 'diff.html'), verdicts };
  });

const [slowed, unlike] = [compared(even, gpu), compared(gpu, ring)];

export default function (visit) {
  test('diff.html has both verdicts, and then the slow rank and its kernel before the all-reduce', async () => {
    const { file, verdicts } = await slowed();
    await visit(file, async (page, texts) => {
      const headline = (await texts('.verdict p')).join(' ');
      expect(headline).toMatch(
        /Only B has the finding straggler on rank 1.* rank 1 spends 84 ms in solver::apply.* Waiting \(\+30 ms/,
      );
      expect(headline).not.toContain('ncclDevKernel');
      expect(await texts('.verdicts p')).toEqual(verdicts);
      expect((await texts('nav a')).slice(1, 6)).toEqual(['Findings', 'Start', 'Causes', 'Time', 'Calls']);
      expect((await texts('#origins td')).slice(1)).toEqual(['kernel', 'rank 1', '24 ms', '84 ms']);
      await page.locator('#calls input').fill('ncclDevKernel');
      const row = (await texts('#calls td')).slice(0, 6).map((text) => text.trim());
      expect(row).toEqual(['ncclDevKernel', 'kernel', '12', '12 ms', '42 ms', '+30 ms']);
    });
  });

  test('diff.html has the call sites', async () => {
    await visit((await unlike()).file, async (page, texts) => {
      expect((await texts('.figures dd')).slice(0, 2)).toEqual(['129 ms', '120 ms']);
      await page.locator('#sites input').fill('MPI_Allreduce');
      expect((await texts('#sites td')).slice(1, 3).map((text) => text.trim())).toEqual(['app+0x13', 'MPI_Allreduce']);
    });
  });
}
