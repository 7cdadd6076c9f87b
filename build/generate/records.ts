// The C++ view of tables/records.ts.
import { readFileSync } from 'node:fs';
import {
  Api,
  type Column,
  FrameKind,
  firstNicAgent,
  formatLimits,
  formatVersion,
  Gauge,
  MessageFlag,
  recordTables,
  SampleFlag,
} from '../../tables/records.ts';

export const capital = (name: string): string => name[0].toUpperCase() + name.slice(1);
export const snake = (name: string): string => name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);

export default function generate(): Record<string, string> {
  const { version } = JSON.parse(readFileSync(new URL('../../package.json', import.meta.url), 'utf8'));
  const tables = Object.entries(recordTables);
  return {
    'records.h': [
      '#pragma once',
      '#include "format/schema.h"',
      'namespace rhpc {',
      `inline constexpr char kRelease[] = "${version}";`,
      `inline constexpr uint16_t kFormatVersion = ${formatVersion};`,
      `inline constexpr int kFirstNicAgent = ${firstNicAgent};`,
      ...Object.entries(formatLimits).map(
        ([name, value]) => `inline constexpr size_t kMax${capital(name)} = ${value};`,
      ),
      ...Object.entries({ Api, MessageFlag, SampleFlag, Gauge, FrameKind }).map(([name, values]) =>
        constants(name, values),
      ),
      ...tables.map(([name, table], id) => row(name, id, Object.entries(table.columns))),
      `inline constexpr TableSchema kTables[] = {${tables.map(([name]) => `{k${capital(name)}Columns, ${capital(name)}Row::kColumns}`)}};`,
      `inline constexpr size_t kTableCount = ${tables.length};`,
      '}',
    ].join('\n'),
  };
}

function constants(name: string, values: Record<string, number>): string {
  const members = Object.entries(values).map(([key, value]) => `k${capital(key)} = ${value}`);
  return `struct ${name} { enum Value : uint8_t { ${members.join(', ')} }; };`;
}

function row(name: string, id: number, columns: [string, Column][]): string {
  const names = columns.map(([key]) => key);
  const keyMask = (column: Column): number =>
    (column.by ?? []).reduce((mask, key) => mask | (1 << names.indexOf(key)), 0);
  return [
    `struct ${capital(name)}Row {`,
    `  static constexpr size_t kTable = ${id}, kColumns = ${columns.length};`,
    ...columns.map(([key, column]) => `  ${column.type === 'real' ? 'double' : 'int64_t'} ${snake(key)} = 0;`),
    '};',
    `inline constexpr ColumnSchema k${capital(name)}Columns[] = {`,
    ...columns.map(([, column]) => `  {ColumnType::k${capital(column.type)}, ${keyMask(column)}},`),
    '};',
  ].join('\n');
}
