// What the analysis must know of an MPI function or type, by its name.
import { type MpiFunction, mpiFunctions } from './mpi-functions.ts';

const classes = {
  init: ({ name }) => name === 'MPI_Init' || name === 'MPI_Init_thread',
  finalize: ({ name }) => name === 'MPI_Finalize',
  /** It returns at once, whether or not what it asks for is ready. */
  poll: ({ traits }) => traits.includes('polls'),
  probe: ({ kind }) => kind === 'Probe',
  /** One of its requests is enough. */
  anyRequest: ({ name }) => /(any|some)$/.test(name),
  /** It begins a message or a collective, and may return before that has ended. */
  post: ({ name, kind, traits }) =>
    (kind === 'Transfer' && /^MPI_[BR]?send(_c)?$/i.test(name)) ||
    ((kind === 'Transfer' || kind === 'Collective') &&
      traits.includes('returnsRequest') &&
      !traits.includes('persistent')),
  completion: ({ kind }) => kind === 'Completion',
  /** It is matched as no message and no collective. */
  partnerless: ({ kind, operation }) => (kind === 'Plain' || kind === 'Release') && !operation,
  oneSided: ({ name, parameters }) => name.startsWith('MPI_Win_') || parameters.includes('window'),
  file: ({ name }) => name.startsWith('MPI_File_'),
  /** It reads or writes a file with no other rank's help. */
  ownFile: ({ name }) => /^MPI_File_i?(read|write)(_at)?(_c)?$/.test(name),
} satisfies Record<string, (entry: MpiFunction) => boolean>;

export type MpiClass = keyof typeof classes;

const byName = new Map(mpiFunctions.map((entry) => [entry.name, entry]));

export function isOfClass(name: string, ...anyOf: MpiClass[]): boolean {
  const entry = byName.get(name);
  return entry !== undefined && anyOf.some((one) => classes[one](entry));
}

/** Whether time in this MPI or RCCL call may be another rank's doing, or the network's. */
export function involvesOthers(name: string): boolean {
  return /^(MPIX?_|nccl)/.test(name) && !isOfClass(name, 'ownFile');
}

/** Types that can stand for others in a collective: derived ones, which have no name, plain bytes and pairs. */
export function standsForOthers(datatype: string): boolean {
  return /^(MPI_(PACKED|BYTE|2\w+|(FLOAT|DOUBLE|LONG|SHORT|LONG_DOUBLE)_INT))?$/.test(datatype);
}
