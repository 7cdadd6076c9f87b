// What a file of bench/rows/ is given and gives back. Its default export is `(bench: Bench) => Promise<Row[]>`.
import { mkdtempSync, readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { build, type Plugin } from 'esbuild';
import { installed } from '../aggregator/base/installation.ts';

export interface Row {
  what: string;
  unit: string;
  /** A sample from each round. */
  ours: number[];
  /** Samples from the same rounds, by the name of what they measure. */
  baselines?: Record<string, number[]>;
  /** A bound on the median of `ours`, and where it comes from if that is not plain. */
  target?: ({ atMost: number } | { atLeast: number }) & { why?: string };
}

export class Bench {
  readonly rounds: number;
  /** A built checkout of 5f385ca, the last merge without slices. */
  readonly base: string | undefined;
  private readonly scratch: string;

  constructor(rounds: number, scratch: string, base?: string) {
    this.base = base;
    this.rounds = rounds;
    this.scratch = scratch;
  }

  /** A new folder, which goes when the file's rows are done. */
  folder(): string {
    return mkdtempSync(join(this.scratch, 'run-'));
  }

  /** Runs each variant once a round, starting one further on each time, so that drift falls on all alike. */
  async interleave<Name extends string, Sample>(
    variants: Record<Name, () => Promise<Sample>>,
    rounds = this.rounds,
  ): Promise<Record<Name, Sample[]>> {
    const names = Object.keys(variants) as Name[];
    const samples = Object.fromEntries(names.map((name) => [name, [] as Sample[]])) as Record<Name, Sample[]>;
    for (let round = 0; round < rounds; round++) {
      for (let step = 0; step < names.length; step++) {
        const name = names[(round + step) % names.length];
        samples[name].push(await variants[name]());
      }
    }
    return samples;
  }
}

/** Round by round, how much more `measure` gives for `samples` than for `bare`. */
export function added<Sample>(samples: Sample[], bare: Sample[], measure: (sample: Sample) => number): number[] {
  return samples.map((sample, round) => measure(sample) - measure(bare[round]));
}

/** Bundles a file of bench/programs/ as the product is bundled, for as long as `use` runs. */
export async function withProgram<Result>(
  name: string,
  use: (path: string) => Promise<Result>,
  plugins: Plugin[] = [],
): Promise<Result> {
  // A bundle finds the package one folder above itself.
  const outfile = installed(`dist/${name}.js`);
  const entryPoints = [installed(`bench/programs/${name}.ts`)];
  await build({ entryPoints, outfile, bundle: true, platform: 'node', format: 'esm', packages: 'external', plugins });
  return use(outfile).finally(() => rmSync(outfile));
}

/** Round by round, what `measure` gives for `samples` over what it gives for `others`. */
export function over<Sample>(samples: Sample[], others: Sample[], measure: (sample: Sample) => number): number[] {
  return samples.map((sample, round) => measure(sample) / measure(others[round]));
}

/** Of all the files under `folder`. */
export function bytesIn(folder: string): number {
  const entries = readdirSync(folder, { recursive: true, encoding: 'utf8' }).map((file) =>
    statSync(join(folder, file)),
  );
  return entries.reduce((sum, entry) => sum + (entry.isFile() ? entry.size : 0), 0);
}
