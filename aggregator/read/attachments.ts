import { createReadStream } from 'node:fs';
import { json } from 'node:stream/consumers';
import { entry } from '../base/numbers.ts';
import {
  type Attached,
  type Attachment,
  type KnownSymbols,
  maskSlurmView,
  type SourceLine,
} from '../model/attachment.ts';
import type { FilePart, Job } from '../model/job.ts';
import { skip } from '../model/skipped.ts';

const mostBytes = 64 << 20;

/** All of them in one. Those that cannot be read join `skipped`. */
export async function readAttachments(parts: FilePart[], skipped: Job['skipped']): Promise<Attached> {
  const all: Attached = { symbols: new Map(), slurm: Object.create(null) };
  for (const { label, path, offset, bytes } of parts) {
    try {
      if (bytes > mostBytes) throw new Error(`it is over ${mostBytes} bytes`);
      const one = (await json(createReadStream(path, { start: offset, end: offset + bytes - 1 }))) as Attachment;
      addSymbols(all.symbols, one);
      for (const [id, view] of Object.entries(one.slurm ?? {})) all.slurm[id] = maskSlurmView(view);
    } catch (error) {
      skipped.push(skip(label, 'unreadable', (error as Error).message));
    }
  }
  return all;
}

function addSymbols(known: KnownSymbols, { sites, symbols }: Attachment): void {
  const add = (module: string, address: number, lines: SourceLine[]): unknown =>
    entry(known, module, () => new Map()).set(address, lines);
  const lineOf = (symbol: unknown, file: unknown, line: unknown): SourceLine => ({
    symbol: String(symbol ?? ''),
    file: String(file ?? ''),
    line: Number(line) || 0,
  });
  for (const [site, at] of Object.entries(sites ?? {})) {
    const plus = site.lastIndexOf('+');
    add(site.slice(0, plus), Number(site.slice(plus + 1)) - 1, at ? [lineOf(at.function, at.file, at.line)] : []);
  }
  for (const [module, { texts, frames }] of Object.entries(symbols ?? {})) {
    for (const [address, numbers] of Object.entries(frames)) {
      const lines: SourceLine[] = [];
      for (let at = 0; at < numbers.length; at += 3)
        lines.push(lineOf(texts[numbers[at]], texts[numbers[at + 1]], numbers[at + 2]));
      add(module, Number(address), lines);
    }
  }
}

/** What `readAttachments` reads back as `attached`. */
export function attachmentOf({ symbols, slurm }: Attached): Attachment {
  const modules = [...symbols].map(([module, addresses]) => {
    const texts = new Map<string, number>();
    const placeOf = (text: string): number => entry(texts, text, () => texts.size);
    const frames = [...addresses].map(([address, lines]) => [
      address,
      lines.flatMap(({ symbol, file, line }) => [placeOf(symbol), placeOf(file), line]),
    ]);
    return [module, { texts: [...texts.keys()], frames: Object.fromEntries(frames) }];
  });
  return { symbols: Object.fromEntries(modules), slurm };
}
