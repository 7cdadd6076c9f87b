import type { Command } from 'commander';
import { tell } from '../../aggregator/commands/vocabulary.ts';
import { type GatherOptions, gather } from '../../slurm/gather.ts';
import { repeatable } from '../options/arguments.ts';

export default (command: Command): Command =>
  command
    .description('Fetch the staged traces that a crash left on the nodes.')
    .argument('[path]', "the job's output folder, whose snapshots name the nodes and the staging folder")
    .option('--stage-dir <dir>', 'the staging folder, as given at launch')
    .option('-w, --nodelist <nodes>', "the nodes to visit (default: the snapshots' and this allocation's)")
    .option('--local', 'visit only this machine, without Slurm')
    .option('--srun <option>', 'one more option for srun, such as --srun=--account=abc', repeatable, [])
    .action(async (path: string | undefined, options: GatherOptions) => {
      const { bundles, problems } = await gather({ ...options, path });
      for (const line of bundles) console.log(line);
      for (const problem of problems) tell(problem);
      if (problems.length > 0) process.exitCode = 1;
      else if (bundles.length === 0) tell('nothing was left to gather');
    });
