// Small files in the layouts of rocprofv3 and of PyTorch's profiler, and a way to look at what they become.
import { existsSync, mkdirSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { installed } from '../../aggregator/base/installation.ts';
import { withMerge } from '../../aggregator/commands/merge.ts';
import { importTraces, isImportable } from '../../aggregator/import/index.ts';
import { readTrace, scratchFolder, tracesIn } from '../support/traces.ts';

export const realData = (name) => installed('../shared/data', name);
export const hasRealData = existsSync(realData(''));

/** A folder with these files, packed where their names end in `.gz`. */
export function folderWith(files) {
  const folder = scratchFolder();
  for (const [name, contents] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(
      join(folder, name),
      name.endsWith('.gz') && !Buffer.isBuffer(contents) ? gzipSync(contents) : contents,
    );
  }
  return folder;
}

/** `{ traces, skipped }`, with each trace's rows as objects. */
export async function imported(folder, settings = {}) {
  const paths = readdirSync(folder, { recursive: true })
    .sort()
    .map((name) => join(folder, name));
  const partOf = (path) => ({ label: path, path, offset: 0, bytes: statSync(path).size });
  const [files, ours] = [paths.filter(isImportable).map(partOf), tracesIn(folder).map(partOf)];
  const { traces, skipped } = await importTraces(files, scratchFolder(), settings, ours);
  return { traces: traces.map(({ path }) => readTrace(path)), skipped };
}

/** The summary, and each instance of a collective in order of its number. */
export function merged(paths, settings = {}) {
  return withMerge([paths].flat(), { settings }, (merge) => {
    const instances = Array.from(merge.collectives(), (one) => ({
      ...one,
      members: one.members.map((member) => ({ ...member })),
    }));
    return { summary: merge.summary, instances: instances.sort((a, b) => a.sequence - b.sequence) };
  });
}

/** JSON in which a string that starts with `#` is a number with all its digits. */
export const json = (value, indent = 0) => JSON.stringify(value, null, indent).replace(/"#([\d.]+)"/g, '$1');

const csv = (rows) =>
  rows.map((row) => `${row.map((cell) => (typeof cell === 'string' ? `"${cell}"` : cell))}\n`).join('');

export const stencil = 'void solver::stencil<double, 7>(double*, int)';
export const rcclKernel = 'ncclDevKernel_Generic(ncclDevComm*, ncclWork*)';

/**
 * One process, as JSON and as CSV files by the end of their names. `kernels` are `[name, start, end, correlation]`, and
 * `calls` are `[kind, function, start, end, correlation]`, with times from `bootNs`.
 */
export function rocprofv3({
  kernels = [],
  calls = [],
  bootNs = 5n * 10n ** 12n,
  pid = 4321,
  host = 'n1',
  extra = {},
  config = {},
}) {
  const at = (ns) => bootNs + BigInt(ns);
  const times = (start, end) => ({ start_timestamp: `#${at(start)}`, end_timestamp: `#${at(end)}` });
  const names = ['', ...new Set(kernels.map(([name]) => name))];
  const kinds = ['NONE', 'KERNEL_DISPATCH', ...new Set(calls.map(([kind]) => kind))];
  const functions = [...new Set(calls.map(([kind, name]) => (kind.startsWith('MARKER') ? 'roctxThreadRangeA' : name)))];
  const agents = [
    {
      id: { handle: 70 },
      type: 1,
      node_id: 0,
      logical_node_id: 0,
      name: 'EPYC',
      mem_banks: [{ size_in_bytes: 8, flags: { NonVolatile: 1 } }],
    },
    {
      id: { handle: 71 },
      type: 2,
      node_id: 3,
      logical_node_id: 1,
      name: 'gfx942',
      hive_id: '#12609507387757274807',
      location_id: 25344,
      fw_version: { uCode: 92, Major: 1 },
    },
  ];
  const ofKind = (word) => calls.filter(([kind]) => kind.startsWith(word));
  const records = (word) =>
    ofKind(word).map(([kind, name, start, end, id]) => {
      const operation = functions.indexOf(word === 'MARKER' ? 'roctxThreadRangeA' : name);
      return {
        kind: kinds.indexOf(kind),
        operation,
        correlation_id: { internal: id },
        ...times(start, end),
        thread_id: pid,
      };
    });
  const process = {
    metadata: {
      node: { hostname: host },
      pid,
      init_time: `#${at(0)}`,
      fini_time: `#${at(1e12)}`,
      command: ['./app'],
      config,
    },
    agents,
    counters: extra.counters ?? [],
    strings: {
      buffer_records: kinds.map((kind) => ({ kind, operations: functions })),
      marker_api: ofKind('MARKER').map(([, value, , , key]) => ({ key, value })),
      ...extra.strings,
    },
    code_objects: [{ code_object_id: 0 }, { code_object_id: 1, agent_id: { handle: 71 }, uri: 'file:///app' }],
    kernel_symbols: names.map((name, id) => ({
      kernel_id: id,
      kernel_name: name && `_Z${id}.kd`,
      demangled_kernel_name: name && `${name} [clone .kd]`,
      arch_vgpr_count: 16,
    })),
    callback_records: { counter_collection: extra.counted ?? [] },
    buffer_records: {
      kernel_dispatch: kernels.map(([name, start, end, id = 0], index) => ({
        kind: 1,
        thread_id: pid,
        correlation_id: { internal: id, external: 0 },
        ...times(start, end),
        dispatch_info: {
          agent_id: { handle: 71 },
          queue_id: { handle: 1 },
          kernel_id: names.indexOf(name),
          dispatch_id: index + 1,
          group_segment_size: 512,
          workgroup_size: { x: 64, y: 1, z: 1 },
          grid_size: { x: 128, y: 2, z: 1 },
        },
      })),
      hip_api: records('HIP'),
      marker_api: records('MARKER'),
      rccl_api: records('RCCL'),
      ...extra.records,
    },
  };
  const callTable = (word) =>
    csv([
      'Domain Function Process_Id Thread_Id Correlation_Id Start_Timestamp End_Timestamp'.split(' '),
      ...ofKind(word).map(([kind, name, start, end, id]) => [kind, name, pid, pid, id, at(start), at(end)]),
    ]);
  const files = {
    'results.json': json({ 'rocprofiler-sdk-tool': [process] }),
    'agent_info.csv': csv([
      ['Node_Id', 'Logical_Node_Id', 'Agent_Type', 'Name'],
      [0, 0, 'CPU', 'EPYC'],
      [3, 1, 'GPU', 'gfx942'],
    ]),
    'kernel_trace.csv': csv([
      `Kind Agent_Id Queue_Id Thread_Id Dispatch_Id Kernel_Id Kernel_Name Correlation_Id Start_Timestamp End_Timestamp LDS_Block_Size
        VGPR_Count Workgroup_Size_X Workgroup_Size_Y Workgroup_Size_Z Grid_Size_X Grid_Size_Y Grid_Size_Z`.split(/\s+/),
      ...kernels.map(([name, start, end, id = 0], index) => [
        'KERNEL_DISPATCH',
        'Agent 1',
        1,
        pid,
        index + 1,
        names.indexOf(name),
        name,
        id,
        at(start),
        at(end),
        512,
        16,
        64,
        1,
        1,
        128,
        2,
        1,
      ]),
    ]),
    'hip_api_trace.csv': callTable('HIP'),
    'marker_api_trace.csv': callTable('MARKER'),
    'rccl_api_trace.csv': callTable('RCCL'),
  };
  /** Those whose names match, under a prefix. */
  const named = (prefix, wanted = /./) =>
    Object.fromEntries(
      Object.entries(files).flatMap(([name, text]) => (wanted.test(name) ? [[`${prefix}_${name}`, text]] : [])),
    );
  return { files, named };
}

/** One rank's trace. Each of `collectives` has `label`, `start` and `end` in microseconds, and perhaps `count` and `args`. */
export function pytorch(rank, size, collectives, header = {}, more = []) {
  const host = { ph: 'X', pid: 100 + rank, tid: 100 + rank };
  const traceEvents = collectives.flatMap(({ label = 'all_reduce', count = 1000, start, end, args }, index) => {
    const correlation = index + 1;
    return [
      {
        ...host,
        cat: 'user_annotation',
        name: `nccl:${label}`,
        ts: start - 9,
        dur: 6,
        args: { 'Input Dims': [[count]], 'Input type': ['float'] },
      },
      { ...host, cat: 'cuda_runtime', name: 'hipExtLaunchKernel', ts: start - 7, dur: 2, args: { correlation } },
      {
        ph: 'X',
        cat: 'kernel',
        name: rcclKernel,
        pid: 0,
        tid: 4,
        ts: start,
        dur: end - start,
        args: { device: 0, stream: 4, correlation, ...args },
      },
    ];
  });
  return json(
    {
      schemaVersion: 1,
      distributedInfo: { rank, world_size: size },
      traceEvents: [...traceEvents, ...more],
      ...header,
    },
    1,
  );
}
