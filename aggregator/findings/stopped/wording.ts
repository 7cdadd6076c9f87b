// The phrases that states and findings share.

import type { LooseEnds, Place } from '../../model/matches.ts';
import type { Merge, SourceLocation } from '../../model/merge.ts';
import { describeSite, functionName } from '../../model/names.ts';
import { communicates } from '../../profile/activities.ts';
import { type OpenCall, type Position, type Positions, settledNs } from './positions.ts';

export class Wording {
  private constructor(
    private readonly merge: Merge,
    private readonly locations: Map<string, SourceLocation>,
  ) {}

  static async of(merge: Merge, positions: Positions, looseEnds: LooseEnds): Promise<Wording> {
    const all = [...positions.values()];
    const places = [
      ...(all.every(({ life }) => life === 'finished')
        ? []
        : all.flatMap(({ call, lastCall, kernel }) => [call, lastCall, kernel?.before])),
      ...looseEnds.collectives.flatMap(({ members }) => members.map(({ place }) => merge.placeOf(place))),
    ];
    const sites = new Set(places.flatMap((place) => (place?.site ? [place.site] : [])));
    return new Wording(merge, sites.size > 0 ? await merge.locate(sites) : new Map());
  }

  /** `MPI_Allreduce at solve.c:88` */
  place({ name, site }: Place): string {
    return name + this.site(site);
  }

  placeOf(place: number): string {
    return this.place(this.merge.placeOf(place));
  }

  /** `MPI_Allreduce no. 8 at solve.c:88`, and the communicator unless it is the world. */
  call({ name, site, needs, onGpu }: OpenCall): string {
    const [need] = needs;
    const isNumbered = needs.length === 1 && need.kind === 'collective' && need.operation !== 'finalize';
    if (!isNumbered) return (onGpu ? functionName(name) : name) + this.site(site) + (onGpu ? ' on the GPU' : '');
    const isItself = name.toLowerCase().endsWith(need.operation) || need.operation === 'comm_create' || onGpu;
    const what = `${name}${isItself ? '' : ` for ${need.operation}`} no. ${need.sequence}`;
    // The call's own site follows.
    const label = need.communicator.label.replace(/, (made at .*)/, ' ($1)');
    return what + (label === 'MPI_COMM_WORLD' ? '' : ` of ${label}`) + this.site(site) + (onGpu ? ' on the GPU' : '');
  }

  /** What a rank was doing, with no verb and no time, so that like ranks get the same words. */
  whereabouts({ call, range, lastCall }: Position): string {
    const inRange = range ? `, in range "${range}"` : '';
    const after = lastCall ? `after ${this.place(lastCall)}` : 'before any MPI or RCCL call';
    if (!call) return `in its own code ${after}${inRange}`;
    return `in ${this.call(call)}${communicates(call.api) ? '' : `, ${after}`}${inRange}`;
  }

  /** The same, and the kernel of its own that its GPU has long been at. */
  state(position: Position): string {
    const kernel = lastingKernel(position);
    return this.whereabouts(position) + (kernel ? `, with its GPU at kernel ${functionName(kernel.name)}` : '');
  }

  private site(site: string): string {
    return site && ` at ${describeSite(site, this.locations.get(site))}`;
  }
}

export const lastingKernel = ({ kernel }: Position): Position['kernel'] =>
  kernel && kernel.forNs >= settledNs ? kernel : undefined;

/** How a rank that is no longer running ended, as in `exited with status 3`. */
export function endingOf({ process }: Position): string {
  const { ending } = process.info;
  if (!ending) return 'fell silent';
  if (ending.how === 'exit') return ending.status ? `exited with status ${ending.status}` : 'exited';
  if (ending.how === 'exec') return 'became another program';
  if (ending.how === 'namespace') return 'entered another namespace';
  return ending.how.startsWith('SIG') ? `got ${ending.how}` : `called ${ending.how}`;
}
