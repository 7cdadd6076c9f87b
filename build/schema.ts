// The published JSON Schema of summary.json.
import { mkdirSync, writeFileSync } from 'node:fs';
import { z } from 'zod';
import { installed } from '../aggregator/base/installation.ts';
import { summarySchema } from '../aggregator/model/summary.ts';

/** It allows further fields, so that a later release's summary still passes. */
export function summaryJsonSchema(): z.core.JSONSchema.JSONSchema {
  return { title: 'summary.json of rocprof-hpc', ...z.toJSONSchema(summarySchema, { io: 'input', target: 'draft-7' }) };
}

export async function writeSchema(): Promise<void> {
  mkdirSync(installed('dist'), { recursive: true });
  writeFileSync(installed('dist/summary.schema.json'), `${JSON.stringify(summaryJsonSchema(), null, 2)}\n`);
}
