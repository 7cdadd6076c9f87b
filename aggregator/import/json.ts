// Tells rocprofv3's JSON from PyTorch's by the keys at the top, and hands each to its reader.
import type { FilePart } from '../model/job.ts';
import { type Capture, ForeignFile, type NewCapture } from './capture.ts';
import { contentsOf } from './contents.ts';
import { JsonStream } from './json-stream.ts';
import { otherKeys } from './other-formats.ts';
import { headerKeys, wideTimes } from './pytorch/events.ts';
import { PytorchFile } from './pytorch/file.ts';
import { ProcessReader } from './rocprofv3/json.ts';

const processesKey = 'rocprofiler-sdk-tool';
const wholeValue = /^(\[)(\d+)/;

/** Several documents may follow each other, as `cat` leaves them. */
export async function readJson(file: FilePart, newCapture: NewCapture): Promise<void> {
  const json = new JsonStream(contentsOf(file));
  const unread: (ProcessReader | undefined)[] = [];
  const made: Capture[] = [];
  const documents: PytorchFile[] = [];
  const make: NewCapture = (source) => made[made.push(newCapture(source)) - 1];
  const keys: string[] = [];
  try {
    for (let kind = await json.document(); kind; kind = await json.document()) {
      if (kind === 'other' && made.length > 0) throw json.fault('more follows the end of the JSON');
      if (kind === 'other') break;
      const pytorch = new PytorchFile(make);
      documents.push(pytorch);
      json.wideNumbers = wideTimes;
      if (kind === 'list') await pytorch.readEvents(json);
      for await (const key of kind === 'object' ? json.keys() : []) {
        keys.push(key);
        json.wideNumbers = key === 'baseTimeNanoseconds' ? wholeValue : wideTimes;
        if (key === processesKey) {
          for await (const _ of json.elements()) {
            const capture = make('rocprofv3');
            const reader = new ProcessReader(capture);
            unread.push((await reader.read(json)) ? undefined : reader);
            capture.dropped += json.takeUnreadable();
            capture.rows.release();
          }
        } else if (key === 'traceEvents') await pytorch.readEvents(json);
        else if (headerKeys.includes(key)) Object.assign(pytorch.header, { [key]: await json.value() });
        else await json.skip();
      }
      if (made.length === 0) break;
    }
    if (unread.some(Boolean)) await readAgain(file, unread);
  } finally {
    json.close();
    if (documents.length === 1 && documents[0].isJoined) await readApart(file, documents[0]);
    for (const document of documents) document.finish();
  }
  if (documents.length > 1) for (const capture of made) capture.isJoined = true;
  if (made.some((capture) => !capture.isEmpty)) return;
  const refusal = otherKeys(keys) ?? documents[0]?.refusal();
  if (refusal || !(keys.includes(processesKey) || keys.includes('traceEvents') || made[0]?.dropped))
    throw refusal ?? new ForeignFile("it is neither rocprofv3's JSON nor a trace of PyTorch's profiler");
}

async function readApart(file: FilePart, joined: PytorchFile): Promise<void> {
  const json = new JsonStream(contentsOf(file));
  json.wideNumbers = wideTimes;
  try {
    if ((await json.document()) === 'list') return await joined.readApart(json);
    for await (const key of json.keys()) {
      if (key === 'traceEvents') return await joined.readApart(json);
      await json.skip();
    }
  } finally {
    json.close();
  }
}

async function readAgain(file: FilePart, readers: (ProcessReader | undefined)[]): Promise<void> {
  const json = new JsonStream(contentsOf(file));
  try {
    while ((await json.document()) === 'object') {
      for await (const key of json.keys()) {
        if (key !== processesKey) await json.skip();
        else for await (const _ of json.elements()) await (readers.shift()?.readAgain(json) ?? json.skip());
      }
    }
  } finally {
    json.close();
  }
}
