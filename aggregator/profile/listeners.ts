// Tells which threads only listen for messages. Their calls hold up nothing, since the main thread goes on beside them.
import { Api } from '../../tables/records.ts';
import { trafficOf } from '../../tables/traffic.ts';
import { entry } from '../base/numbers.ts';
import { type Batch, type Columns, endOfRun } from '../model/batch.ts';

/** Of its time since its first call. */
const leastShareInCalls = 0.9;

export class Listeners {
  /** Their calls in the batch at hand: the row up to which each run goes, by its first. */
  readonly runs = new Map<number, number>();
  private mainStartNs = Number.NEGATIVE_INFINITY;
  private readonly others = new Map<number, ReturnType<typeof newThread>>();
  private readonly collectives = new Map<string, boolean>();

  /** Unless it is given, the main thread is the first to call MPI. */
  constructor(public mainThread = Number.NaN) {}

  add({ call, texts }: Batch): void {
    this.runs.clear();
    for (let from = 0, to = 0; from < call.length; from = to) {
      to = endOfRun(call, from);
      if (call.api[from] !== Api.mpi) continue;
      if (Number.isNaN(this.mainThread)) this.mainThread = call.thread[from];
      if (call.thread[from] === this.mainThread) this.mainStartNs = call.start[to - 1];
      else if (this.listens(call, texts, from, to)) this.runs.set(from, to);
    }
  }

  private listens(
    { thread, name, start, end }: Columns<'call'>,
    texts: readonly string[],
    from: number,
    to: number,
  ): boolean {
    const other = entry(this.others, thread[from], () => newThread(start[from]));
    other.outlastedMain ||= start[from] < this.mainStartNs;
    for (let row = from; row < to && !other.takesPart; row++) {
      const text = texts[name[row]];
      other.inCallsNs += end[row] - start[row];
      other.takesPart = entry(this.collectives, text, () => ['collective', 'reduction'].includes(trafficOf(text)));
    }
    const isMostlyInCalls = other.inCallsNs >= leastShareInCalls * (end[to - 1] - other.sinceNs);
    return other.outlastedMain && isMostlyInCalls && !other.takesPart;
  }
}

const newThread = (sinceNs: number) => ({ sinceNs, inCallsNs: 0, outlastedMain: false, takesPart: false });
