// Parsers for the values of subcommands' options.
import { InvalidArgumentError, Option } from 'commander';

export const repeatable = (value: string, earlier: string[]): string[] => [...earlier, value];

export function positiveInteger(value: string): number {
  if (!/^[1-9]\d{0,8}$/.test(value)) throw new InvalidArgumentError('Give a whole number from 1.');
  return Number(value);
}

export const distributedOption = (): Option =>
  new Option(
    '--distributed [TASKS]',
    'Merge as Slurm tasks, in this allocation or in one of its own; =TASKS at a time.',
  ).argParser((text) => !text || positiveInteger(text));
