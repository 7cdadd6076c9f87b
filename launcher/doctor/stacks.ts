// Whether call stacks can be sampled here. The recorder itself is asked, by tracing native/doctor/busy.cc.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { readProcesses } from '../../aggregator/commands/processes.ts';
import { installed, type ProcessInfo, pythonGap, runningGap } from '../../aggregator/commands/vocabulary.ts';
import { findProgram } from '../programs.ts';
import type { Variables } from '../rocm/installation.ts';
import type { Finding } from './finding.ts';

const inPython = 'import ctypes, sys; ctypes.CDLL(sys.argv[1]).rocprof_hpc_busy()';

export async function describeSampling(variables: Variables): Promise<Finding> {
  const subject = 'Stacks';
  const info = await trace([installed('dist/rocprof-hpc-busy')], variables);
  if (typeof info === 'string') return { subject, text: `a small program could not be traced: ${info}`, failed: true };
  if (!info.sampling) return { subject, text: 'not sampled, as ROCPROF_HPC_STACK_RATE is 0' };
  return { subject, text: runningGap(info) ?? 'running and blocked threads are sampled' };
}

export async function describePython(variables: Variables): Promise<Finding> {
  const subject = 'Python';
  const python = findProgram('python3', variables) ?? findProgram('python', variables);
  if (!python) return { subject, text: 'none on PATH' };
  const command = [python, '-I', '-S', '-c', inPython, installed('dist/rocprof-hpc-busy.so')];
  const info = await trace(command, { ...variables, ROCPROF_HPC_STACK_RATE: undefined });
  if (typeof info === 'string') return { subject, text: `${python} could not be tried: ${info}` };
  if (!info.python) return { subject, text: `${python} is not recognised as CPython, so stacks lack its functions` };
  return {
    subject,
    text: `${pythonGap(info) ?? `${info.python.version}, whose functions are in the stacks`} (${python})`,
  };
}

/** What the trace says, or why there is none. */
async function trace([program, ...args]: string[], variables: Variables): Promise<ProcessInfo | string> {
  let folder: string;
  try {
    folder = mkdtempSync(join(tmpdir(), 'rocprof-hpc-doctor-'));
  } catch {
    return `cannot write in ${tmpdir()}; set TMPDIR`;
  }
  const env = {
    ...Object.fromEntries(Object.entries(variables).filter(([name]) => !/^ROCP(?!ROF_HPC_STACK_RATE$)/.test(name))),
    // By name, since the list splits at blanks.
    LD_PRELOAD: 'librocprof-hpc.so',
    LD_LIBRARY_PATH: [installed('dist'), variables.LD_LIBRARY_PATH].filter(Boolean).join(':'),
    ROCPROF_OUTPUT_PATH: folder,
  };
  try {
    const { stderr, shortMessage } = await execa(program, args, {
      env,
      extendEnv: false,
      reject: false,
      timeout: 60_000,
    });
    const [info] = await readProcesses(folder);
    return info ?? (stderr.split('\n').at(-1) || shortMessage || 'it left no trace');
  } finally {
    rmSync(folder, { recursive: true });
  }
}
