// What a kernel launch and a HIP call cost under us and under the site's rocprofv3. It needs a ROCm and a GPU.
import { join } from 'node:path';
import { execa } from 'execa';
import { installed } from '../../aggregator/base/installation.ts';
import { median } from '../../aggregator/base/numbers.ts';
import { findRocm } from '../../launcher/rocm/installation.ts';
import { added, type Bench, type Row } from '../bench.ts';

const events = [
  { what: 'a kernel launch', args: ['launch', '100000'], flag: '--kernel-trace' },
  { what: 'a HIP call', args: ['query', '500000'], flag: '--hip-runtime-trace' },
];

export default async function measure(bench: Bench): Promise<Row[]> {
  const rocm = findRocm(process.env);
  if (!rocm?.sdk) {
    console.log('  skipped: no ROCm with rocprofiler-sdk');
    return [];
  }
  const program = join(bench.folder(), 'hip-calls');
  await execa(join(rocm.root, 'bin/hipcc'), ['-O2', installed('bench/programs/hip-calls.cc'), '-o', program]);
  const rows: Row[] = [];
  for (const { what, args, flag } of events) {
    const under = (tool: string[]) => async (): Promise<{ wall: number; cpu: number }> => {
      const [first, ...rest] = tool.length > 0 ? [...tool, flag, '-d', 'traces', '--', program] : [program];
      return JSON.parse((await execa(first, [...rest, ...args], { cwd: bench.folder() })).stdout);
    };
    const { bare, ours, theirs } = await bench.interleave({
      bare: under([]),
      ours: under([installed('bin/rocprof-hpc')]),
      theirs: under([join(rocm.root, 'bin/rocprofv3'), '--output-format', 'csv']),
    });
    for (const [clock, name] of [
      ['wall', 'time'],
      ['cpu', 'CPU time of all threads'],
    ] as const) {
      const rocprofv3 = added(theirs, bare, (sample) => sample[clock]);
      rows.push({
        what: `${name} added to ${what}, SDK ${rocm.sdk.version}`,
        unit: 'ns',
        ours: added(ours, bare, (sample) => sample[clock]),
        baselines: { rocprofv3 },
        target: { atMost: median(rocprofv3), why: "rocprofv3's" },
      });
    }
  }
  return rows;
}
