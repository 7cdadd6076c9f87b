// Recognises path keys. Only the recorder knows their values.
import { UsageError } from '../../aggregator/commands/vocabulary.ts';
import { suggest } from './wording.ts';

const names =
  'hostname rank size job pid ppid pgid psid psize nid cwd launch_date launch_time tag argv args argt'.split(' ');
const named = `(?:${names.join('|')}|arg\\d+)`;
const variable = '\\{\\w+\\}';

export const pathKey = new RegExp(
  `%${named}%|\\{${named}\\}|%(?:env|ENV)${variable}%|\\$(?:env|ENV)${variable}|%q${variable}|%[hpjrs](?![a-zA-Z])`,
  'g',
);

export function checkPathKeys(path: string, origin: string): string {
  const unknown = /%[a-z]\w*(?:\{\w*\})?%?|\{[a-z]\w*\}/i.exec(path.replace(pathKey, '/'))?.[0];
  if (!unknown) return path;
  const keys = names.map((name) => `%${name}%`);
  const wayOut = suggest(`%${unknown.replace(/[%{}]/g, '')}%`, keys) ?? `use ${keys.join(' ')} %argN% or %env{NAME}%`;
  throw new UsageError(`${origin}: ${unknown} is no path key; ${wayOut}`);
}
