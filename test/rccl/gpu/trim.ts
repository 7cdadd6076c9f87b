// npx tsx trim.ts FROM TO: copies a folder of traces, leaving out of their info what names the machine or is large.
// Frames of events stay byte for byte.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { addon } from '../../../aggregator/store/addon.ts';
import { withTrace } from '../../../aggregator/store/trace-file.ts';
import { FrameKind } from '../../../tables/records.ts';

const [from, to] = process.argv.slice(2);
const dropped = ['ancestors', 'cwd', 'libraries', 'machine', 'environment', 'configuration'];
const envelopeBytes = 48;
const [decoder, encoder] = [new (addon().Decoder)(), new (addon().Encoder)()];

mkdirSync(to, { recursive: true });
for (const file of readdirSync(from, { recursive: true }).filter((name) => name.endsWith('.rhpc.zst'))) {
  const trace = readFileSync(join(from, file));
  const frames = withTrace({ path: join(from, file), offset: 0, bytes: trace.length }, ({ frames }) => frames);
  const parts = frames.map(({ kind, index, offset, bytes, lastNs }) => {
    if (kind !== FrameKind.info) return trace.subarray(offset - envelopeBytes, offset + bytes);
    const info = JSON.parse(decoder.info(trace.subarray(offset, offset + bytes)));
    for (const key of dropped) delete info[key];
    if (info.command) info.command = info.command.map((word) => basename(word));
    return encoder.info(JSON.stringify(info), index, lastNs);
  });
  writeFileSync(join(to, basename(file).replace(/\.\d+\./, '.')), Buffer.concat(parts));
}
