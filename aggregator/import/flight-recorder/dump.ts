// One rank's dump, as torch/csrc/distributed/c10d/FlightRecorderDetail.hpp writes it.
import { z } from 'zod';
import { InputError } from '../../base/errors.ts';
import { formatBytes } from '../../base/units.ts';
import type { FilePart } from '../../model/job.ts';
import { contentsOf } from '../contents.ts';
import { isPickle, unpickle } from './pickle.ts';

const mostBytes = 256 << 20;

const text = z.string().transform((whole) => whole.slice(0, 500));
const count = z
  .int()
  .min(0)
  .max(2 ** 31);
/** JSON has 0 where a pickle has None. */
const moment = z.number().min(0).max(1e19);
/** JSON has these as text. */
const counter = z.coerce.number().catch(-1);

const entry = z.object({
  record_id: z.int().min(0),
  pg_id: z.int().optional(),
  /** Its name and, but in the oldest dumps, its description. */
  process_group: z.array(text).min(1),
  collective_seq_id: count,
  p2p_seq_id: count.default(0),
  profiling_name: text,
  time_created_ns: moment,
  time_discovered_completed_ns: moment.nullish(),
  timeout_ms: z.number().min(0).optional(),
  input_sizes: z.array(z.array(z.int().min(0))).default([]),
  input_dtypes: z.array(text).default([]),
  state: z.enum(['scheduled', 'started', 'completed']),
  retired: z.boolean().default(false),
  /** Innermost first. JSON has none. */
  frames: z.array(z.object({ name: text, filename: text, line: z.int() })).default([]),
});

const dump = z.object({
  pg_config: z
    .record(z.string(), z.object({ desc: text.default(''), ranks: z.union([z.string(), z.array(count)]) }))
    .default({}),
  /** By `pg_id`. */
  pg_status: z
    .record(z.string(), z.object({ last_enqueued_collective: counter, last_completed_collective: counter }))
    .default({}),
  entries: z.array(entry).default([]),
});

export type Entry = z.infer<typeof entry>;
export type Dump = z.infer<typeof dump>;

export async function readDump(file: FilePart): Promise<Dump> {
  const chunks: Buffer[] = [];
  let length = 0;
  for await (const chunk of contentsOf(file)) {
    length += chunk.length;
    if (length > mostBytes)
      throw new InputError(`a dump may have ${formatBytes(mostBytes)}; lower TORCH_FR_BUFFER_SIZE`);
    chunks.push(chunk);
  }
  const bytes = Buffer.concat(chunks);
  const { data, error } = dump.safeParse(isPickle(bytes) ? unpickle(bytes) : parseJson(bytes));
  if (data) return data;
  const [{ path, message }] = error.issues;
  if (path.at(-1) === 'collective_seq_id' && message.includes('undefined'))
    throw new InputError(
      'it does not number collectives apart from messages, as the dumps of PyTorch 2.4 and later do',
    );
  throw new InputError(`its ${path.join('.') || 'top level'} is not as in a flight recorder's dump (${message})`);
}

function parseJson(bytes: Buffer): unknown {
  try {
    return JSON.parse(new TextDecoder().decode(bytes));
  } catch (error) {
    throw new InputError(`its JSON is cut short or damaged (${(error as Error).message})`);
  }
}
