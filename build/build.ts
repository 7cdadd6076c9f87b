// Builds everything into dist/. Name steps to run only those: `npm run build -- native`.
import { rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { installed } from '../aggregator/base/installation.ts';
import { bundle } from './bundle.ts';
import { noteInstallInFront } from './front.ts';
import { buildNative } from './native.ts';
import { writeSchema } from './schema.ts';

const steps: Record<string, () => Promise<void>> = { native: buildNative, bundle, schema: writeSchema };
const named = process.argv.slice(2);
// For a git URL, npm first installs in a clone that it only packs, and what is built there would be thrown away.
if (process.env._PACOTE_NO_PREPARE_) process.exit();
try {
  for (const [name, run] of Object.entries(steps)) {
    if (named.length === 0 || named.includes(name)) await run();
  }
  // For compute nodes, where no module may have put Node on PATH.
  rmSync(installed('dist/node'), { force: true });
  symlinkSync(process.execPath, installed('dist/node'));
  writeFileSync(installed('dist/node.libraries'), `${process.env.LD_LIBRARY_PATH ?? ''}\n`);
  await noteInstallInFront(installed(), installed());
} catch (error) {
  console.error(`rocprof-hpc: the build failed: ${(error as Error).message}`);
  process.exitCode = 1;
}
