// The package's declaration file. It stands alone, and an install needs no TypeScript compiler to make it.
import { readFileSync } from 'node:fs';
import type { z } from 'zod';
import { installed } from '../../aggregator/base/installation.ts';
import { recordTables } from '../../tables/records.ts';
import { summaryJsonSchema } from '../schema.ts';

type Schema = z.core.JSONSchema.JSONSchema;

export default function generate(): Record<string, string> {
  const stated = readFileSync(installed('aggregator/commands/api-types.ts'), 'utf8').replace(
    /^(\/\/|import ).*\n/gm,
    '',
  );
  const exported = [
    ...readFileSync(installed('aggregator/commands/api.entry.ts'), 'utf8').matchAll(/^export const (\w+)/gm),
  ];
  const tables = Object.entries(recordTables).map(([table, { about, columns }]) => {
    const members = Object.entries(columns).map(([name, column]) =>
      member(`readonly ${name}`, 'Float64Array', column.about),
    );
    return member(`readonly ${table}`, block([member('readonly length', 'number'), ...members]), about);
  });
  const texts = member('readonly texts', 'readonly string[]', 'What the columns of texts index');
  return {
    'api.d.ts': [
      stated,
      ...exported.map(([, name]) => `export declare const ${name}: Library['${name}'];`),
      `export interface Batch ${block([texts, ...tables])}`,
      `export interface Summary ${typeOf(summaryJsonSchema())}`,
    ].join('\n'),
  };
}

function typeOf(schema: Schema): string {
  const { type, anyOf, items, properties, required, additionalProperties: others } = schema;
  if (anyOf) return anyOf.map(typeOf).join(' | ');
  if (Array.isArray(type)) return type.map((each) => typeOf({ ...schema, type: each })).join(' | ');
  const literals = schema.enum ?? (schema.const === undefined ? undefined : [schema.const]);
  if (literals) return literals.map((value) => JSON.stringify(value)).join(' | ');
  if (type === 'array') return `Array<${typeOf(items as Schema)}>`;
  if (type !== 'object') return type === 'integer' ? 'number' : (type ?? 'unknown');
  if (!properties) return `Record<string, ${typeOf(others as Schema)}>`;
  const fields = Object.entries(properties as Record<string, Schema>);
  return block(
    fields.map(([name, field]) =>
      member(required?.includes(name) ? name : `${name}?`, typeOf(field), field.description),
    ),
  );
}

function member(name: string, type: string, about?: string): string {
  return `${about ? `/** ${about} */\n` : ''}${name}: ${type};`;
}

function block(members: string[]): string {
  return `{\n${members.join('\n').replace(/^/gm, '  ')}\n}`;
}
