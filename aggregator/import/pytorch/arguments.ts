// The arguments that PyTorch gives to the events of a collective.
import type { RcclKernel } from '../collectives/model.ts';

const argumentKeys = [
  'Collective name',
  'In msg nelems',
  'Out msg nelems',
  'dtype',
  'Group size',
  'Process Group Name',
  'Process Group Description',
  'Process Group Ranks',
  'Seq',
  'Rank',
  'Src Rank',
  'Dst Rank',
  'Concrete Inputs',
  'Input Dims',
  'Input type',
] as const;

export type CollectiveArguments = { [Key in (typeof argumentKeys)[number]]?: unknown };

/** PyTorch's names for a type, as operators and as collectives spell it, then RCCL's name and the size. */
const datatypes: [RegExp, string, number][] = [
  [/^float$/i, 'ncclFloat32', 4],
  [/^double$/i, 'ncclFloat64', 8],
  [/bfloat16$/i, 'ncclBfloat16', 2],
  [/half$/i, 'ncclFloat16', 2],
  [/^long/i, 'ncclInt64', 8],
  [/^int$/i, 'ncclInt32', 4],
  [/^(signed )?char$/i, 'ncclInt8', 1],
  [/^(byte|bool|unsigned char)$|float8/i, 'ncclUint8', 1],
];

/** By the collective's own arguments, or else by the first input of its label. */
export function sizeIn(
  args: CollectiveArguments,
  ofLabel: CollectiveArguments | undefined,
  operation: string | undefined,
  members: number,
): Pick<RcclKernel, 'count' | 'datatype' | 'bytes'> {
  const shape = firstOf(ofLabel?.['Input Dims']);
  const labelled = Array.isArray(shape) ? wholeNumber(shape.reduce((product, side) => product * side, 1)) : undefined;
  const [sent, received] = [wholeNumber(args['In msg nelems']) ?? labelled, wholeNumber(args['Out msg nelems'])];
  const typeName = `${args.dtype ?? firstOf(ofLabel?.['Input type'])}`;
  const [, datatype, elementBytes = 0] = datatypes.find(([spelling]) => spelling.test(typeName)) ?? [];
  if (sent === undefined) return { datatype };
  // RCCL's count is each member's share, and the size is that of the whole.
  const whole = Math.max(operation === 'allgather' || operation === 'gather' ? sent * members : sent, received ?? 0);
  const isAlike = /^(all)?reduce$|^allgather$|^broadcast$|^send$|^recv$/.test(`${operation}`);
  const count = operation === 'reducescatter' ? Math.ceil(sent / members) : isAlike ? sent : undefined;
  return { datatype, count, bytes: whole * elementBytes };
}

export function kept(args: CollectiveArguments): CollectiveArguments {
  return Object.fromEntries(argumentKeys.filter((key) => key in args).map((key) => [key, args[key]]));
}

export function wholeNumber(value: unknown): number | undefined {
  return /^\d{1,15}$/.test(`${value}`) ? Number(value) : undefined;
}

function firstOf(list: unknown): unknown {
  return Array.isArray(list) ? list[0] : undefined;
}
