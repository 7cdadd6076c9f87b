// Writes a capture as a trace of ours, in order of time, as the recorder would have.
import { statSync } from 'node:fs';
import { Api, domainOfApi, MessageFlag } from '../../tables/records.ts';
import type { FilePart } from '../model/job.ts';
import { maskInfo } from '../model/masked-info.ts';
import type { ProcessInfo } from '../model/process-info.ts';
import { TraceWriter } from '../store/trace-writer.ts';
import type { Capture } from './capture.ts';
import type { RcclCall, RcclKernel } from './collectives/model.ts';
import { HostStacks, samplePeriodNs } from './host-stacks.ts';
import { Launches } from './launches.ts';
import type { ReplayedRow } from './spool-layouts.ts';

/** These take the grid in work-items, where other launches take it in blocks. PyTorch gives either as it was passed. */
const itemLaunches = /^hip(Ext|Hcc)ModuleLaunchKernel/;

export function convert(capture: Capture): FilePart {
  const path = `${capture.scratchPath}.rhpc.zst`;
  const originNs = Number.isFinite(capture.firstNs) ? capture.firstNs : 0;
  const writer = new TraceWriter(path, maskInfo(infoOf(capture)));
  const links = linksOf(capture.rcclKernels);
  const launches = new Launches();
  const stacks = isSampled(capture) ? new HostStacks(writer, capture, capture.rows.count('frameStart') > 0) : undefined;
  const rcclCalls = capture.domainsLeftOut.has('rccl')
    ? []
    : capture.rcclCalls.toSorted((a, b) => a.end - b.end).reverse();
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
    if (capture.source === 'pytorch' && itemLaunches.test(launch?.name ?? '')) {
      row.gridX /= row.workgroupX || 1;
      row.gridY /= row.workgroupY || 1;
      row.gridZ /= row.workgroupZ || 1;
    }
    if (row.link) row.link = links.get(capture.linked[row.link - 1]) ?? 0;
    writer.add('kernel', shifted(row));
  };
  capture.rows.replay({
    rangeStart: (row) => {
      // A short kernel can end before its launch returns.
      if (row.api === Api.pushedRange) launches.openRange(row);
      else launches.addCall(row);
      stacks?.open(row, false);
    },
    frameStart: (row) => stacks?.open(row, true),
    call: (row) => {
      launches.addCall(row);
      if (!capture.domainsLeftOut.has(domainOfApi[row.api]) && !stacks?.isRepeat(row)) writer.add('call', shifted(row));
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
  stacks?.finish();
  for (const row of capture.instructions.values()) writer.add('instruction', row);
  writer.close(capture.whole ? 'exit' : null);
  capture.rows.remove();
  return { label: capture.label, path, offset: 0, bytes: statSync(path).size };
}

const isSampled = ({ source, operators, rows }: Capture): boolean =>
  source === 'pytorch' && operators + rows.count('frameStart') > 0;

function infoOf(capture: Capture): ProcessInfo {
  const { info, source, rows, notices, dropped, kernelsEndNs, baseNs } = capture;
  const origin = String(capture.spanNs?.[0] ?? baseNs);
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
    dropped_events: dropped || undefined,
    gpu_stopped:
      kernelsEndNs === undefined ? undefined : { boot_ns: String(baseNs + BigInt(Math.round(kernelsEndNs))) },
    sampling: isSampled(capture) ? { period_ns: samplePeriodNs } : undefined,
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
  const { kernel, request } = row;
  const { posted, completed, receive } = MessageFlag;
  const isPost = request !== undefined && row.name !== kernel?.name;
  const call = writer.add('call', {
    ...row,
    api: kernel?.onHost ? Api.mpi : Api.rccl,
    bytes: isPost ? 0 : kernel?.bytes,
  });
  if (!kernel?.match) return;
  const { bytes, datatype, stream, transfers, onHost, operation = 'unknown', count = -1, partner = -1 } = kernel;
  const flags = !onHost || isPost ? posted : request ? completed : posted | completed;
  const communicator = JSON.stringify(kernel.match.communicator);
  const common = { call, communicator, request, link: onHost ? 0 : links.get(kernel) };
  if (!transfers) {
    const { sequence } = kernel.match;
    writer.add('collective', { ...common, flags, sequence, bytes, operation, root: partner, count, datatype, stream });
  }
  for (const { receives, partner: peer, sequence, bytes } of transfers ?? []) {
    if (peer !== undefined)
      writer.add('message', { ...common, flags: flags | (receives ? receive : 0), peer, sequence, bytes });
  }
}
