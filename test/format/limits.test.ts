// Whole frames that are past a stated limit cost that frame alone, within a cap on memory.
import { execFileSync } from 'node:child_process';
import { appendFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { FrameKind, formatLimits } from '../../tables/records.ts';
import { mustRun, rocprofHpc } from '../support/cli.ts';
import { traceOf } from '../support/jobs.ts';
import { scratchFolder, tracesIn } from '../support/traces.ts';

function varints(...values) {
  const bytesOf = (value) => (value < 128 ? [value] : [(value % 128) + 128, ...bytesOf(Math.floor(value / 128))]);
  return Buffer.from(values.flatMap(bytesOf));
}

function frameOf(kind, content) {
  const file = join(scratchFolder(), 'content');
  writeFileSync(file, content);
  const body = execFileSync('zstd', ['-1', '--stdout', file]);
  const envelope = Buffer.alloc(48);
  envelope.write('5e2a4d182800000052485043', 'hex');
  envelope.writeUInt16LE(1, 12);
  envelope.writeUInt16LE(kind, 14);
  envelope.writeUInt32LE(9, 16);
  envelope.writeUInt32LE(body.length, 20);
  const check = envelope.subarray(0, 44).reduce((hash, byte) => Math.imul(hash ^ byte, 16777619), 2166136261);
  envelope.writeInt32LE(check, 44);
  return Buffer.concat([envelope, body]);
}

const { frameBytes, textBytes } = formatLimits;
const { events, info } = FrameKind;

test.each([
  ['size', events, () => Buffer.alloc(frameBytes + 1), 'larger than the format allows'],
  ['rows', events, () => varints(0, 0, 2 ** 40, 1), 'more rows than the format allows'],
  ['names', events, () => varints(2 ** 40), 'too many texts'],
  ['name length', events, () => Buffer.concat([varints(1, textBytes + 1), Buffer.alloc(textBytes + 1)]), 'is longer'],
  ['nesting', info, () => `{"command":${'['.repeat(2e7)}${']'.repeat(2e7)}}`, 'nested deeper'],
])('%s', async (_, kind, content, reason) => {
  const folder = scratchFolder();
  const writer = traceOf(folder, 0, 1);
  writer.add('call', { end: 5, name: 'kept' });
  writer.close();
  appendFileSync(tracesIn(folder)[0], frameOf(kind, content()));
  const { stdout } = await mustRun(['prlimit', '--data=500000000', rocprofHpc, 'report', folder, '--json']);
  expect(JSON.parse(stdout)).toMatchObject({
    calls: [{ name: 'kept', count: 1 }],
    findings: [{ kind: 'incomplete', text: expect.stringContaining(reason) }],
  });
});
