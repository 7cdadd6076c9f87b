// `npm run docs`: writes the options, record layouts, gauges and kinds of finding of tables/ into the docs, between two markers.

import { readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { installed } from '../aggregator/base/installation.ts';
import { describe, spell } from '../launcher/options/wording.ts';
import { findingTable } from '../tables/findings.ts';
import { gaugeTable } from '../tables/gauges.ts';
import type { OptionGroup } from '../tables/option-kinds.ts';
import { optionGroups } from '../tables/options.ts';
import {
  Api,
  type Column,
  FrameKind,
  formatLimits,
  Gauge,
  MessageFlag,
  recordTables,
  SampleFlag,
} from '../tables/records.ts';

const isOnlyForRocprofv3Users = ({ options }: OptionGroup): boolean =>
  options.every(({ use }) => use === 'rocprofv3' || use === 'notice' || use === 'refused');

const tablesByPage = {
  'docs/options.md': optionGroups.filter((group) => !isOnlyForRocprofv3Users(group)).map(table),
  'docs/rocprofv3.md': optionGroups.filter(isOnlyForRocprofv3Users).map(table),
  'docs/trace-format.md': [...Object.entries(recordTables).map(recordTable), enumerations()],
  'docs/exports.md': [gauges()],
  'docs/findings.md': [findingKinds()],
};

/** By path: each page as it should be. */
export function currentPages(): [string, string][] {
  return Object.entries(tablesByPage).map(([page, parts]) => {
    const text = readFileSync(installed(page), 'utf8');
    const tables = parts.join('\n');
    return [installed(page), text.replace(/(?<=<!-- npm run docs -->\n).*(?=<!-- end -->)/s, () => `\n${tables}\n`)];
  });
}

function table({ title, options }: OptionGroup): string {
  const rows = options
    .filter(({ use }) => use !== 'internal')
    .map((option) => {
      const { flag, variable, inverted, ours } = option;
      const cells = [flag && `\`${spell(option)}\``, variable && `\`${variable}${inverted ? '=0' : ''}\``];
      return `| ${cells.map((cell) => cell ?? '').join(' | ')} | ${describe(option).replaceAll('*', '\\*')}${ours ? ' †' : ''} |\n`;
    });
  return `### ${title}\n\n| flag | variable | what it does |\n| --- | --- | --- |\n${rows.join('')}`;
}

function recordTable(
  [name, { about, columns }]: [string, { about: string; columns: Record<string, Column> }],
  id: number,
): string {
  const rows = Object.entries(columns).map(
    ([column, { type, about: holds }]) => `| \`${column}\` | ${type} | ${holds} |\n`,
  );
  return `### ${id}: \`${name}\`\n\n${about}\n\n| column | type | holds |\n| --- | --- | --- |\n${rows.join('')}`;
}

function findingKinds(): string {
  const rows = Object.entries(findingTable).map(
    ([kind, { means, ranks }]) => `| [\`${kind}\`](#${kind}) | ${means} | ${ranks} |\n`,
  );
  return `| kind | means | ranks named |\n| --- | --- | --- |\n${rows.join('')}`;
}

function gauges(): string {
  const rows = gaugeTable.map((row) => `| \`${row?.name}\` | ${row?.isTotal ? 'total' : 'level'} | ${row?.about} |\n`);
  return `| \`name\` | is a | of |\n| --- | --- | --- |\n${rows.join('')}`;
}

function enumerations(): string {
  const rows = Object.entries({ FrameKind, Api, MessageFlag, SampleFlag, Gauge, Limit: formatLimits }).map(
    ([name, values]) => {
      return `| ${name} | ${Object.entries(values)
        .map(([key, value]) => `\`${key}\` ${value}`)
        .join(', ')} |\n`;
    },
  );
  return `### Constants\n\n| set | values |\n| --- | --- |\n${rows.join('')}`;
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  for (const [path, text] of currentPages()) writeFileSync(path, text);
}
