// Writes a capture as a trace of ours, in order of time, as the recorder would have.
import { statSync } from 'node:fs';
import { Api, domainOfApi, MessageFlag } from '../../tables/records.ts';
import { formatCount } from '../base/units.ts';
import type { FilePart } from '../model/job.ts';
import { maskInfo } from '../model/masked-info.ts';
import type { ProcessInfo } from '../model/process-info.ts';
import { TraceWriter } from '../store/trace-writer.ts';
import type { Capture } from './capture.ts';
import { isPointToPoint, type RcclCall, type RcclKernel } from './collectives/model.ts';
import { Launches } from './launches.ts';
import type { ReplayedRow } from './spool-layouts.ts';

export function convert(capture: Capture): FilePart {
  const path = `${capture.scratchPath}.rhpc.zst`;
  const originNs = Number.isFinite(capture.firstNs) ? capture.firstNs : 0;
  const writer = new TraceWriter(path, maskInfo(infoOf(capture)));
  const links = linksOf(capture.rcclKernels);
  const launches = new Launches();
  const rcclCalls = capture.domainsLeftOut.has('rccl') ? [] : capture.rcclCalls.toSorted((a, b) => b.end - a.end);
  const writeRcclCalls = (untilNs: number): void => {
    while (rcclCalls.length > 0 && rcclCalls[rcclCalls.length - 1].end < untilNs) {
      const call = rcclCalls.pop() as RcclCall;
      writeRcclCall(writer, { ...call, start: call.start - originNs, end: call.end - originNs }, links);
    }
  };
  const shifted = <Row extends { start: number; end: number }>(row: Row): Row => {
    writeRcclCalls(row.end);
    row.start -= originNs;
    row.end -= originNs;
    return row;
  };
  const kernel = (row: ReplayedRow<'kernel'>): void => {
    const launch = launches.find(row.correlation);
    row.thread ||= launch?.thread ?? 0;
    row.range ||= launch?.range ?? '';
    if (row.link) row.link = links.get(capture.rcclKernels[row.link - 1]) ?? 0;
    writer.add('kernel', shifted(row));
  };
  capture.rows.replay({
    rangeStart: (row) => launches.openRange(row),
    call: (row) => {
      launches.addCall(row);
      if (!capture.domainsLeftOut.has(domainOfApi[row.api])) writer.add('call', shifted(row));
    },
    kernel,
    countedKernel: capture.rows.count('kernel') === 0 ? kernel : undefined,
    memory: (row) => {
      row.thread ||= launches.find(row.correlation)?.thread ?? 0;
      writer.add('memory', shifted(row));
    },
    counter: (row) => {
      if (row.start < originNs) row.start = row.end = originNs;
      row.range ||= launches.find(row.correlation)?.range ?? '';
      writer.add('counter', shifted(row));
    },
  });
  writeRcclCalls(Number.POSITIVE_INFINITY);
  for (const row of capture.instructions.values()) writer.add('instruction', row);
  writer.close(capture.whole ? 'exit' : null);
  capture.rows.remove();
  return { label: capture.label, path, offset: 0, bytes: statSync(path).size };
}

function infoOf(capture: Capture): ProcessInfo {
  const { info, source, rows, lost } = capture;
  const origin = String(capture.spanNs?.[0] ?? capture.baseNs);
  const notices = [...capture.notices];
  if (lost > 0) notices.push(`${capture.label}: ${formatCount(lost)} events are unreadable or have impossible times.`);
  const tracedKernels = rows.count('kernel') + rows.count('countedKernel') > 0;
  return {
    ...info,
    pid: info.pid ?? 0,
    source,
    origin: { boot_ns: origin, real_ns: source === 'pytorch' ? origin : null },
    gpu_runtime: tracedKernels ? (info.gpu_runtime ?? { backend: source, version: '' }) : undefined,
    serialised: rows.count('counter') > 0 || undefined,
    pc_sampling: capture.instructions.size > 0 ? capture.sampling : undefined,
    notices,
    lost_events: lost || undefined,
  } as ProcessInfo;
}

/** Kernels of one call share a link. Those that are in no collective or message have none. */
function linksOf(kernels: RcclKernel[]): Map<RcclKernel, number> {
  const links = new Map<RcclKernel, number>();
  for (const kernel of kernels) if (kernel.match || kernel.ownLink) links.set(kernel, kernel.ownLink ?? links.size + 1);
  for (const kernel of kernels) if (kernel.partOf?.match) links.set(kernel, links.get(kernel.partOf) as number);
  return links;
}

function writeRcclCall(writer: TraceWriter, row: RcclCall, links: Map<RcclKernel, number>): void {
  const { kernel } = row;
  const call = writer.add('call', { ...row, api: Api.rccl, bytes: kernel?.bytes });
  if (!kernel?.match) return;
  const { bytes, datatype, stream, operation = 'unknown', count = -1, partner = -1 } = kernel;
  const { sequence } = kernel.match;
  const common = {
    call,
    communicator: JSON.stringify(kernel.match.communicator),
    sequence,
    bytes,
    link: links.get(kernel),
  };
  if (isPointToPoint(kernel)) {
    const flags = MessageFlag.posted | (operation === 'recv' ? MessageFlag.receive : 0);
    writer.add('message', { ...common, flags, peer: partner });
  } else {
    writer.add('collective', {
      ...common,
      flags: MessageFlag.posted,
      operation,
      root: partner,
      count,
      datatype,
      stream,
    });
  }
}
