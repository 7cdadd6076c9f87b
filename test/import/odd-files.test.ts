// Small odd files of other tools, which are not part of the project.
import { existsSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { installed } from '../../aggregator/base/installation.ts';
import { outcomeOf } from './steps.ts';

const folderOf = (name) => installed('../shared/faults/imports', name);
const asControl = { verdict: 'straggler 2', kinds: ['straggler'], matched: ['0,1,2,3: 20'] };
const saying = (text, outcome = asControl) => ({ ...outcome, said: expect.stringMatching(text) });
const pipeline = { verdict: 'straggler 2', summary: { messages: { matched: 90, unmatched: 0 } } };
const ofControlsLength = { job: { wall_ns: expect.closeTo(168e6, -7) } };

describe.skipIf(!existsSync(folderOf('')))('the odd files in ../shared/faults/imports', () => {
  test.each(
    Object.entries({
      control: asControl,
      'coalesced-subgroups': { ...asControl, matched: ['0,1: 20', '0,2: 20', '1,3: 20', '2,3: 20'] },
      'csv-helper-process': saying(/650: its process is not one/),
      'csv-one-process-4-gpus': { matched: ['0,0,0,0: 20'], summary: { findings: [{ kind: 'straggler', gpus: [4] }] } },
      'csv-zero-row': { ...saying(/1 event is unreadable/), summary: ofControlsLength },
      'custom-allreduce': asControl,
      'front-end-file': saying(/async_llm.*: its process is not one/),
      'fused-file': asControl,
      gloo: { ...asControl, summary: { findings: [{ functions: ['aten::mm'] }] } },
      'graph-subgroups': { ...asControl, matched: ['0,1: 20', '2,3: 20'] },
      'host-in-file-name': { ...pipeline, summary: { ...pipeline.summary, nodes: [{ host: 'box' }] } },
      'huge-dur': saying(/`aten::open` has a duration that has overflowed/),
      'mscclpp-kernel': asControl,
      'overlong-kernel': { ...saying(/`work` claims 1.6 s/), summary: ofControlsLength },
      'pipeline-batched': pipeline,
      'pipeline-label': pipeline,
      'quote-bracket': asControl,
      'replicas-interleaved': {
        verdict: 'straggler 1',
        summary: { job: { run: 'dp0' }, other_runs: [{ name: 'dp1', ranks: 2 }] },
      },
      'self-nested': {
        summary: { calls: expect.arrayContaining([expect.objectContaining({ name: 'aten::copy_', total_ns: 100e6 })]) },
      },
      'zero-times-all': saying(/80 events are unreadable/, { ...asControl, matched: ['0,1,2,3: 10'] }),
    }),
  )('%s', async (name, outcome) => {
    expect(await outcomeOf(folderOf(name))).toMatchObject(outcome);
  });

  test('rocprof-v1', async () => {
    await expect(outcomeOf(folderOf('rocprof-v1'))).rejects.toThrow(/rocprof v1.*srun rocprof-hpc/);
  });
});
