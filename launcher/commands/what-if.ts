import { type Command, InvalidArgumentError } from 'commander';
import { parseRankList, UsageError } from '../../aggregator/commands/vocabulary.ts';
import type { Questions } from '../../aggregator/commands/what-if.ts';
import { distributedOption } from '../options/arguments.ts';

interface Flags extends Questions {
  json?: boolean;
  run?: string;
  distributed?: true | number;
}

const examples = `
Changes that are given together are priced each alone, and all at once.

Examples:
  rocprof-hpc what-if rocprof-hpc-4711 --like-peers 12
  rocprof-hpc what-if traces --faster force_lj=2 --balanced --ideal-network`;

export default (command: Command): Command =>
  command
    .description('Say how much shorter the job would be after a change.')
    .argument('<path>', 'a folder, a file or a bundle of traces')
    .option('--like-peers <RANKS>', 'these ranks, as in 0-3,64, work as long as the others of their role', addRanks)
    .option('--balanced', 'the work is divided evenly, in every step')
    .option('--faster <NAME=FACTOR>', 'a kernel or function is so many times as fast; may be repeated', addFaster)
    .option('--ideal-network', 'messages and collectives take no time once their partners are there')
    .option('--json', 'print the answer as JSON')
    .option('--run <name>', 'which run to read, where there are several (default: as for report)')
    .addOption(distributedOption())
    .addHelpText('after', examples)
    .action(async (path: string, { json, run, distributed, ...questions }: Flags) => {
      if (Object.keys(questions).length === 0) {
        throw new UsageError('say what to change: --like-peers, --balanced, --faster or --ideal-network');
      }
      const { whatIf } = await import('../../aggregator/commands/what-if.ts');
      const { distribute } = await import('../../slurm/index.ts');
      await distribute(path, distributed, (where) => whatIf(path, questions, { json, run, ...where }));
    });

/** A list may also come in brackets, or with spaces for commas. */
function addRanks(text: string, before: number[] = []): number[] {
  const ranks = parseRankList(
    text
      .replace(/^\s*\[(.*)\]\s*$/s, '$1')
      .replace(/,\s*$/, '')
      .replace(/(?<=\d)\s+(?=\d)/g, ','),
  );
  if (!ranks) throw new InvalidArgumentError('Give ranks such as 0-3,64');
  return [...new Set([...before, ...ranks])];
}

const factorAtEnd = /=\s*((?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)\s*[x×]?\s*$/i;
/** A name may hold a comma, as a template's does, but not after a factor. */
const between = /(?<==\s*[\d.][\d.e+-]*\s*[x×]?\s*),(?!\s*\d)/i;

/** A name may hold `=`, as `operator==` does. */
function addFaster(text: string, before: Questions['faster'] = []): Questions['faster'] {
  const added = text.split(between).map((item) => {
    const found = factorAtEnd.exec(item);
    const [name, factor] = [item.slice(0, found?.index).trim(), Number(found?.[1])];
    if (name && factor >= 0.001 && factor <= 1e6) return { name, factor };
    throw new InvalidArgumentError('Give a name and a factor from 0.001 to 1000000, such as force_lj=1.5');
  });
  return [...before, ...added];
}
