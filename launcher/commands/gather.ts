import type { Command } from 'commander';
import { tell } from '../../aggregator/commands/vocabulary.ts';
import { type GatherOptions, gather } from '../../slurm/gather.ts';
import { repeatable } from '../options/arguments.ts';

export default (command: Command): Command =>
  command
    .description('Fetch the staged traces that a crash left on the nodes.')
    .argument('[path]', "the job's output folder, whose snapshots name the nodes and the staging folder")
    .option('--stage-dir <dir>', 'the staging folder, as given at launch')
    .option('-w, --nodelist <nodes>', "the nodes to visit (default: this allocation's, else the snapshots')")
    .option('--local', 'visit only this machine, without Slurm')
    .option('--srun <option>', 'one more option for srun, such as --srun=--account=abc', repeatable, [])
    .action(async (path: string | undefined, options: GatherOptions) => {
      const delivered = await gather({ ...options, path });
      for (const line of delivered) console.log(line);
      if (delivered.length === 0) tell('nothing was left to gather');
    });
