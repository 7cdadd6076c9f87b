import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import protobuf from 'protobufjs';
import { expect, test } from 'vitest';
import { ms } from '../support/jobs.ts';
import { hostileName, reportOf, sampledJob, steps } from './jobs.ts';

const Profile = protobuf
  .parse(`syntax = "proto3";
    message Profile {
      repeated Kind kinds = 1; repeated Sample samples = 2; repeated Location locations = 4;
      repeated Function functions = 5; repeated string texts = 6;
    }
    message Kind { int32 name = 1; }
    message Sample { repeated int32 locations = 1; repeated int64 values = 2; repeated Label labels = 3; }
    message Label { int32 key = 1; int32 text = 2; }
    message Location { int32 id = 1; repeated Line lines = 4; }
    message Line { int32 function = 1; int32 line = 2; }
    message Function { int32 id = 1; int32 name = 2; int32 file = 4; }`)
  .root.lookupType('Profile');

/** By thread and stack, the milliseconds of each kind. */
function timesIn(path) {
  const { kinds, samples, locations, functions, texts } = Profile.decode(gunzipSync(readFileSync(path)));
  const named = (location) =>
    locations
      .find(({ id }) => id === location)
      .lines.map((line) => `${texts[functions.find(({ id }) => id === line.function).name]}:${line.line}`);
  return Object.fromEntries(
    samples.map(({ locations: stack, values, labels }) => [
      `${texts[labels[0].text]} thread: ${stack.flatMap(named).reverse().join(' ')}`,
      Object.fromEntries(kinds.map(({ name }, index) => [texts[name], Number(values[index]) / ms / steps])),
    ]),
  );
}

test("pprof has each rank's stacks and the job's, without the sleep of helper threads", async () => {
  const { folder } = await reportOf(sampledJob(), { settings: { ROCPROF_OUTPUT_FORMAT: 'pprof' } });
  const files = readdirSync(join(folder, 'pprof')).filter((name) => name.endsWith('.gz'));
  expect(files).toEqual(['job.pb.gz', 'rank-0.pb.gz', 'rank-1.pb.gz']);
  const [job, , slow] = files.map((name) => timesIn(join(folder, 'pprof', name)));
  const loading = 'main thread: main:8 load:21 libc.so.6+0x200:0';
  expect(slow).toEqual({
    'main thread: main:7 solve:3': { running: 10, blocked: 0, wall: 10 },
    [`main thread: main:7 solve:4 ${hostileName}:20`]: { running: 20, blocked: 0, wall: 20 },
    [loading]: { running: 0, blocked: 50, wall: 50 },
  });
  expect(job[loading]).toEqual({ running: 0, blocked: 70, wall: 70 });
  expect(Object.values(job).reduce((sum, { wall }) => sum + wall, 0)).toBe(2 * 80);
});
