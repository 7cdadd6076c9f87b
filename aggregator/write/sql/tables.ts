// The tables that `query` and the Parquet export offer. docs/exports.md describes their columns.
import { Api, domainOfApi, domainOfCall } from '../../../tables/records.ts';
import { type Batch, unrecordedCall } from '../../model/batch.ts';
import { type Endpoint, waitKinds } from '../../model/matches.ts';
import { formatRankList } from '../../model/rank-list.ts';
import { gauges } from './gauge-table.ts';
import { functions, samples } from './sample-tables.ts';
import { ownWork, roles, steps } from './step-tables.ts';
import { type SqlTable, typed, type Value } from './table.ts';

const calls: SqlTable = {
  columns: {
    ...typed('INTEGER', 'rank'),
    ...typed('BIGINT', 'thread'),
    ...typed('VARCHAR', 'domain name'),
    ...typed('BIGINT', 'start_ns end_ns bytes count duration_ns'),
    ...typed('VARCHAR', 'site'),
    ...typed('BIGINT', 'gpu stream correlation'),
    ...typed('BOOLEAN', 'unfinished'),
  },
  rank: 'rank',
  fill(merge, add) {
    for (const process of merge.job.processes) {
      for (const batch of merge.events(process)) addEvents(process.rank, batch, add);
    }
  },
};

function addEvents(rank: number, { call, kernel, memory, total, texts }: Batch, add: (row: Value[]) => void): void {
  for (let row = 0; row < call.length; row++) {
    const [name, start, end] = [texts[call.name[row]], call.start[row], call.end[row]];
    if (name === unrecordedCall) continue;
    const [thread, domain, site] = [call.thread[row], domainOfCall(call.api[row], name), texts[call.site[row]] || null];
    const [bytes, count, duration] = [call.bytes[row], call.repeats[row] + 1, end - start - call.idle[row]];
    add([
      rank,
      thread,
      domain,
      name,
      start,
      end,
      bytes,
      count,
      duration,
      site,
      null,
      null,
      call.correlation[row] || null,
      call.unfinished[row] !== 0,
    ]);
  }
  for (const table of [kernel, memory]) {
    for (let row = 0; row < table.length; row++) {
      const [api, bytes] = table === memory ? [memory.api[row], memory.bytes[row]] : [Api.kernel, 0];
      const [thread, name, start, end] = [table.thread[row], texts[table.name[row]], table.start[row], table.end[row]];
      const [gpu, stream, id] = [
        table.agent[row] < 0 ? null : table.agent[row],
        table.stream[row],
        table.correlation[row],
      ];
      add([
        rank,
        thread,
        domainOfApi[api],
        name,
        start,
        end,
        bytes,
        1,
        end - start,
        null,
        gpu,
        stream,
        id || null,
        false,
      ]);
    }
  }
  for (let row = 0; row < total.length; row++) {
    const [name, site] = [texts[total.name[row]], texts[total.site[row]] || null];
    const domain = domainOfCall(total.api[row], name);
    const sums = [total.bytes[row], total.count[row], total.duration[row]];
    add([rank, null, domain, name, total.start[row], total.end[row], ...sums, site, null, null, null, false]);
  }
}

const collectives: SqlTable = {
  columns: {
    ...typed('VARCHAR', 'library op communicator'),
    ...typed('BIGINT', 'sequence'),
    ...typed('INTEGER', 'size'),
    ...typed('BOOLEAN', 'matched'),
    ...typed('BIGINT', 'bytes start_ns end_ns start_spread_ns'),
    ...typed('INTEGER', 'last_rank'),
  },
  rank: 'last_rank',
  fill(merge, add) {
    for (const { communicator, operation, sequence, members, matched } of merge.collectives()) {
      let [first, last, endNs, bytes] = [members[0], members[0], Number.NEGATIVE_INFINITY, 0];
      for (const member of members) {
        if (member.readyNs < first.readyNs) first = member;
        if (member.readyNs > last.readyNs) last = member;
        endNs = Math.max(endNs, member.endNs);
        bytes = Math.max(bytes, member.bytes);
      }
      const { library, label, size } = communicator;
      add([
        library,
        operation,
        label,
        sequence,
        size,
        matched,
        bytes,
        first.readyNs,
        endNs,
        last.readyNs - first.readyNs,
        last.rank,
      ]);
    }
  },
};

const collectiveMembers: SqlTable = {
  columns: {
    ...typed('VARCHAR', 'library op communicator'),
    ...typed('BIGINT', 'sequence'),
    ...typed('INTEGER', 'rank'),
    ...typed('BIGINT', 'bytes called_ns start_ns end_ns'),
  },
  rank: 'rank',
  fill(merge, add) {
    for (const { communicator, sequence, members } of merge.collectives()) {
      for (const { operation, rank, bytes, calledNs, readyNs, endNs } of members) {
        add([communicator.library, operation, communicator.label, sequence, rank, bytes, calledNs, readyNs, endNs]);
      }
    }
  },
};

const messages: SqlTable = {
  columns: {
    ...typed('VARCHAR', 'library communicator'),
    ...typed('INTEGER', 'source destination tag'),
    ...typed('BIGINT', 'sequence bytes'),
    ...typed('BOOLEAN', 'matched'),
    ...typed('BIGINT', 'send_start_ns send_end_ns receive_start_ns receive_end_ns'),
  },
  rank: 'source',
  fill(merge, add) {
    for (const { communicator, source, destination, tag, sequence, send, receive } of merge.messages()) {
      const { library, label, ranks } = communicator;
      const rankOf = (end: Endpoint | null, member: number): Value =>
        end?.rank ?? (ranks[member] >= 0 ? ranks[member] : null);
      const [from, to, bytes] = [rankOf(send, source), rankOf(receive, destination), (send ?? receive)?.bytes];
      add([
        library,
        label,
        from,
        to,
        tag,
        sequence,
        bytes,
        !!send && !!receive,
        send?.readyNs,
        send?.endNs,
        receive?.readyNs,
        receive?.endNs,
      ]);
    }
  },
};

const waits: SqlTable = {
  columns: {
    ...typed('INTEGER', 'rank cause'),
    ...typed('VARCHAR', 'kind name site'),
    ...typed('BIGINT', 'start_ns end_ns'),
  },
  rank: 'rank',
  fill(merge, add) {
    for (const { rank, cause, kind, place, startNs, endNs } of merge.waits()) {
      const { name, site } = merge.placeOf(place);
      add([rank, cause < 0 ? null : cause, waitKinds[kind], name, site || null, startNs, endNs]);
    }
  },
};

const sites: SqlTable = {
  columns: { ...typed('VARCHAR', 'site function file'), ...typed('INTEGER', 'line') },
  async fill(merge, add) {
    const locations = await merge.locate(merge.sites);
    for (const site of merge.sites) {
      const at = locations.get(site);
      add([site, at?.function, at?.file, at?.line]);
    }
  },
};

const counters: SqlTable = {
  columns: {
    ...typed('INTEGER', 'rank'),
    ...typed('BIGINT', 'gpu dispatch'),
    ...typed('VARCHAR', 'kernel name dimensions'),
    ...typed('DOUBLE', 'value'),
    ...typed('BIGINT', 'start_ns end_ns'),
  },
  rank: 'rank',
  fill(merge, add) {
    for (const process of merge.summary.counters.length > 0 ? merge.job.processes : []) {
      for (const { counter, texts } of merge.events(process)) {
        for (let row = 0; row < counter.length; row++) {
          const names = [counter.kernel, counter.name, counter.dimensions].map((column) => texts[column[row]]);
          const { agent, dispatch, value, start, end } = counter;
          add([process.rank, agent[row], dispatch[row], ...names, value[row], start[row], end[row]]);
        }
      }
    }
  },
};

const rankTimes =
  'wall mpi kernel compute overlapped_comm exposed_comm setup copy idle wait unmeasured caused_wait critical_path';

const stepTimes = 'wall work compute overlapped_comm exposed_comm copy idle wait unmeasured';

const ranks: SqlTable = {
  columns: {
    ...typed('INTEGER', 'rank pid'),
    ...typed('VARCHAR', 'host cpus gpus'),
    ...typed('BOOLEAN', 'complete'),
    ...typed('BIGINT', rankTimes.replace(/\w+/g, '$&_ns')),
    ...typed('BIGINT', stepTimes.replace(/\w+/g, 'steps_$&_ns')),
    ...typed('VARCHAR', 'role'),
    ...typed('BIGINT', 'cpu_ns system_ns run_queue_ns peak_memory_bytes read_bytes written_bytes'),
  },
  fill({ summary }, add) {
    const roleOf = new Map(summary.roles.flatMap((role) => role.ranks.map((rank) => [rank, role.name] as const)));
    for (const { in_steps, gpus, ...rank } of summary.ranks) {
      const row: Record<string, Value> = { ...rank, gpus: gpus.join(',') || null, role: roleOf.get(rank.rank) };
      for (const [name, ns] of Object.entries(in_steps ?? {})) row[`steps_${name}`] = ns;
      add(Object.keys(this.columns).map((column) => row[column]));
    }
  },
};

const nodes: SqlTable = {
  columns: {
    ...typed('VARCHAR', 'host ranks cpu_model kernel gpu_model'),
    ...typed('INTEGER', 'gpus'),
    ...typed('BIGINT', 'clock_offset_ns clock_error_ns'),
  },
  fill({ summary }, add) {
    for (const { host, ranks: placed, cpu_model, kernel, agents, clock } of summary.nodes) {
      const gpus = agents.filter(({ type }) => type === 'GPU');
      const model = gpus[0]?.product || gpus[0]?.name;
      add([host, formatRankList(placed), cpu_model, kernel, model, gpus.length, clock.offset_ns, clock.error_ns]);
    }
  },
};

export const sqlTables: Record<string, SqlTable> = {
  calls,
  collectives,
  collective_members: collectiveMembers,
  messages,
  waits,
  sites,
  counters,
  functions,
  samples,
  gauges,
  steps,
  own_work: ownWork,
  roles,
  ranks,
  nodes,
};
