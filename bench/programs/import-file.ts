// Imports one file into the scratch folder, and prints what that cost.
import { statSync } from 'node:fs';
import { importTraces } from '../../aggregator/import/index.ts';
import { withTrace } from '../../aggregator/store/trace-file.ts';

const [path, scratch] = process.argv.slice(2);
const [started, cpu] = [performance.now(), process.cpuUsage()];
const { traces, skipped } = await importTraces(
  [{ label: path, path, offset: 0, bytes: statSync(path).size }],
  scratch,
  {},
);
const seconds = (performance.now() - started) / 1000;
const { user, system } = process.cpuUsage(cpu);
if (skipped.length > 0) throw new Error(skipped[0].reason);
const rows = withTrace(traces[0], ({ frames }) => frames.reduce((sum, frame) => sum + frame.rows, 0));
const peakBytes = process.resourceUsage().maxRSS * 1024;
console.log(
  JSON.stringify({ seconds, cpuSeconds: (user + system) / 1e6, peakBytes, rows, traceBytes: traces[0].bytes }),
);
