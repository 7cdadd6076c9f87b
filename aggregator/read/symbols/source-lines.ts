// Source lines and inlined frames from DWARF, through llvm-symbolizer or binutils' addr2line.
import { execFile } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { delimiter, join, normalize } from 'node:path';
import type { SourceLine } from '../../model/attachment.ts';
import type { Elf } from './elf.ts';

const limits = { timeout: 300_000, maxBuffer: 500 << 20 };
const largestFunctionBytes = 1 << 20;

/** Innermost first. The outermost frame's symbol is a tool's guess. */
export async function sourceLinesAt(file: Elf, addresses: number[]): Promise<Map<number, SourceLine[]>> {
  const llvm = llvmSymbolizers().map((program) => [program, '--addresses', '--no-demangle', `--obj=${file.path}`]);
  const binutils = ['addr2line', '--addresses', '--functions', '--inlines', `--exe=${file.path}`];
  // LLVM's is the faster, and before 2.40 binutils cannot read clang's DWARF 5. But only binutils follows dwz's links.
  const tools = file.sharesDebugFile ? [binutils, ...llvm] : [...llvm, binutils];
  const { beforeCode } = file;
  const input = [beforeCode, ...addresses].map((address) => `0x${address.toString(16)}\n`).join('');
  for (const [program, ...words] of tools) {
    const found = parse(await outputOf(program, words, input));
    // A function that the linker dropped keeps its lines, from address 0 on, and binutils takes them for another's.
    if (program === binutils[0] && found.get(beforeCode)?.[0]?.line)
      for (const address of addresses) if (address < largestFunctionBytes) found.delete(address);
    if (addresses.some((address) => found.get(address)?.[0]?.line)) return found;
  }
  return new Map();
}

/** ROCm's, and then the site's. Debian puts the release in the name. */
function llvmSymbolizers(): string[] {
  const { ROCM_PATH, PATH = '' } = process.env;
  const rocm = join(ROCM_PATH || '/opt/rocm', 'llvm/bin');
  const onPath = PATH.split(delimiter).filter((folder) => folder.startsWith('/'));
  const plain = /^llvm-symbolizer$/;
  return [
    ...programsIn([rocm], plain),
    ...(programsIn(onPath, plain).length > 0 ? ['llvm-symbolizer'] : programsIn(onPath, /^llvm-symbolizer-\d+$/)),
  ];
}

function programsIn(folders: string[], pattern: RegExp): string[] {
  return folders.flatMap((folder) => {
    try {
      const names = readdirSync(folder).filter((name) => pattern.test(name));
      return names.map((name) => join(folder, name));
    } catch {
      return [];
    }
  });
}

/** Both tools print an address, and then two lines for each frame: its function, and `FILE:LINE` with more after it. */
function parse(output: string): Map<number, SourceLine[]> {
  const found = new Map<number, SourceLine[]>();
  const rows = output.split('\n');
  let lines: SourceLine[] = [];
  for (let at = 0; at < rows.length; at++) {
    if (/^0x[0-9a-f]+$/.test(rows[at])) {
      lines = [];
      found.set(Number(rows[at]), lines);
    } else if (rows[at]) {
      const symbol = rows[at] === '??' ? '' : rows[at];
      const [, file, line] = /^(.+?):(\d+)(:\d+| \(discriminator \d+\))?$/.exec(rows[++at]) ?? [];
      lines.push({ symbol, file: file && file !== '??' ? normalize(file) : '', line: Number(line ?? 0) });
    }
  }
  return found;
}

/** A missing or failing tool costs the lines, never the report. */
function outputOf(program: string, words: string[], input: string): Promise<string> {
  const env = { ...process.env, DEBUGINFOD_URLS: '', LLVM_SYMBOLIZER_OPTS: '', LC_ALL: 'C' };
  return new Promise((done) => {
    const { stdin } = execFile(program, words, { ...limits, env }, (error, output) => done(error ? '' : output));
    stdin?.on('error', () => {}).end(input);
  });
}
