import type { Command } from 'commander';
import { parseRankList, UsageError } from '../../aggregator/commands/vocabulary.ts';
import { distributedOption } from '../options/arguments.ts';
import { addReportOptions } from '../options/report-options.ts';

interface Flags {
  outputDirectory?: string;
  json?: boolean;
  run?: string;
  distributed?: true | number;
  askSlurm?: boolean;
  ranks?: number[];
  time?: { startNs: number; endNs: number };
  analyse?: Flags['time'];
}

const examples = `
Examples:
  rocprof-hpc report rocprof-hpc-4711
  rocprof-hpc report traces --ranks 0-3,64 --time 10s:12s -d closer-look
  rocprof-hpc report traces --analyse 5min:8min
  rocprof-hpc report traces --output-format csv otf2`;

export default function describe(command: Command): void {
  command
    .description('Merge traces into a summary, a report and a timeline.')
    .argument('<path...>', "a folder, a file or a bundle, of our traces, rocprofv3's or PyTorch's")
    .option('-d, --output-directory <OUT>', 'Where the results go. Default: report/ in the folder.')
    .option('--json', 'Print summary.json, and write no file.')
    .option('--run <NAME>', "The run to merge, where there are several. Default: the newest job's longest step.")
    .option('--ranks <LIST>', 'The ranks in the timeline, as in 0-3,64.', parseRanks)
    .option('--time <START:END>', "The timeline's span from the job's start, as in 10:12, 500ms:2s or 5min:.", (text) =>
      parseTime('--time', text),
    )
    .option('--analyse <START:END>', 'Judge only this span: its steps, shares and findings about time.', (text) =>
      parseTime('--analyse', text),
    )
    .addOption(distributedOption())
    .option('--ask-slurm', 'Ask Slurm about the job, also from outside one.')
    .addHelpText('after', examples);
  const settingsGiven = addReportOptions(command);
  command.action(
    async (paths: string[], { outputDirectory, json, run, ranks, time, analyse, distributed, askSlurm }: Flags) => {
      const settings = settingsGiven();
      const { reportWithSlurm } = await import('../../slurm/index.ts');
      const options = { outputFolder: outputDirectory, json, run, ranks, time, analyse, settings };
      await reportWithSlurm(paths, options, { distributed, ask: askSlurm });
    },
  );
}

function parseRanks(text: string): number[] {
  const ranks = parseRankList(text);
  if (!ranks) throw new UsageError(`--ranks: '${text}' will not do; give ranks such as 0-3,64`);
  return ranks;
}

const unitsNs: Record<string, number> = { ns: 1, us: 1e3, µs: 1e3, ms: 1e6, s: 1e9, min: 60e9, h: 3600e9 };

/** A bound with no unit takes the other's, or else seconds. */
function parseTime(flag: string, text: string): Flags['time'] {
  const bound = `(?:(\\d*\\.?\\d+)(${Object.keys(unitsNs).join('|')})?)?`;
  const [, start, startUnit, end, endUnit] =
    new RegExp(`^${bound}(?:[:,-]|\\.\\.)${bound}$`).exec(text.replace(/\s/g, '').toLowerCase()) ?? [];
  if (!start && !end) throw new UsageError(`${flag}: '${text}' will not do; give a span such as 10:12 or 500ms:2s`);
  return {
    startNs: Number(start ?? 0) * unitsNs[startUnit ?? endUnit ?? 's'],
    endNs: Number(end ?? Number.POSITIVE_INFINITY) * unitsNs[endUnit ?? startUnit ?? 's'],
  };
}
