// Builds the programs of programs/ with the site's compilers, traces them and checks what is known of them.
import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { ExecaError, execa, parseCommandString } from 'execa';
import type { Summary } from '../../aggregator/commands/vocabulary.ts';
import { InputError, installed } from '../../aggregator/commands/vocabulary.ts';
import { findProgram } from '../programs.ts';
import type { Rocm, Variables } from '../rocm/installation.ts';
import type { Finding } from './finding.ts';
import { mpiCompiler, mpiLauncher } from './machine.ts';

export interface Site {
  variables: Variables;
  rocm: Rocm | null;
  hasGpu: boolean;
  launcher?: string;
}

interface Trial {
  source: string;
  compiler: string;
  launcher: string[];
  /** What, the value found, and the right one. */
  answers: (summary: Summary) => [string, unknown, unknown][];
}

export async function runTrials(site: Site, print: (finding: Finding) => void): Promise<void> {
  for (const [subject, trial] of Object.entries({ 'MPI run': mpiTrial(site), 'HIP run': hipTrial(site) })) {
    print({
      subject,
      ...(typeof trial === 'string' ? { text: `skipped: ${trial}` } : await attempt(trial, site.variables)),
    });
  }
}

function mpiTrial({ variables, launcher: chosen }: Site): Trial | string {
  const compiler = mpiCompiler(variables);
  const usual = mpiLauncher(variables) ?? (variables.SLURM_JOB_ID && findProgram('srun', variables));
  if (!compiler) return 'no mpicc on PATH (set MPICC)';
  if (!chosen && !usual) return 'no mpirun, and not in a Slurm job (give --launcher)';
  return {
    source: 'late-rank.c',
    compiler,
    launcher: chosen ? parseCommandString(chosen) : [usual as string, '-n', '2'],
    answers: (summary) => [
      ['complete ranks', summary.ranks.filter(({ complete }) => complete).length, 2],
      ['MPI_Allreduce calls', countOf(summary, 'MPI_Allreduce'), 20],
      ['matched messages', summary.messages.matched, 5],
      ['bytes in them', summary.messages.bytes, 5120],
      [
        'the late rank',
        summary.ranks.toSorted((a, b) => (b.caused_wait_ns ?? 0) - (a.caused_wait_ns ?? 0))[0]?.rank,
        1,
      ],
    ],
  };
}

function hipTrial({ variables, rocm, hasGpu }: Site): Trial | string {
  if (!rocm?.sdk) return 'no ROCm with rocprofiler-sdk';
  if (!hasGpu) return 'no AMD GPU on this node';
  const compiler = [join(rocm.root, 'bin/hipcc'), findProgram('hipcc', variables)].find(
    (path) => path && existsSync(path),
  );
  if (!compiler) return 'no hipcc';
  return {
    source: 'five-kernels.cc',
    compiler,
    launcher: [],
    answers: (summary) => {
      const [{ kernel_ns, wall_ns }] = summary.ranks;
      return [
        ['kernels', countOf(summary, 'known_kernel()'), 5],
        ['hipMemcpy calls', countOf(summary, 'hipMemcpy'), 2],
        ['kernel time within the run', (kernel_ns ?? 0) > 0 && (kernel_ns ?? 0) < (wall_ns ?? 0), true],
      ];
    },
  };
}

function countOf({ calls }: Summary, wanted: string): number {
  return calls.find(({ name }) => name === wanted)?.count ?? 0;
}

async function attempt(trial: Trial, variables: Variables): Promise<Omit<Finding, 'subject'>> {
  const folder = makeFolder();
  const kept = `its files are in ${folder}`;
  try {
    const answers = trial.answers(await traceAndMerge(trial, folder, variables));
    const wrong = answers.filter(([, found, right]) => found !== right);
    if (wrong.length > 0) {
      const text = wrong.map(([what, found, right]) => `${what}: ${found}, not ${right}`).join('; ');
      return { text: `${text}; ${kept}`, failed: true };
    }
    rmSync(folder, { recursive: true });
    return {
      text: `right: ${answers.map(([what, found]) => (found === true ? what : `${what} ${found}`)).join(', ')}`,
    };
  } catch (error) {
    if (!(error instanceof ExecaError)) throw error;
    const said = String(error.stderr ?? '')
      .split('\n')
      .filter((line) => /\w/.test(line));
    return {
      text: [`${error.shortMessage.split('\n')[0]}; ${kept}`, ...said.slice(0, 8)].join('\n    '),
      failed: true,
    };
  }
}

/** In the working folder, which compute nodes share where /tmp is their own. */
function makeFolder(): string {
  try {
    return resolve(mkdtempSync('rocprof-hpc-doctor-'));
  } catch {
    throw new InputError(
      `doctor --run cannot write in ${process.cwd()}; run it in a folder that the compute nodes share`,
    );
  }
}

async function traceAndMerge(trial: Trial, folder: string, variables: Variables): Promise<Summary> {
  // The answers hold for the default options, and two ranks must start even where there is one core.
  const isOption = (name: string): boolean => /^ROCPROF_(?!HPC_(ROCM_ROOT|NODE|SYSFS)$)/.test(name);
  const env = {
    ...Object.fromEntries(Object.entries(variables).filter(([name]) => !isOption(name))),
    ROCPROF_HPC_DEFAULTS: '',
    OMPI_MCA_rmaps_base_oversubscribe: '1',
    PRTE_MCA_rmaps_default_mapping_policy: ':oversubscribe',
  };
  const run = ([program, ...args]: string[]) =>
    execa(program, args, { cwd: folder, env, extendEnv: false, stdin: 'ignore', timeout: 600_000 });
  const [ours, program] = [installed('bin/rocprof-hpc'), join(folder, 'program')];
  await run([
    ...parseCommandString(trial.compiler),
    installed('launcher/doctor/programs', trial.source),
    '-o',
    program,
  ]);
  await run([...trial.launcher, ours, '-d', 'traces', '--', program]);
  return JSON.parse((await run([ours, 'report', 'traces', '--json'])).stdout);
}
