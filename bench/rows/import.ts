// Reading other tools' JSON, beside Python's json.load, and the size of real dispatches in our format.
import { existsSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { installed } from '../../aggregator/base/installation.ts';
import { median } from '../../aggregator/base/numbers.ts';
import { type Bench, type Row, withProgram } from '../bench.ts';
import { writePytorchJson, writeRocprofv3Json } from '../generate/foreign-json.ts';

interface Cost {
  seconds: number;
  cpuSeconds: number;
  peakBytes: number;
  rows: number;
  traceBytes: number;
}

const largeBytes = 1.05e9;
/** Python needs six times a file's size in memory, and is faster per byte on a smaller one. */
const pythonBytes = 1e8;
const jsonLoad = `import json, sys, time
started, cpu = time.perf_counter(), time.process_time()
document = json.load(open(sys.argv[1]))
print(json.dumps({"seconds": time.perf_counter() - started, "cpuSeconds": time.process_time() - cpu}))`;

export default (bench: Bench): Promise<Row[]> => withProgram('import-file', (program) => importRows(bench, program));

async function importRows(bench: Bench, program: string): Promise<Row[]> {
  const costOf = async (command: string, ...args: string[]): Promise<Cost> =>
    JSON.parse((await execa(command, args)).stdout);
  const ours = (path: string): Promise<Cost> => costOf(process.execPath, program, path, bench.folder());

  const rows: Row[] = [];
  for (const [tool, write] of Object.entries({ rocprofv3: writeRocprofv3Json, PyTorch: writePytorchJson })) {
    const [large, small] = [join(bench.folder(), 'large.json'), join(bench.folder(), 'small.json')];
    write(large, largeBytes);
    write(small, pythonBytes);
    const variants = { ours: () => ours(large), python: () => costOf('python3', '-c', jsonLoad, small) };
    const costs = await bench.interleave(variants, Math.min(bench.rounds, 3));
    for (const [key, what] of [
      ['seconds', 'time'],
      ['cpuSeconds', 'CPU time'],
    ] as const) {
      const python = costs.python.map((cost) => (1e9 * cost[key]) / statSync(small).size);
      rows.push({
        what: `${what} to import 1 GB of ${tool} JSON`,
        unit: 'ns a byte',
        ours: costs.ours.map((cost) => (1e9 * cost[key]) / statSync(large).size),
        baselines: { "Python's json.load": python },
        target: { atMost: median(python), why: "Python's" },
      });
    }
    const peaks = costs.ours.map(({ peakBytes }) => peakBytes / 1e6);
    rows.push({ what: `memory to import 1 GB of ${tool} JSON`, unit: 'MB', ours: peaks, target: { atMost: 500 } });
    rmSync(large);
  }

  const real = installed('../shared/data/rocprofv3-json-mi350x-rccl/908_results.json.gz');
  if (existsSync(real)) {
    const { traceBytes, rows: dispatches } = await ours(real);
    rows.push({
      what: 'trace size of real MI350X dispatches',
      unit: 'B each',
      ours: [traceBytes / dispatches],
      target: { atMost: 12 },
    });
  } else console.error(`Skipped the size of real dispatches: ${real} is not there.`);
  return rows;
}
