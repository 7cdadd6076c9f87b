import type { Command } from 'commander';
import { fillTemplate, listTemplates, type TemplateOptions } from '../../slurm/template.ts';
import { positiveInteger, repeatable } from '../options/arguments.ts';

export default (command: Command): Command =>
  command
    .description('Print an sbatch script that profiles a job and writes its report.')
    .usage('NAME [options] [-- ./app ...]')
    .argument('<name>', 'one of the templates below')
    .argument('[command...]', 'the app and its arguments')
    .option('-A, --account <name>', 'the account to charge')
    .option('-p, --partition <name>', 'the partition to run in')
    .option('-N, --nodes <count>', 'nodes', positiveInteger, 1)
    .option('-t, --time <limit>', 'the time limit, as sbatch takes it', '00:30:00')
    .option('-J, --job-name <name>', "the job's name (default: the app's)")
    .option('--tasks-per-node <count>', 'mpi, array, merge: ranks on each node', positiveInteger, 1)
    .option('--gpus-per-node <count>', 'gpu, pytorch, torchrun, counters: GPUs on each node', positiveInteger, 8)
    .option('--array <tasks>', 'array: its tasks', '0-3')
    .option('--pmc <counter...>', 'counters: the counters to collect', ['SQ_WAVES', 'GRBM_GUI_ACTIVE'])
    .option('--stage-dir <dir>', 'stage the traces in this node-local folder')
    .option(
      '--end-on-hang <seconds>',
      'end the app once it has hung for so long, and write its report',
      positiveInteger,
    )
    .option('--merge-partition <name>', 'leave the merge to a dependent job in this partition')
    .option('--after <job>', 'merge: the job to wait for')
    .option('--traces <path>', "merge: the traces (default: that job's folder)")
    .option('--sbatch <option>', 'one more #SBATCH line, such as --sbatch=--qos=debug', repeatable, [])
    .option('--srun <option>', 'one more option for srun, such as --srun=--mpi=pmix', repeatable, [])
    .option('--profiler <option>', 'one more option for rocprof-hpc, such as --profiler=--hip-trace', repeatable, [])
    .addHelpText('after', () =>
      ['\nTemplates:', ...[...listTemplates()].map(([name, about]) => `  ${name.padEnd(14)}${about}`)].join('\n'),
    )
    .action((name: string, app: string[], options: TemplateOptions) => {
      process.stdout.write(fillTemplate(name, { ...options, command: app }));
    });
