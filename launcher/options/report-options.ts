// The options of the table that shape results, for the commands that merge.
import { type Command, Option } from 'commander';
import { options } from '../../tables/options.ts';
import { switchWords } from '../../tables/switches.ts';
import type { Request } from './request.ts';
import { resolveSettings, type Variables } from './settings.ts';
import { describe } from './wording.ts';

/**
 * Adds them to `command`, or `only` those with these flags. Once that has parsed, the result gives the settings from
 * their flags and variables.
 */
export function addReportOptions(command: Command, only?: string[]): () => Variables {
  const reportOptions = options.filter(({ use, flag = '' }) => use === 'report' && (!only || only.includes(flag)));
  const request: Request = [];
  for (const option of reportOptions) {
    const { flag, short, value, separator } = option;
    const flags = `${short ? `-${short}, ` : ''}--${flag}${value ? ` <${value.name}${separator ? '...' : ''}>` : ''}`;
    command.option(flags, describe(option)).on(`option:${flag}`, (text = 'yes') => {
      const earlier = separator && request.find((given) => given.option === option);
      if (earlier) earlier.values.push(text);
      else request.push({ option, values: [text], origin: `--${flag}` });
    });
    // Commander has no switch that takes a value only after =, so each spelling is a flag of its own.
    for (const word of value ? [] : [...switchWords.on, ...switchWords.off]) {
      command.addOption(new Option(`--${flag}=${word}`).hideHelp()).on(`option:${flag}=${word}`, () => {
        request.push({ option, values: [word], origin: `--${flag}` });
      });
    }
  }
  // The site's defaults were stored at launch, unless a flag then overrode them.
  const sites = process.env.RHPC_SITE_VARIABLES?.split(' ') ?? [];
  const variables = reportOptions
    .filter(({ variable = '' }) => !sites.includes(variable))
    .map(({ variable = '' }) => [variable, process.env[variable]]);
  return () => resolveSettings(Object.fromEntries(variables), [request]).variables;
}
