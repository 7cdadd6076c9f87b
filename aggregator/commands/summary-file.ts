// Finds and reads a kept `summary.json`.
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { ZodType } from 'zod';
import { InputError } from '../base/errors.ts';
import { reportMarker } from '../model/file-names.ts';
import { headOf } from '../store/head.ts';

const headBytes = 4096;
const mostBytes = 500e6;

/** Whatever cannot be looked at is left to the merge, which says why. */
export function summaryFileAt(path: string): string | undefined {
  try {
    if (statSync(path).isFile())
      return /"(schema|verdict|att_files)"\s*:/.test(headOf(path, headBytes).toString('latin1')) ? path : undefined;
    const names = readdirSync(path);
    const isReport = names.includes(reportMarker) || names.every((name) => /^(summary|report|timeline)\./.test(name));
    return isReport && names.includes('summary.json') ? join(path, 'summary.json') : undefined;
  } catch {
    return undefined;
  }
}

/** `wayOut` ends each error's message. */
export function readSummaryFile<Part>(file: string, part: ZodType<Part>, wayOut: string): Part {
  if (statSync(file).size > mostBytes) throw new InputError(`${file} is too large for a summary; ${wayOut}`);
  let data: { schema?: unknown };
  try {
    data = JSON.parse(new TextDecoder().decode(readFileSync(file)));
  } catch (error) {
    throw new InputError(`${file} cannot be read as JSON (${(error as Error).message.split('\n')[0]}); ${wayOut}`);
  }
  if (typeof data?.schema === 'number' && data.schema > 1) {
    throw new InputError(`${file} has schema ${data.schema}; read it with the newer rocprof-hpc that wrote it`);
  }
  const parsed = part.safeParse(data);
  if (parsed.success) return parsed.data;
  const [{ path, message }] = parsed.error.issues;
  throw new InputError(`${file} is not a whole summary (${path.join('.')}: ${message}); ${wayOut}`);
}
