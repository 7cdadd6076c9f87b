// Parsers for the values of subcommands' options.
import { InvalidArgumentError } from 'commander';

export const repeatable = (value: string, earlier: string[]): string[] => [...earlier, value];

export function positiveInteger(value: string): number {
  if (!/^[1-9]\d{0,8}$/.test(value)) throw new InvalidArgumentError('Give a whole number from 1.');
  return Number(value);
}
