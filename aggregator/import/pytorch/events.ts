// Reads the events and the header of one process, as PyTorch's profiler (Kineto) wrote them.
import { basename } from 'node:path';
import { Api, formatLimits } from '../../../tables/records.ts';
import type { Capture } from '../capture.ts';
import { screen } from '../screening.ts';
import { CollectiveEvidence } from './collectives.ts';
import { callApis, copyCategories, type Event, kernelCategories } from './event.ts';
import { GlooCalls } from './gloo.ts';

/** The keys that are read beside `traceEvents`. */
export interface Header {
  distributedInfo?: { rank?: number; world_size?: number; nccl_version?: string; pg_config?: ProcessGroup[] };
  deviceProperties?: { id: number; name: string }[];
  baseTimeNanoseconds?: string | number;
  host_name?: string;
  traceName?: string;
  cuda_runtime_version?: number;
  hip_runtime_version?: number;
}

export interface ProcessGroup {
  pg_name?: string;
  pg_desc?: string;
  ranks?: number[];
}

export const headerKeys: readonly string[] = [
  'distributedInfo',
  'deviceProperties',
  'baseTimeNanoseconds',
  'host_name',
  'traceName',
  'cuda_runtime_version',
  'hip_runtime_version',
] satisfies (keyof Header)[];

/** A double holds microseconds to three places only below 8.8e12. */
export const wideTimes = /("ts":\s*)((?:\d{14,}|8[7-9]\d{11}|9\d{12})\.\d+|\d{17,})(?=[\s,}])/g;

export class PytorchReader {
  private readonly evidence = new CollectiveEvidence();
  private readonly copyNames = new Map<string, string>();

  private readonly gloo = new GlooCalls();

  constructor(readonly capture: Capture) {}

  finish(header: Header): void {
    const { capture } = this;
    const { info } = capture;
    const { rank, world_size: size, nccl_version: version, pg_config: groups } = header.distributedInfo ?? {};
    const isCount = (value?: number): value is number => Number.isInteger(value) && Number(value) >= 0;
    if (isCount(rank)) Object.assign(info, { rank, rank_source: 'metadata' });
    if (isCount(size) && size <= formatLimits.ranks) info.size = size;
    if (version) info.rccl = { version: String(version) };
    const names = capture.isJoined ? [] : [capture.label, header.traceName];
    const host = header.host_name ?? names.map((name) => hostIn(`${name}`, info.pid)).find(Boolean);
    if (host) info.host = String(host);
    if (/^\d+$/.test(`${header.baseTimeNanoseconds}`)) capture.epochNs = BigInt(header.baseTimeNanoseconds as string);
    const runtime = header.hip_runtime_version ?? header.cuda_runtime_version;
    info.gpu_runtime = { backend: 'pytorch', version: String(runtime ?? '') };
    if (Array.isArray(header.deviceProperties)) {
      info.agents = header.deviceProperties.map(({ id, name, ...properties }, index) => {
        const places = { id: Number(id) || 0, logical_id: index, type_index: index };
        return {
          ...places,
          type: 'GPU',
          name: String(name ?? ''),
          properties,
          caches: [],
          mem_banks: [],
          io_links: [],
        };
      });
    }
    // Without them, a GPU that is not seen is not known to be idle.
    if (capture.rows.count('kernel') === 0) info.recordsKernels = false;
    screen(capture);
    this.evidence.describeKernels(capture, Array.isArray(groups) ? groups : []);
    this.gloo.finish(capture);
    capture.rows.release();
  }

  add(event: Event): void {
    if (event.ph !== 'X') return;
    const category = event.cat;
    const args = event.args ?? {};
    const api = callApis.get(category);
    const isFrame = category === 'python_function';
    if (api === undefined && !isFrame && !kernelCategories.has(category) && !copyCategories.has(category)) return;
    const { capture } = this;
    // The profiler gives no times to work that it saw only in part.
    const start = event.ts === 0 && !event.dur ? Number.NaN : capture.fromMicroseconds(event.ts);
    const end = start + Math.round((event.dur ?? 0) * 1000);
    const name = String(event.name);
    const correlation = args.correlation ?? 0;
    const thread = Number(event.tid) || 0;
    if (isFrame) {
      // A method's name goes on with its object's address, of which there may be millions.
      const short = name.startsWith('<built-in method') ? name.split(' of ')[0] : name;
      if (end > start) capture.rows.add('frameStart', { start, end, thread, name: short }, start);
      return;
    }
    if (api !== undefined) {
      // Tools that join files renumber the processes, but not their threads.
      capture.info.pid ??= Number(args.pid_raw ?? /\d+$/.exec(`${event.pid}`)?.[0]) || undefined;
      capture.addCall({ start, end, thread, api, name, correlation }, this.gloo.add(name, start, end, thread, args));
      this.evidence.addHostEvent(name, start, end, thread, args);
      return;
    }
    const agent = args.device ?? Number(event.pid);
    const stream = args.stream ?? Number(event.tid);
    if (copyCategories.has(category)) {
      const [copy, { bytes }] = [this.copyName(name), args];
      const ends = { agent: copy.endsWith('_HOST') ? -1 : agent, source: copy.includes('COPY_DEVICE') ? agent : -1 };
      capture.addMemory({ start, end, api: Api.memoryCopy, name: copy, stream, correlation, bytes, ...ends });
      return;
    }
    const { grid, block } = args;
    const row = {
      start,
      end,
      name,
      agent,
      stream,
      correlation,
      dispatch: capture.rows.count('kernel') + 1,
      gridX: grid && block && grid[0] * block[0],
      gridY: grid && block && grid[1] * block[1],
      gridZ: grid && block && grid[2] * block[2],
      workgroupX: block?.[0],
      workgroupY: block?.[1],
      workgroupZ: block?.[2],
      lds: args['shared memory'],
      vgprs: args['registers per thread'],
    };
    // PyTorch also marks the copies and casts that it runs inside a collective's operator.
    const isMarked = args['Collective name'] !== undefined && !/\bat::|^__amd_rocclr_/.test(name);
    const kernel = capture.addKernel(row, isMarked);
    if (kernel) this.evidence.addKernel(kernel, args);
  }

  /** `Memcpy HtoD (Pinned -> Device)` as rocprofv3 names it. */
  private copyName(name: string): string {
    let known = this.copyNames.get(name);
    if (!known) {
      const sides = /\b([HDAP])to([HDAP])\b/.exec(name) ?? /(Host|Device)To(Host|Device)/.exec(name);
      const [from, to] = (sides?.slice(1) ?? []).map((side) => (side[0] === 'H' ? 'HOST' : 'DEVICE'));
      known = sides ? `MEMORY_COPY_${from}_TO_${to}` : /memset|fill/i.test(name) ? 'MEMORY_SET' : 'MEMORY_COPY_NONE';
      this.copyNames.set(name, known);
    }
    return known;
  }
}

/** TensorBoard's handler names a file HOST_PID.TIME.pt.trace.json. */
function hostIn(path: string, pid: number | undefined): string | undefined {
  const [, host, digits] = /^(.+)_(\d+)\.(?:\w+\.)?\d+\.pt\.trace\./.exec(basename(path)) ?? [];
  return Number(digits) === pid ? host : undefined;
}
