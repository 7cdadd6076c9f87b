import type { Command } from 'commander';
import { UsageError } from '../../aggregator/commands/vocabulary.ts';
import { standBy, standDown } from '../../slurm/stand-by.ts';

export default (command: Command): Command =>
  command
    .description('In a batch script: submit a job that writes the report once this one has ended.')
    .argument('[path]', "the job's output folder")
    .option('-p, --partition <name>', "the partition to merge in (default: this job's)")
    .option('--cancel', 'cancel that job, as the report is written')
    .action((path: string | undefined, { partition, cancel }: { partition?: string; cancel?: boolean }) => {
      if (cancel) return standDown();
      if (!path) throw new UsageError("name the job's output folder");
      return standBy(path, partition);
    });
