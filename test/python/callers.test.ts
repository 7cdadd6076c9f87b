import { expect, test } from 'vitest';
import { mustRun, rocprofHpc } from '../support/cli.ts';
import { compile, mpiNamed, mpirun } from '../support/mpi.ts';
import { readTrace, scratchFolder, tracesIn } from '../support/traces.ts';
import { debians, pythons } from './pythons.ts';
import { extension, framesIn, isPython, lineOf, programOf, recorded } from './support.ts';

/** The Python frames of each all-reduce, in the order of the calls. */
function pythonPaths({ trace, ofSite }) {
  const calls = trace.call.filter(({ name }) => name === 'ncclAllReduce').sort((a, b) => a.start - b.start);
  return calls.map(({ site }) => ofSite(site).filter(isPython));
}

test.for(pythons)('each call has the frames that $name itself gives', async (python, { skip }) => {
  skip(python.isMissing, 'needs that Python');
  const result = await recorded([python.program, programOf('callers.py')], { env: { ROCPROF_HPC_STACK_RATE: '0' } });
  const expected = JSON.parse(result.stdout);
  expect(expected.length).toBeGreaterThan(200);
  expect(pythonPaths(result)).toEqual(expected);
});

test.for(pythons)('$name is unharmed by torn frames, forks, sub-interpreters and its end', async (python, { skip }) => {
  skip(python.isMissing, 'needs that Python');
  const command = [python.program, programOf('restless.py'), process.env.FUZZ_SECONDS ?? '0.4'];
  const { trace, stdout, ofStack } = await recorded(command, { env: { ROCPROF_HPC_STACK_RATE: '1000' } });
  expect(stdout).toBe('done');
  const frames = [...new Set(trace.stackSample.map(({ stack }) => stack))].flatMap(ofStack).filter(isPython);
  expect(frames.some((frame) => frame.endsWith(' repeat'))).toBe(true);
  expect(frames.filter((frame) => !/^(.*\.py|<.*>):\d+ [\w<>.]+$/.test(frame))).toEqual([]);
});

test('a Python that the app loads, starts twice and unloads', async ({ skip }) => {
  skip(debians.isMissing, "needs Debian's Python");
  const { stdout: library } = await mustRun([
    debians.program,
    '-c',
    'import sysconfig as s; print(s.get_config_var("INSTSONAME"))',
  ]);
  const embedder = await compile(null, programOf('embedder.c'), [await extension(), '-ldl']);
  const code = 'import ctypes\nctypes.CDLL(None).reduce(2)';
  const result = await recorded([embedder, library, code], { env: { PYTHONHOME: debians.folder } });
  const inPython = ['<string>:2 <module>'];
  expect(pythonPaths(result)).toEqual([[], inPython, [], inPython, [], []]);
});

test("mpi4py's calls have their Python lines", async ({ skip }) => {
  const mpi = mpiNamed('openmpi4');
  skip(!mpi || debians.isMissing, "needs Debian's Open MPI and mpi4py");
  const cwd = scratchFolder();
  const { exitCode, stderr } = await mpirun(mpi, 2, [rocprofHpc, debians.program, programOf('exchange.py')], { cwd });
  expect(exitCode, stderr).toBe(0);
  const at = (word, name = '<module>') => `${lineOf('exchange.py', word)} ${name}`;
  const inAverage = at('allreduce', 'average');
  const sites = tracesIn(cwd).map((path) => {
    const calls = readTrace(path).call.filter(({ name }) => /^MPI_(Allreduce|Barrier)$/.test(name));
    const { ofSite } = framesIn(path);
    const step = [[inAverage, at('first')], [at('barrier')], [inAverage, at('second')]];
    expect(calls.map(({ site }) => ofSite(site).filter(isPython))).toEqual([...step, ...step, ...step]);
    return calls.map(({ site }) => site);
  });
  expect(sites).toHaveLength(2);
  expect(sites[1]).toEqual(sites[0]);
});
