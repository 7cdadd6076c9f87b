// Tells rocprofv3's JSON from PyTorch's by the keys at the top, and hands each to its reader.
import type { FilePart } from '../model/job.ts';
import { ForeignFile, type NewCapture } from './capture.ts';
import { contentsOf } from './contents.ts';
import { JsonStream } from './json-stream.ts';
import { type Header, headerKeys, PytorchReader, wideTimes } from './pytorch/events.ts';
import { ProcessReader } from './rocprofv3/json.ts';

const processesKey = 'rocprofiler-sdk-tool';
const wholeValue = /^(\[)(\d+)/;

export async function readJson(file: FilePart, newCapture: NewCapture): Promise<void> {
  const json = new JsonStream(contentsOf(file));
  const header: Record<string, unknown> = {};
  const unread: (ProcessReader | undefined)[] = [];
  let pytorch: PytorchReader | undefined;
  let latest: ReturnType<NewCapture> | undefined;
  try {
    for await (const key of (await json.startsWithObject()) ? json.keys() : []) {
      json.wideNumbers = key === 'baseTimeNanoseconds' ? wholeValue : wideTimes;
      if (key === processesKey) {
        for await (const _ of json.elements()) {
          latest = newCapture('rocprofv3');
          const reader = new ProcessReader(latest);
          unread.push((await reader.read(json)) ? undefined : reader);
          latest.rows.release();
        }
      } else if (key === 'traceEvents' && !pytorch) {
        latest = newCapture('pytorch');
        pytorch = new PytorchReader(latest);
        await pytorch.readEvents(json);
      } else if (headerKeys.includes(key)) header[key] = await json.value();
      else await json.skip();
    }
    if (!latest) throw new ForeignFile("it is neither rocprofv3's JSON nor a trace of PyTorch's profiler");
    await json.finish();
    if (unread.some(Boolean)) await readAgain(file, unread);
  } finally {
    json.close();
    if (latest) latest.lost += json.unreadable;
    pytorch?.finish(header as Header);
  }
}

async function readAgain(file: FilePart, readers: (ProcessReader | undefined)[]): Promise<void> {
  const json = new JsonStream(contentsOf(file));
  try {
    for await (const key of json.keys()) {
      if (key !== processesKey) await json.skip();
      else for await (const _ of json.elements()) await (readers.shift()?.readAgain(json) ?? json.skip());
    }
  } finally {
    json.close();
  }
}
