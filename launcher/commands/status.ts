import type { Command } from 'commander';

interface Flags {
  json?: boolean;
  stacks?: boolean;
  run?: string;
}

const examples = `
Examples:
  rocprof-hpc status rocprof-hpc-4242
  rocprof-hpc status rocprof-hpc-4242 --stacks`;

export default (command: Command): Command =>
  command
    .description('Show where every rank of a running job is, and whom it awaits.')
    .argument('<path...>', 'the folder that the job writes its traces to')
    .option('--json', 'print summary.json so far')
    .option('--stacks', "show all ranks' stacks as one tree; where the traces have none, ask py-spy, eu-stack or gdb")
    .option('--run <name>', 'the run to show, if the folder holds several')
    .addHelpText('after', examples)
    .action(run);

async function run(paths: string[], { stacks, ...options }: Flags): Promise<void> {
  const { status } = await import('../../aggregator/commands/status.ts');
  const takeStack = stacks ? (await import('../stacks/take-stack.ts')).takeStack : undefined;
  await status(paths, { ...options, takeStack });
}
