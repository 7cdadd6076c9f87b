// The C++ view of tables/replay.ts.
import {
  Cell,
  Edit,
  Moment,
  MomentFlag,
  MomentKind,
  Network,
  replayLimits,
  Track,
  TransferKey,
  Transfers,
  WorkKey,
} from '../../tables/replay.ts';
import { capital } from './records.ts';

function structOf([name, values]: [string, object]): string {
  const numbers = Object.entries(values).filter(([, value]) => typeof value === 'number');
  return `struct ${name} { enum : int64_t { ${numbers.map(([key, value]) => `k${capital(key)} = ${value}`)} }; };`;
}

export default function generate(): Record<string, string> {
  const structs = {
    ...{ Cell, Edit, Moment, MomentFlag, MomentKind, Network, Track, TransferKey, Transfers, WorkKey },
    ReplayLimit: replayLimits,
  };
  const lines = [
    '#pragma once',
    '#include <cstdint>',
    'namespace rhpc::replay {',
    ...Object.entries(structs).map(structOf),
    '}',
  ];
  return { 'replay_tables.h': lines.join('\n') };
}
