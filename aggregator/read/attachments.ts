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
const numberBytes = 6;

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
    line: Number.isSafeInteger(line) ? Math.max(0, line as number) : 0,
  });
  for (const [site, at] of Object.entries(sites ?? {})) {
    const plus = site.lastIndexOf('+');
    add(site.slice(0, plus), Number(site.slice(plus + 1)) - 1, at ? [lineOf(at.function, at.file, at.line)] : []);
  }
  for (const [module, { texts, frames }] of Object.entries(symbols ?? {})) {
    for (const [address, numbers] of Object.entries(frames)) {
      if (!Array.isArray(numbers)) throw new Error('its symbols are not lists');
      const lines: SourceLine[] = [];
      for (let at = 0; at < numbers.length; at += 3)
        lines.push(lineOf(texts[numbers[at]], texts[numbers[at + 1]], numbers[at + 2]));
      add(module, Number(address), lines);
    }
  }
}

/** What `readAttachments` reads back as `attached`: one, unless that would come near the limit of a file. */
export function attachmentsOf({ symbols, slurm }: Attached): Attachment[] {
  const parts: NonNullable<Attachment['symbols']>[] = [Object.create(null)];
  let bytes = 0;
  for (const [module, addresses] of symbols) {
    let places = new Map<string, number>();
    for (const [address, lines] of addresses) {
      if (bytes > mostBytes / 4) {
        parts.push(Object.create(null));
        [bytes, places] = [0, new Map()];
      }
      const part = parts[parts.length - 1];
      part[module] ??= { texts: [], frames: {} };
      const { texts, frames } = part[module];
      const placeOf = (text: string): number =>
        entry(places, text, () => {
          bytes += text.length;
          return texts.push(text) - 1;
        });
      frames[address] = lines.flatMap(({ symbol, file, line }) => [placeOf(symbol), placeOf(file), line]);
      bytes += numberBytes * (2 + frames[address].length);
    }
  }
  return parts.map((part, index) => ({ symbols: part, slurm: index === 0 ? slurm : {} }));
}
