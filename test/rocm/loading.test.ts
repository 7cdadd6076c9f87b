// Which ROCm the app and our back end run on, and the app's own tools beside us.
import { copyFileSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { packagedRocm, profilerLibrary, stepsProgram } from '../stand-ins/rocm/index.ts';
import { profile, rocmWith } from '../stand-ins/rocprofiler/rocm.ts';
import { cli, run, summaryOf } from '../support/cli.ts';
import { readTrace, scratchFolder, tracesIn } from '../support/traces.ts';

const python = await stepsProgram();
const wheel = packagedRocm('1.0.0');
const site = { ROCM_PATH: rocmWith('0.6.0') };

async function recorded(command, env = {}, options = []) {
  const folder = scratchFolder();
  const result = await cli([...options, ...command], { env: { ROCM_PATH: '', ROCPROF_OUTPUT_PATH: folder, ...env } });
  const [{ info }] = tracesIn(folder).map(readTrace);
  const notices = result.stderr.split('\n').filter((line) => !line.includes('to merge the traces'));
  return { ...result, folder, notices, sdk: info.gpu_runtime?.version };
}

/** The command must print and end as it does alone. */
async function asAlone(command, env = {}, options = []) {
  const [alone, ours] = await Promise.all([run(command, { env }), recorded(command, env, options)]);
  expect([ours.stdout, ours.exitCode], ours.stderr).toEqual([alone.stdout, 0]);
  return ours;
}

describe.each([
  ['with no option', []],
  ['with an option', ['--stats', '--']],
])('%s', (_, options) => {
  test("the app keeps the HIP of its RUNPATH, and is recorded by that ROCm's SDK", async () => {
    const other = packagedRocm('0.6.0');
    for (const name of ['.so', '.so.0.6.0']) symlinkSync(other.sdk, join(other.lib, `librocprofiler-sdk${name}`));
    const link = ['-Wl,--no-as-needed,--enable-new-dtags', `-Wl,-rpath,${wheel.lib}`, wheel.hip];
    const { stdout, sdk } = await asAlone([await stepsProgram(link), 'start'], { ROCM_PATH: other.root }, options);
    expect([stdout, sdk]).toEqual([`HIP is ${wheel.hip}`, '1.0.0']);
  });

  test('a child without our install or an SDK, as in a container, inherits nothing that ends it', async () => {
    const inside = `env -u LD_PRELOAD ${python} ${packagedRocm(null).hip} start`;
    const steps = [wheel.hip, 'start', `!${inside}`, '!env | grep -E "^(ROCP_|ROCPROFILER_|HSA_|LD_LIBRARY)"'];
    const { stdout, sdk } = await asAlone([python, ...steps], site, options);
    expect([stdout, sdk]).toEqual([expect.stringContaining('the child gave 0'), '1.0.0']);
  });
});

test.each([
  ['no ROCm', {}],
  ['another release', site],
  ['a release that only rocprofv3 records', { ROCM_PATH: rocmWith('0.7.0') }],
  ['another release named by --rocm-root', { ROCPROF_HPC_ROCM_ROOT: rocmWith('0.6.0') }],
])("pip's ROCm is recorded by its own SDK where the site has %s", async (_, env) => {
  expect(await asAlone([python, wheel.hip, 'start'], env)).toMatchObject({ sdk: '1.0.0', notices: [] });
});

test("the launcher finds pip's ROCm through its scripts on PATH", async () => {
  const prefix = scratchFolder();
  packagedRocm('1.0.0', join(prefix, 'lib/python3.12/site-packages/_rocm_sdk_core'));
  mkdirSync(join(prefix, 'bin'));
  writeFileSync(join(prefix, 'bin/rocprofv3'), '', { mode: 0o755 });
  const { stdout } = await cli(['-L'], { env: { ROCM_PATH: '', PATH: `${prefix}/bin:${process.env.PATH}` } });
  expect(stdout).toContain('gfx942 (Stand-in)');
});

test('an SDK that is installed by itself is taken when --rocm-root names it', async () => {
  const lone = packagedRocm('0.6.0');
  rmSync(join(lone.lib, 'librocprofiler-register.so.0'));
  const { sdk } = await asAlone([python, packagedRocm(null).hip, 'start'], {}, ['--rocm-root', lone.root, '--']);
  expect(sdk).toBe('0.6.0');
});

describe('GPU work that cannot be recorded gives one notice, and the app runs on', () => {
  const broken = packagedRocm(null);
  writeFileSync(broken.sdk, 'not a library');

  test.each([
    ["the app's ROCm has no SDK, and the site's is not lent to it", packagedRocm(null), site, 'has no rocprofiler-sdk'],
    ['its SDK cannot be loaded', broken, site, 'cannot be loaded'],
    ['an older rocprof has the queues', wheel, { HSA_TOOLS_LIB: 'librocprofiler64.so.1' }, 'librocprofiler64'],
    ['a tool is to attach', wheel, { ROCP_TOOL_ATTACH: '1' }, 'ROCP_TOOL_ATTACH'],
  ])('%s', async (_, rocm, env, reason) => {
    const { notices, sdk } = await asAlone([python, rocm.hip, 'start'], env);
    expect([notices, sdk]).toEqual([[expect.stringContaining(reason)], undefined]);
  });

  test('the report has the note, and tells of an RCCL inside the program too', async () => {
    const program = await stepsProgram(['-DLINKED_IN="ncclDevKernel_Generic"']);
    const { folder } = await asAlone([program, packagedRocm(null).hip, 'start']);
    const { notes, verdict } = await summaryOf(folder);
    expect(notes.slice(0, 2)).toEqual([
      expect.stringMatching(/^On rank 0, GPU work is not recorded: .* has no rocprofiler-sdk/),
      expect.stringContaining('RCCL or NCCL is linked statically'),
    ]);
    expect(verdict).toMatch(/^There is no verdict on time/);
  });

  test.each([
    [true, [expect.stringContaining('built without rocprofiler-register')]],
    [false, []],
  ])('a runtime that never registers, and has opened the driver: %s', async (opened, expected) => {
    const sysfs = scratchFolder();
    const hsa = join(sysfs, 'libhsa-runtime64.so.1');
    copyFileSync(await profilerLibrary(), hsa);
    const steps = opened ? [hsa, `!mkdir -p ${sysfs}/class/kfd/kfd/proc/$PPID/queues`] : [hsa];
    expect((await recorded([python, ...steps], { ROCPROF_HPC_SYSFS: sysfs })).notices).toEqual(expected);
  });

  test('a program that loads HIP and never starts it gets none', async () => {
    expect((await asAlone([python, packagedRocm(null).hip])).notices).toEqual([]);
  });
});

describe("the app's own profiler", async () => {
  const named = await profilerLibrary(['-DFOUND_BY_NAME']);
  const forcing = await profilerLibrary();
  const beside = { LD_LIBRARY_PATH: wheel.lib };

  test("is found when it is loaded after HIP, as PyTorch's is with pip's ROCm", async () => {
    const torch = join(wheel.lib, 'libtorch.so');
    copyFileSync(
      await profilerLibrary(['-DFOUND_BY_NAME', `-L${wheel.lib}`, '-lamdhip64', '-l:librocprofiler-sdk.so.1']),
      torch,
    );
    const steps = [python, `+${wheel.hip}`, `+${wheel.sdk}`, torch, 'start'];
    for (const options of [[], ['--hip-trace', '--']]) {
      expect(await recorded(steps, site, options)).toMatchObject({
        stdout: expect.stringContaining('the profiler is tool'),
        sdk: '1.0.0',
      });
    }
  });

  test.each([
    ['starts the SDK itself', [wheel.hip, forcing, 'force', 'start'], beside],
    ['is linked', [`+${wheel.sdk}`, `+${named}`, wheel.hip, 'start'], {}],
    ['is named by the user', [`+${wheel.sdk}`, wheel.hip, 'start'], { ROCP_TOOL_LIBRARIES: named }],
  ])('stays the first tool when it %s', async (_, steps, env) => {
    const { stdout, sdk } = await asAlone([python, ...steps], env);
    expect([stdout, sdk]).toEqual([expect.stringContaining('the profiler is tool 0'), '1.0.0']);
  });

  test('is told of when the SDK refuses it for coming after the runtime', async () => {
    const { stderr } = await recorded([python, wheel.hip, forcing, 'start', 'force'], beside);
    expect(stderr).toContain("refused the app's own profiler");
  });

  test('is loaded by HSA, as the debug agent is, and cannot turn off the timing of our copies', async () => {
    const { stdout, sdk } = await recorded([python, wheel.hip, 'start', 'copy'], { ...site, HSA_TOOLS_LIB: forcing });
    expect([stdout.split('\n').slice(1), sdk]).toEqual([['the HSA tool is loaded', 'the copy is timed'], '1.0.0']);
  });
});

describe('under a device cgroup that hides GPU 0', () => {
  const hidden = { STAND_IN_HIDDEN_NODE: '2' };

  test.each([
    [1, true],
    [0, false],
  ])('GPU 1 keeps its number: :device=%i counts on it: %s', async (device, counts) => {
    const { trace, exitCode } = await profile(
      '1.0.0',
      ['--pmc', `SQ_INSTS:device=${device}`],
      'second-gpu saxpy sync',
      hidden,
    );
    expect([exitCode, trace.counter.length > 0]).toEqual([0, counts]);
  });

  test('-L gives that number', async () => {
    expect((await cli(['-L'], { env: { ...site, ...hidden } })).stdout).toContain('(Stand-in), device 1:');
  });

  test("a rank is not refused for a device that is another rank's", async () => {
    const sysfs = scratchFolder();
    for (const node of [0, 1]) mkdirSync(join(sysfs, `class/kfd/kfd/topology/nodes/${node}`), { recursive: true });
    const env = { STAND_IN_HIDDEN_NODE: '3', ROCPROF_HPC_SYSFS: sysfs };
    expect((await profile('1.0.0', ['--pmc', 'SQ_INSTS:device=1'], 'saxpy sync', env)).exitCode).toBe(0);
  });
});
