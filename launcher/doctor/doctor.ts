// `rocprof-hpc doctor`: looks at the machine, and with --run tries it out.
import { release, UsageError } from '../../aggregator/commands/vocabulary.ts';
import { findRocm, type Variables } from '../rocm/installation.ts';
import { checkDeclarations } from './declarations.ts';
import type { Finding } from './finding.ts';
import { describeGpus } from './gpus.ts';
import { describeClock, describeMpi, describeSlurm } from './machine.ts';
import { describePython, describeSampling } from './stacks.ts';
import { runTrials } from './trials.ts';

export interface DoctorOptions {
  run?: boolean;
  launcher?: string;
  rocmRoot?: string;
}

/** Prints each finding as it comes. False if any is a failure. */
export async function doctor(options: DoctorOptions, environment: Variables): Promise<boolean> {
  if (options.launcher && !options.run) throw new UsageError('--launcher is for --run; give both');
  const variables = options.rocmRoot ? { ...environment, ROCPROF_HPC_ROCM_ROOT: options.rocmRoot } : environment;
  const rocm = findRocm(variables);
  let healthy = true;
  const print = ({ subject, text, failed }: Finding): void => {
    console.log(`${subject.padEnd(14)}${failed ? 'FAILED: ' : ''}${text}`);
    healthy &&= !failed;
  };

  print({ subject: 'rocprof-hpc', text: `${release()}, on Node.js ${process.versions.node}` });
  print(await describeMpi(variables));
  print(await describeSlurm(variables));
  print(describeClock(variables));
  print(await describeSampling(variables));
  print(await describePython(variables));
  const gpus = await describeGpus(rocm, variables);
  gpus.findings.forEach(print);
  if (rocm?.sdk) print(await checkDeclarations(rocm.root, rocm.sdk, variables));
  print({ subject: 'Recorded', text: gpus.recorded });
  if (options.run) await runTrials({ variables, rocm, hasGpu: gpus.usable, launcher: options.launcher }, print);
  return healthy;
}
