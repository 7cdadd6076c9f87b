// Bundles each NAME.entry.ts (for Node) and NAME.page.tsx (for a browser) into the one file dist/NAME.js.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { type BuildOptions, build } from 'esbuild';
import { installed } from '../aggregator/base/installation.ts';

export async function bundle(): Promise<void> {
  const { optionalDependencies } = JSON.parse(readFileSync(installed('package.json'), 'utf8'));
  const common: BuildOptions = { bundle: true, outdir: installed('dist'), logLevel: 'warning' };
  await Promise.all([
    build({
      ...common,
      entryPoints: entryPoints('.entry.ts'),
      platform: 'node',
      target: 'node20',
      format: 'esm',
      external: Object.keys(optionalDependencies),
      // Bundled CommonJS packages still call require for Node's own modules.
      banner: {
        js: "import { createRequire as makeRequire } from 'node:module'; const require = makeRequire(import.meta.url);",
      },
    }),
    build({
      ...common,
      entryPoints: entryPoints('.page.tsx'),
      minify: true,
      jsx: 'automatic',
      jsxImportSource: 'preact',
    }),
  ]);
}

function entryPoints(suffix: string): { in: string; out: string }[] {
  return ['aggregator', 'launcher', 'slurm', 'templates']
    .filter((folder) => existsSync(installed(folder)))
    .flatMap((folder) =>
      readdirSync(installed(folder), { recursive: true, encoding: 'utf8' })
        .filter((file) => file.endsWith(suffix))
        .map((file) => ({ in: installed(folder, file), out: basename(file, suffix) })),
    );
}
