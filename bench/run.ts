// `npm run bench [-- NAME…]`: runs the files of bench/rows/, and prints each figure beside its baseline and its target.
import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { cpus, tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { Argument, InvalidArgumentError, program } from 'commander';
import { installed } from '../aggregator/base/installation.ts';
import { median } from '../aggregator/base/numbers.ts';
import { Bench, type Row } from './bench.ts';

const available = readdirSync(installed('bench/rows')).map((file) => basename(file, '.ts'));

program
  .name('npm run bench --')
  .addArgument(new Argument('[names...]', 'the benchmarks to run (default: all)').choices(available))
  .option('--rounds <count>', 'interleaved rounds for each figure', parseRounds, 7)
  .option('--base <folder>', 'a built checkout of 5f385ca, for the targets that are held against it')
  .parse();

const { rounds, base } = program.opts();
console.log(`${cpus().length} × ${cpus()[0].model}. Medians, with the least and the greatest of the rounds.`);
for (const name of program.args.length > 0 ? program.args : available) {
  console.log(`\n${name}`);
  const scratch = mkdtempSync(join(tmpdir(), 'rocprof-hpc-bench-'));
  try {
    const { default: measure } = await import(installed('bench/rows', `${name}.ts`));
    for (const row of await measure(new Bench(rounds, scratch, base))) console.log(describe(row));
  } catch (error) {
    console.error(`  not measured: ${(error as Error).message}`);
    process.exitCode = 1;
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

function parseRounds(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('It must be a whole number above 0.');
  return Number(text);
}

function describe({ what, unit, ours, baselines = {}, target }: Row): string {
  const spread = (samples: number[]): string =>
    `${short(median(samples))} ${unit} (${short(Math.min(...samples))} to ${short(Math.max(...samples))})`;
  const notes = Object.entries(baselines).map(([name, samples]) => `${name}: ${spread(samples)}`);
  let verdict = '';
  if (target) {
    const [side, bound] = 'atMost' in target ? ['most', target.atMost] : ['least', target.atLeast];
    verdict = (side === 'most' ? median(ours) <= bound : median(ours) >= bound) ? 'met' : 'MISSED';
    notes.push(`target: at ${side} ${short(bound)} ${unit}${target.why ? `, ${target.why}` : ''}`);
  }
  const line = `  ${verdict.padEnd(7)}${what}: ${spread(ours)}`;
  return notes.length > 0 ? `${line}\n${' '.repeat(11)}${notes.join('; ')}` : line;
}

function short(value: number): string {
  return String(Math.abs(value) >= 100 ? Math.round(value) : Number(value.toPrecision(3)));
}
