// The tables that come from stack samples.
import { moduleRoles } from '../../../tables/libraries.ts';
import { entry } from '../../base/numbers.ts';
import { type Frame, type Instruction, instructionsOf, type Symbols } from '../../model/frames.ts';
import type { Stacks } from '../../model/stacks.ts';
import { SampleKind } from '../../profile/samples.ts';
import { nameStack } from '../../summarise/named-stack.ts';
import { type SqlTable, typed, type Value } from './table.ts';

const mostKeptPlaces = 1 << 16;

export const functions: SqlTable = {
  columns: {
    ...typed('INTEGER', 'rank'),
    ...typed('VARCHAR', 'name file'),
    ...typed('INTEGER', 'line'),
    ...typed('VARCHAR', 'language module'),
    ...typed('BOOLEAN', 'own'),
    ...typed('VARCHAR', 'called_from'),
    ...typed('BIGINT', 'self_ns total_ns blocked_ns in_calls_ns'),
  },
  rank: 'rank',
  fill(merge, add) {
    const columns = Object.keys(this.columns).slice(1);
    for (const [rank, rows] of merge.functions()) {
      for (const row of rows) add([rank, ...columns.map((column) => row[column as keyof typeof row] as Value)]);
    }
  },
};

export const samples: SqlTable = {
  columns: {
    ...typed('INTEGER', 'rank'),
    ...typed('BIGINT', 'thread start_ns end_ns duration_ns'),
    ...typed('VARCHAR', 'function file'),
    ...typed('INTEGER', 'line'),
    ...typed('VARCHAR', 'stack'),
    ...typed('BOOLEAN', 'main blocked in_call idle'),
  },
  rank: 'rank',
  fill(merge, add) {
    for (const process of merge.job.processes.filter(({ info }) => info.sampling)) {
      const stacks = merge.stacks(process);
      const places = new Map<string, Value[]>();
      for (const { stackSample } of merge.events(process)) {
        const { thread, start, end, duration, stack, offset, flags } = stackSample;
        if (places.size > mostKeptPlaces) places.clear();
        for (let row = 0; row < stackSample.length; row++) {
          const kind = flags[row] | (process.main && thread[row] === process.info.pid ? 0 : SampleKind.helper);
          const place = entry(places, `${stack[row]} ${offset[row]} ${kind}`, () =>
            columnsOf(merge.symbols, stacks, stack[row], offset[row], kind),
          );
          add([process.rank, thread[row], start[row], end[row], duration[row], ...place]);
        }
      }
    }
  },
};

function columnsOf(symbols: Symbols, stacks: Stacks, stack: number, offset: number, kind: number): Value[] {
  const has = (bit: number): boolean => (kind & bit) !== 0;
  const all = instructionsOf(stacks, stack, offset).reverse();
  const call = has(SampleKind.inCall) ? all.findIndex(({ module }) => moduleRoles.recorder.test(module)) : -1;
  const callers = call < 0 ? all : all.slice(0, call);
  const { frames, rest } = nameStack(
    callers.flatMap((instruction) => framesAt(symbols, instruction).toReversed()),
    kind,
  );
  const last = frames.at(-1);
  return [
    ...[last?.name, last?.file, last?.line, frames.map(({ name }) => name).join(';')],
    ...[!has(SampleKind.helper), has(SampleKind.blocked), has(SampleKind.inCall), rest !== undefined],
  ];
}

/** The summary has looked each instruction up, or for the rarest, the start of its function. */
function framesAt(symbols: Symbols, instruction: Instruction): readonly Frame[] {
  const frames = symbols.framesAt(instruction);
  return frames[0].named || !instruction.entry
    ? frames
    : symbols.framesAt({ ...instruction, address: instruction.entry });
}
