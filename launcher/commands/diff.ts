import { type Command, InvalidArgumentError } from 'commander';
import { tell } from '../../aggregator/commands/vocabulary.ts';

interface Flags {
  json?: boolean;
  outputDirectory?: string;
  runA?: string;
  runB?: string;
  failAbove?: number;
}

const regressionStatus = 3;

const examples = `
Examples:
  rocprof-hpc diff before/ after/
  rocprof-hpc diff baseline/summary.json nightly/ --fail-above 5`;

export default (command: Command): Command =>
  command
    .description('Say what changed between two runs.')
    .argument('<A>', "the reference run: its traces, its report's folder or its summary.json")
    .argument('<B>', 'the run to compare with it')
    .option('--json', 'print the comparison as JSON')
    .option('-d, --output-directory <folder>', 'also write diff.html and diff.json there')
    .option('--run-a <name>', 'the run to take from A, if it holds several')
    .option('--run-b <name>', 'the same for B')
    .option('--fail-above <percent>', `exit with ${regressionStatus} if B took more than this much longer`, percentage)
    .addHelpText('after', examples)
    .action(run);

async function run(pathA: string, pathB: string, { outputDirectory, failAbove, ...options }: Flags): Promise<void> {
  const { diff } = await import('../../aggregator/commands/diff.ts');
  const { a, b, change } = await diff(pathA, pathB, { ...options, outputFolder: outputDirectory });
  if (failAbove === undefined) return;
  if (a.complete && !b.complete) tell('B did not end normally, so its time proves nothing');
  else if (100 * change > failAbove) tell(`B took ${(100 * change).toFixed(1)}% longer; the limit is ${failAbove}%`);
  else return;
  process.exitCode = regressionStatus;
}

function percentage(text: string): number {
  const number = /^\s*\+?(\d+\.?\d*|\.\d+)\s*%?\s*$/.exec(text)?.[1];
  if (number === undefined) throw new InvalidArgumentError('Give a percentage, such as 5 or 2.5');
  return Number(number);
}
