// Each test file runs in a folder of its own, so a program that writes where it stands cannot dirty the checkout.
import { chmodSync, mkdtempSync, rmSync } from 'node:fs';
import { afterAll } from 'vitest';

const before = process.cwd();
// Outside /tmp, so the test cluster's nodes share it.
const folder = mkdtempSync('/var/tmp/rocprof-hpc-cwd-');
chmodSync(folder, 0o755);
process.chdir(folder);

afterAll(() => {
  process.chdir(before);
  rmSync(folder, { recursive: true, force: true });
});
