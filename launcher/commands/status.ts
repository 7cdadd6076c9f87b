import { type Command, Option } from 'commander';
import { positiveInteger } from '../options/arguments.ts';

interface Flags {
  json?: boolean;
  stacks?: boolean;
  run?: string;
  follow?: boolean;
  exitOnHang?: number;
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
    .option('--run <name>', 'the run to show, if the folder holds several')
    .addHelpText('after', examples)
    .action(run);

async function run(paths: string[], { stacks, follow, exitOnHang, ...options }: Flags): Promise<void> {
  if (follow) {
    const watch = await import('../../aggregator/commands/follow.ts');
    process.exitCode = await watch.follow(paths, { run: options.run, exitOnHang });
    return;
  }
  const { status } = await import('../../aggregator/commands/status.ts');
  const takeStack = stacks ? (await import('../stacks/take-stack.ts')).takeStack : undefined;
  await status(paths, { ...options, takeStack });
}
