// A short seeded run. For a long one, set FUZZ_SECONDS.
import { execFileSync } from 'node:child_process';
import { copyFileSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { installed } from '../../aggregator/base/installation.ts';
import { withTrace } from '../../aggregator/store/trace-file.ts';
import { reportOf } from '../report/jobs.ts';
import { onPath } from '../setup/mpis.ts';
import { mustRun, run } from '../support/cli.ts';
import { ms, simulate } from '../support/jobs.ts';
import { scratchFolder, tracesIn } from '../support/traces.ts';
import { nonsenseJobs } from './nonsense.ts';

const seconds = Number(process.env.FUZZ_SECONDS ?? 0);
const realTraces = ['test/fixtures/format-1/capped.rhpc.zst', 'test/rccl/fixtures/graph-2/rank-0.rhpc.zst'].map(
  (path) => installed(path),
);

function seedCorpus(corpus) {
  const [path] = tracesIn(
    simulate(2, function* (rank, mpi) {
      for (let step = 0; step < 3; step++) {
        mpi.kernel('force', step * ms);
        mpi.send(1 - rank);
        yield mpi.receive(1 - rank);
      }
    }),
  );
  mkdirSync(corpus);
  copyFileSync(path, join(corpus, 'trace'));
  for (const [index, seed] of [path, ...realTraces].entries()) {
    const trace = readFileSync(seed);
    for (const { offset, bytes } of withTrace({ path: seed, offset: 0, bytes: trace.length }, ({ frames }) => frames)) {
      const body = execFileSync('zstd', ['-dc'], { input: trace.subarray(offset, offset + bytes) });
      writeFileSync(join(corpus, `body-${index}-${offset}`), body);
    }
  }
}

test.skipIf(!onPath('clang++'))(
  'the decoder survives libFuzzer under the sanitizers (needs clang)',
  { timeout: (180 + seconds) * 1000 },
  async () => {
    const folder = scratchFolder();
    const [fuzzer, corpus] = [join(folder, 'fuzzer'), join(folder, 'corpus')];
    seedCorpus(corpus);
    const flags = ['-std=c++17', '-O1', '-fsanitize=fuzzer,address,undefined', '-fno-sanitize-recover=all'];
    const includes = ['native', 'dist/generated', 'dist/zstd/lib'].map((path) => `-I${path}`);
    const sources = ['test/format/fuzz-decoder.cc', 'native/format/decoder.cc', 'native/format/envelope.cc'];
    await mustRun(['clang++', ...flags, ...includes, ...sources, 'dist/objects/libzstd.a', '-o', fuzzer], {
      cwd: installed(),
    });
    const length = seconds ? `-max_total_time=${seconds}` : '-runs=10000';
    const { exitCode, stderr } = await run([fuzzer, '-seed=1', length, '-max_len=8192', '-rss_limit_mb=1024', corpus], {
      cwd: folder,
      timeout: 0,
    });
    expect(exitCode, stderr.slice(-3000)).toBe(0);
    if (seconds) console.log(stderr.match(/^#\d+\s+DONE .*/m)[0]);
  },
);

test('the merge and the report survive rows that make no sense', async () => {
  for (const job of nonsenseJobs(seconds ? 2000 : 30)) expect((await reportOf(job)).summary.ranks).toHaveLength(3);
}, 900_000);
