import { existsSync } from 'node:fs';
import { type Command, Option } from 'commander';
import { UsageError } from '../../aggregator/commands/vocabulary.ts';
import { positiveInteger } from '../options/arguments.ts';

interface Flags {
  json?: boolean;
  stacks?: boolean;
  run?: string;
  follow?: boolean;
  exitOnHang?: number;
  endOnHang?: number;
  pid?: number;
}

const examples = `
Examples:
  rocprof-hpc status rocprof-hpc-4242
  rocprof-hpc status rocprof-hpc-4242 --stacks
  rocprof-hpc status rocprof-hpc-4242 --follow --exit-on-hang=600`;

export default (command: Command): Command =>
  command
    .description('Show where every rank of a running job is, and whom it awaits.')
    .argument('<path...>', 'the folder that the job writes its traces to')
    .option('--json', 'print summary.json so far')
    .option('--stacks', "show all ranks' stacks as one tree; where the traces have none, ask py-spy, eu-stack or gdb")
    .addOption(
      new Option('--follow', 'keep watching, and print a line when a finding begins or ends').conflicts([
        'json',
        'stacks',
      ]),
    )
    .addOption(
      new Option('--exit-on-hang <seconds>', 'follow, and exit with 4 once a hang has lasted that long')
        .argParser(positiveInteger)
        .implies({ follow: true }),
    )
    .addOption(
      new Option(
        '--end-on-hang <seconds>',
        "follow, and have Slurm end the job's step once a hang has lasted that long",
      )
        .argParser(positiveInteger)
        .implies({ follow: true })
        .conflicts('exitOnHang'),
    )
    .addOption(
      new Option('--pid <pid>', "in a job's script: follow every run that starts, until this process ends")
        .argParser(positiveInteger)
        .implies({ follow: true }),
    )
    .option('--run <name>', 'the run to show, if the folder holds several')
    .addHelpText('after', examples)
    .action(run);

async function run(paths: string[], flags: Flags): Promise<void> {
  if (flags.follow) return keepWatching(paths, flags);
  const { status } = await import('../../aggregator/commands/status.ts');
  const takeStack = flags.stacks ? (await import('../stacks/take-stack.ts')).takeStack : undefined;
  await status(paths, { run: flags.run, json: flags.json, takeStack });
}

async function keepWatching(paths: string[], { run, exitOnHang, endOnHang, pid }: Flags): Promise<void> {
  if (pid !== undefined) endWith(pid);
  const { follow } = await import('../../aggregator/commands/follow.ts');
  const { askingWhetherJobGoesOn, endHungStep } = await import('../../slurm/hung-job.ts');
  const ownJob = pid === undefined ? undefined : process.env.SLURM_JOB_ID;
  process.exitCode = await follow(() => paths, {
    run,
    inJob: pid !== undefined,
    mostHung: endOnHang ?? exitOnHang,
    endHung: endOnHang === undefined ? undefined : (ranks, print) => endHungStep(ranks, print, ownJob),
    goesOn: askingWhetherJobGoesOn(),
  });
}

function endWith(pid: number): void {
  const isThere = (): boolean => existsSync(`/proc/${pid}`);
  if (!isThere()) throw new UsageError(`--pid: there is no process ${pid} on this node; in a script, give $$`);
  setInterval(() => isThere() || process.exit(), 250).unref();
  // Node makes a pipe non-blocking, and the job's other programs write to the same one.
  for (const stream of [process.stdout, process.stderr])
    (stream as { _handle?: { setBlocking?(on: boolean): void } })._handle?.setBlocking?.(true);
}
