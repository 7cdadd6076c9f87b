import { createReadStream } from 'node:fs';
import { json } from 'node:stream/consumers';
import { type Attachment, maskSlurmView } from '../model/attachment.ts';
import type { FilePart, Job } from '../model/job.ts';
import { skip } from '../model/skipped.ts';

const mostBytes = 64 << 20;

/** All of them in one. Those that cannot be read join `skipped`. */
export async function readAttachments(parts: FilePart[], skipped: Job['skipped']): Promise<Required<Attachment>> {
  const all = { sites: Object.create(null), slurm: Object.create(null) };
  for (const { label, path, offset, bytes } of parts) {
    try {
      if (bytes > mostBytes) throw new Error(`it is over ${mostBytes} bytes`);
      const one = (await json(createReadStream(path, { start: offset, end: offset + bytes - 1 }))) as Attachment;
      Object.assign(all.sites, one.sites);
      for (const [id, view] of Object.entries(one.slurm ?? {})) all.slurm[id] = maskSlurmView(view);
    } catch (error) {
      skipped.push(skip(label, 'unreadable', (error as Error).message));
    }
  }
  return all;
}
