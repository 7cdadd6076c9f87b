// Traces as plain objects, for tests that look at single rows.
import { mkdtempSync, readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll } from 'vitest';
import { tableLayouts } from '../../aggregator/model/batch.ts';
import { withTrace } from '../../aggregator/store/trace-file.ts';

const folders = [];
afterAll(() => {
  for (const folder of folders.splice(0)) rmSync(folder, { recursive: true, force: true });
});

/** A new folder, removed when the test file ends. It is outside /tmp, so the test cluster's nodes share it. */
export function scratchFolder() {
  folders.push(mkdtempSync('/var/tmp/rocprof-hpc-scratch-'));
  return folders.at(-1);
}

export function tracesIn(folder) {
  const files = readdirSync(folder, { recursive: true }).filter((file) => file.endsWith('.rhpc.zst'));
  return files.sort().map((file) => join(folder, file));
}

/** `{ info, damage, call: [rows], message: [rows], …, state: { call: [rows], … } }`, with texts as strings. */
export function readTrace(path) {
  return withTrace({ path, offset: 0, bytes: statSync(path).size }, (trace) => {
    const tables = rowsOf(trace.events());
    const state = trace.state();
    return { ...tables, state: rowsOf(state ? [state] : []), info: trace.info(), damage: trace.damage };
  });
}

function rowsOf(batches) {
  const tables = Object.fromEntries(tableLayouts.map(({ name }) => [name, []]));
  for (const batch of batches) {
    const callsBefore = tables.call.length;
    for (const { name: table, columns } of tableLayouts) {
      for (let index = 0; index < batch[table].length; index++) {
        const row = {};
        for (const { name, type } of columns) {
          const value = batch[table][name][index];
          row[name] = type === 'text' ? batch.texts[value] : value + (name === 'call' ? callsBefore : -0);
        }
        tables[table].push(row);
      }
    }
  }
  return tables;
}
