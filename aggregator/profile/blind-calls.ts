// The calls that may wait for other ranks and have no message or collective to show for it. And, of a process with a
// window, the times between its calls: many MPIs serve no one-sided access then.
import { involvesOthers, isOfClass } from '../../tables/mpi-classes.ts';
import { Api } from '../../tables/records.ts';
import { leastStayNs, StayKind, type Stays } from '../match/stays.ts';
import type { Batch } from '../model/batch.ts';
import type { Kind } from './activities.ts';

const leastAbsenceNs = 5 * leastStayNs;

enum Is {
  noCall = 0,
  matched = 1,
  /** It may complete a one-sided request. */
  completion = 2,
  oneSided = 3,
  blind = 4,
}

export class BlindCalls {
  /** By activity. */
  private readonly classes: Is[] = [];
  private hasAny = false;
  private hasWindow = false;
  private leftMpiNs = Number.NaN;

  /** With `hasGpu`, RCCL's time is its kernels'. Without, its calls show waiting at best, and never transfer. */
  constructor(
    private readonly stays: Stays,
    private readonly hasGpu: boolean,
  ) {}

  /** Activities start in order. */
  start({ api, name }: Kind): void {
    let is = api === Api.rccl && !this.hasGpu ? Is.blind : Is.noCall;
    if (api === Api.mpi) {
      if (isOfClass(name, 'poll') || !involvesOthers(name)) is = Is.matched;
      else if (isOfClass(name, 'completion')) is = Is.completion;
      else if (!isOfClass(name, 'partnerless')) is = Is.matched;
      else is = isOfClass(name, 'oneSided') ? Is.oneSided : Is.blind;
      this.hasWindow ||= isOfClass(name, 'oneSided');
    }
    this.hasAny ||= is === Is.blind || this.hasWindow;
    this.classes.push(is);
  }

  add({ call, message, collective }: Batch, activities: Int32Array, places: Float64Array): void {
    if (!this.hasAny) return;
    const { classes, stays, hasWindow } = this;
    const { start, end, api } = call;
    const hasRows = new Uint8Array(hasWindow ? call.length : 0);
    for (const rows of hasWindow ? [message, collective] : []) {
      for (let row = 0; row < rows.length; row++) hasRows[rows.call[row]] = 1;
    }
    for (let row = 0; row < call.length; row++) {
      if (hasWindow && api[row] === Api.mpi) {
        if (start[row] - this.leftMpiNs >= leastAbsenceNs)
          stays.add(StayKind.returns, this.leftMpiNs, start[row], places[activities[row]]);
        if (!(this.leftMpiNs > end[row])) this.leftMpiNs = end[row];
      }
      if (end[row] - start[row] < leastStayNs) continue;
      const is = classes[activities[row]];
      if (is < Is.completion || (is === Is.completion && (!hasWindow || hasRows[row]))) continue;
      stays.add(
        is === Is.oneSided ? StayKind.inWindow : StayKind.inCall,
        start[row],
        end[row],
        places[activities[row]],
      );
    }
  }
}
