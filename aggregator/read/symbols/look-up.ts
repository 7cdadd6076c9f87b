// What a binary says of its addresses, through binutils.
import { execFile } from 'node:child_process';
import type { SourceLine } from '../../model/attachment.ts';

export async function lookUp(
  module: string,
  buildId: string | null,
  addresses: number[],
): Promise<Map<number, SourceLine[]>> {
  const found = new Map<number, SourceLine[]>();
  if (buildId && !(await outputOf('readelf', ['--notes', module], '')).includes(buildId)) return found;
  const input = addresses.map((address) => `${address.toString(16)}\n`).join('');
  for (const answer of (await outputOf('addr2line', ['-afiCe', module], input)).split(/^(?=0x[0-9a-f]+$)/m)) {
    const [address, ...rest] = answer.trimEnd().split('\n');
    const lines: SourceLine[] = [];
    for (let at = 0; at < rest.length; at += 2) {
      const [, file = '', line = 0] = /^(.+):([1-9]\d*)(?: \(discriminator \d+\))?$/.exec(rest[at + 1]) ?? [];
      lines.push({ symbol: rest[at] === '??' ? '' : rest[at], file, line: Number(line) });
    }
    found.set(Number(address), lines);
  }
  return found;
}

/** A missing tool or binary costs the locations, never the report. */
function outputOf(program: string, words: string[], input: string): Promise<string> {
  const options = { timeout: 60_000, maxBuffer: 256 << 20, env: { ...process.env, DEBUGINFOD_URLS: '', LC_ALL: 'C' } };
  return new Promise((done) => {
    const { stdin } = execFile(program, words, options, (error, output) => done(error ? '' : output));
    stdin?.on('error', () => {}).end(input);
  });
}
