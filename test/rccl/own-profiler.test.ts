// The app's own CUPTI profiler beside ours, on the stand-in. gpu/own-profiler.sh does the same with real ones.
import { copyFileSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, test } from 'vitest';
import { installed } from '../../aggregator/base/installation.ts';
import { programOnCupti } from '../stand-ins/cupti/index.ts';
import { cli, run } from '../support/cli.ts';
import { readTrace, scratchFolder, tracesIn } from '../support/traces.ts';

const backEnd = installed('dist/librocprof-hpc-cupti.so');

describe.skipIf(!existsSync(backEnd)).concurrent("the app's own profiler (needs a CUDA toolkit)", () => {
  let program = '';
  const env = { OTHER_CUPTI: join(scratchFolder(), 'libcupti.so') };
  beforeAll(async () => {
    const built = await programOnCupti(backEnd, 'profiled.cc');
    program = built.program;
    Object.assign(env, { LD_LIBRARY_PATH: built.variables.LD_LIBRARY_PATH });
    copyFileSync(built.library, env.OTHER_CUPTI);
  }, 120_000);

  /** The profiler must print what it does alone. */
  async function beside(steps, expect) {
    const [command, folder] = [[program, ...steps.split(' ')], scratchFolder()];
    const ours = await cli(command, { env: { ...env, ROCPROF_OUTPUT_PATH: folder } });
    expect([ours.stdout, ours.exitCode], ours.stderr).toEqual([(await run(command, { env })).stdout, 0]);
    const { kernel, call, info } = readTrace(tracesIn(folder)[0]);
    return { ...ours, info, calls: call.length, kernels: kernel.map(({ name }) => name).join(' ') };
  }

  test.for([
    ['keeps its subscription, as PyTorch does', 'init a subscribe register on b copy off collect'],
    ['tears CUPTI down, as JAX does', 'init a subscribe register on b copy off collect unsubscribe finalize register'],
    ['collects its records long after', 'init a register on b off linger collect'],
  ])('gets its kernels and we get the others, when it %s', async ([, start], { expect }) => {
    const { stdout, stderr, kernels, info } = await beside(`${start} await-return c on d off collect`, expect);
    expect([stdout, kernels]).toEqual(['kernel b\nkernel d', 'a c']);
    expect(stderr.match(/not recorded while the app's own profiler runs/g)).toHaveLength(1);
    expect(info.gpu_gap_ns).toBeGreaterThan(0);
  });

  test('may start before the driver', async ({ expect }) => {
    const { stdout, kernels, info } = await beside('subscribe register on init a off collect await-return b', expect);
    expect([stdout, kernels, info.gpu_stopped]).toEqual(['kernel a', 'b', null]);
  });

  test('hears only the calls that it asked for, and takes none of ours away', async ({ expect }) => {
    const steps = 'init subscribe subscribe a hear-copies copy b hear-nothing copy unsubscribe copy c';
    const { stdout, kernels, calls, info } = await beside(steps, expect);
    expect(stdout.split('\n')).toEqual(['CUPTI answered 39', 'the profiler heard call 2', 'the profiler heard call 2']);
    expect([kernels, calls, info.unseen]).toEqual(['a b c', 3, undefined]);
  });

  test('or none: NCCL kernels without any NCCL call give one notice', async ({ expect }) => {
    const { stderr, info } = await beside('init saxpy ncclDevKernel_AllReduce ncclDevKernel_Broadcast', expect);
    expect(stderr.match(/NCCL is linked statically/g)).toHaveLength(1);
    expect(info.unseen).toMatchObject([{ what: 'rccl' }]);
  });

  test("is led to the copy of CUPTI that has the driver, if it opens another as Triton's does", async ({ expect }) => {
    const steps = 'init a register on-by-other-copy b off collect'.split(' ');
    const { stdout } = await cli([program, ...steps], { env: { ...env, ROCPROF_OUTPUT_PATH: scratchFolder() } });
    expect(stdout).toBe('kernel b');
  });
});
