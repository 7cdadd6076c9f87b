// Call sites to function, file and line, with binutils' addr2line.
import { execFile } from 'node:child_process';
import { groupBy } from '../base/lists.ts';
import type { KnownSites } from '../model/attachment.ts';
import type { Merge, SourceLocation } from '../model/merge.ts';
import type { ProcessInfo } from '../model/process-info.ts';

interface Site {
  text: string;
  module: string;
  offset: string;
  key: string;
}

const addressesPerCall = 2000;

/**
 * Asks the binaries only about sites that are not `known`, and only while they are the builds that ran. What it learns
 * is added to `known`.
 */
export function siteLocator(processes: { info: ProcessInfo }[], known: KnownSites): Merge['locate'] {
  const libraryLists = new Set(processes.map(({ info }) => info.libraries ?? []));
  const buildIds = new Map([...libraryLists].flat().map(({ path, build_id }) => [path, build_id]));

  const resolve = async (module: string, sites: Site[]): Promise<void> => {
    const buildId = buildIds.get(module);
    const offsets = sites.map(({ offset }) => offset);
    const [notes, lines] = await Promise.all([
      buildId ? outputOf('readelf', ['--notes', module]) : '',
      linesOf(module, offsets),
    ]);
    const isSameBuild = !buildId || notes.includes(buildId);
    for (const [index, { key }] of sites.entries())
      known[key] = isSameBuild ? parseLocation(lines[2 * index], lines[2 * index + 1]) : null;
  };

  return async (texts) => {
    const sites = [...new Set(texts)].flatMap((text): Site[] => {
      const [, module, offset] = /^(\/.*)\+(0x[0-9a-f]+)$/s.exec(text) ?? [];
      return module ? [{ text, module, offset, key: `${buildIds.get(module) || module}+${offset}` }] : [];
    });
    const unknown = sites.filter(({ key }) => known[key] === undefined);
    for (const [module, ofModule] of groupBy(unknown, (site) => site.module)) await resolve(module, ofModule);
    return new Map(sites.flatMap(({ text, key }) => (known[key] ? [[text, known[key]]] : [])));
  };
}

async function linesOf(module: string, offsets: string[]): Promise<string[]> {
  const lines: string[] = [];
  for (let from = 0; from < offsets.length; from += addressesPerCall) {
    // A return address can be on the line after its call.
    const calls = offsets.slice(from, from + addressesPerCall).map((offset) => (BigInt(offset) - 1n).toString(16));
    const output = await outputOf('addr2line', ['--functions', '--demangle', '--exe', module, '--', ...calls]);
    if (!output) break;
    lines.push(...output.trimEnd().split('\n'));
  }
  return lines;
}

function parseLocation(name = '??', position = ''): SourceLocation | null {
  const [, file, line] = /^(.+):([1-9]\d*)(?: \(discriminator \d+\))?$/.exec(position) ?? [];
  if (name === '??' && !file) return null;
  return { function: name === '??' ? null : name, file: file ?? null, line: file ? Number(line) : null };
}

/** A missing tool or binary costs the locations, never the report. */
function outputOf(program: string, words: string[]): Promise<string> {
  const options = { timeout: 60_000, maxBuffer: 64 << 20, env: { ...process.env, DEBUGINFOD_URLS: '', LC_ALL: 'C' } };
  return new Promise((done) => execFile(program, words, options, (error, output) => done(error ? '' : output)));
}
