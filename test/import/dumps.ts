// Writes dumps as PyTorch's flight recorder does, for jobs that are told rank by rank.
import { utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { scratchFolder } from '../support/traces.ts';

export const startNs = 1.7e18;

/** Protocol 2 of JSON's values. */
export function pickled(value) {
  const word = (code, write, bytes) => {
    const buffer = Buffer.alloc(bytes);
    write(buffer);
    return [Buffer.from(code, 'latin1'), buffer];
  };
  const around = (open, parts, close) => [Buffer.from(open), ...parts.flatMap(encode), Buffer.from(close)];
  const encode = (part) => {
    if (part === null || typeof part === 'boolean') return [Buffer.of(part === null ? 0x4e : part ? 0x88 : 0x89)];
    if (typeof part === 'number') return word('\x8a\x08', (to) => to.writeBigInt64LE(BigInt(part)), 8);
    if (typeof part === 'string')
      return [...word('X', (to) => to.writeUInt32LE(Buffer.byteLength(part)), 4), Buffer.from(part)];
    return Array.isArray(part) ? around('](', part, 'e') : around('}(', Object.entries(part).flat(), 'u');
  };
  return Buffer.concat([Buffer.of(0x80, 2), ...encode(value), Buffer.from('.')]);
}

/**
 * Calls `run` with each rank's `Recorder`, and gives the folder. `groups` has the members of the groups besides the
 * default one, by description. A rank's ring keeps `kept` entries. `writtenNs` is the files' time.
 */
export function writeDumps(size, run, options = {}) {
  const { groups = {}, json = false, kept = Infinity, onlyActive = false, without = [], writtenNs } = options;
  const { folder = scratchFolder() } = options;
  const all = { default_pg: [...Array(size).keys()], ...groups };
  for (const rank of all.default_pg.filter((one) => !without.includes(one))) {
    const recorder = new Recorder(rank, all);
    run(recorder, rank);
    const entries = recorder.entries.slice(-kept).filter(({ state }) => !onlyActive || state !== 'completed');
    const dump = { version: '2.10', ...recorder.tables(), entries };
    const path = join(folder, `trace_rank_${rank}${json ? '.json' : ''}`);
    const withoutFrames = (key, value) => (key === 'frames' ? undefined : (value ?? 0));
    writeFileSync(path, json ? JSON.stringify(dump, withoutFrames) : pickled(dump));
    if (writtenNs) utimesSync(path, writtenNs / 1e9, writtenNs / 1e9);
  }
  return folder;
}

class Recorder {
  entries = [];
  nowNs = startNs;
  /** Of the entries from here on. */
  state = 'completed';

  constructor(rank, all) {
    this.rank = rank;
    const own = Object.entries(all).flatMap(([desc, ranks], name) =>
      ranks.includes(rank) ? { name, desc, ranks } : [],
    );
    this.groups = own.map((group, id) => ({ ...group, id, collectives: 0, batches: 0, enqueued: -1, completed: -1 }));
  }

  collective(name = 'all_reduce', on = 'default_pg', fields = {}) {
    const group = this.groups.find(({ desc }) => desc === on);
    this.enqueue(group, ++group.collectives);
    this.add(group, name, fields);
  }

  /** Each is such as `['send', 1]`, with a world rank. Several make a batch. */
  messages(transfers, on = 'default_pg') {
    const group = this.groups.find(({ desc }) => desc === on);
    this.enqueue(group, ++group.batches);
    const part = transfers.length > 1 ? { state: 'scheduled', retired: false } : {};
    for (const [kind, peer] of transfers) {
      const [own, other] = [this.rank, peer].map((rank) => group.ranks.indexOf(rank));
      this.add(group, `${kind} ${own}${kind === 'send' ? '->' : '<-'}${other}`, { is_p2p: true, ...part });
    }
    if (transfers.length > 1) this.add(group, 'coalesced', { input_sizes: [], input_dtypes: [] });
  }

  enqueue(group, number) {
    group.enqueued = number;
    if (this.state === 'completed') group.completed = number;
  }

  add(group, name, fields) {
    this.nowNs += 2 ** 20;
    const frames = [
      { name: 'all_reduce', filename: '/env/site-packages/torch/distributed/distributed_c10d.py', line: 2900 },
      { name: 'step', filename: '/home/train.py', line: 40 },
    ];
    this.entries.push({
      ...{ frames, record_id: this.entries.length, pg_id: group.id, process_group: [`${group.name}`, group.desc] },
      ...{ collective_seq_id: group.collectives, p2p_seq_id: group.batches, profiling_name: `nccl:${name}` },
      ...{ time_created_ns: this.nowNs, time_discovered_completed_ns: null, timeout_ms: 600_000, is_p2p: false },
      ...{ input_sizes: [[4, 8]], input_dtypes: ['Float'], state: this.state, retired: this.state === 'completed' },
      ...fields,
    });
  }

  tables() {
    const used = this.groups.filter(({ enqueued }) => enqueued > 0);
    const byKey = (rowOf) => Object.fromEntries(used.map(rowOf));
    return {
      pg_config: byKey(({ name, desc, ranks }) => [name, { name: `${name}`, desc, ranks: `[${ranks.join(', ')}]` }]),
      pg_status: byKey(({ id, enqueued, completed }) => [
        id,
        { last_enqueued_collective: enqueued, last_completed_collective: completed },
      ]),
    };
  }
}
