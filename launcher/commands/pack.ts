import type { Command } from 'commander';
import { tell } from '../../aggregator/commands/vocabulary.ts';
import { addReportOptions } from '../options/report-options.ts';

export default (command: Command): Command => {
  command
    .description('Pack traces into one file that reports the same on any machine.')
    .argument('<path>', 'a folder of traces')
    .requiredOption('-o, --output <file.tar>', 'the bundle to write');
  const settings = addReportOptions(command, ['symbol-path', 'rank-pattern']);
  return command.action(async (path: string, { output }: { output: string }) => {
    const { pack } = await import('../../aggregator/commands/pack.ts');
    const { traces, skipped } = await pack(path, output, settings());
    for (const { file, reason } of skipped) tell(`left out ${file}: ${reason}`);
    tell(`packed ${traces} ${traces === 1 ? 'trace' : 'traces'} into ${output}`);
  });
};
