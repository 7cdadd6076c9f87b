// The collectives and messages of PyTorch's gloo back end, which run on the host. Each is a label such as
// `gloo:all_reduce`, mostly on a thread of gloo's. The app waits for it only once it has stopped running operators.
import { Api } from '../../../tables/records.ts';
import { sum } from '../../base/numbers.ts';
import type { Capture } from '../capture.ts';
import { operationIn, type RcclKernel } from '../collectives/model.ts';
import { type CollectiveArguments, sizeIn, wholeNumber } from './arguments.ts';

/** Of the time in gloo. With less work beside it, the calls are taken to block. */
const leastOverlap = 0.05;
/** The operators that hand work to gloo, by the place of the root or peer among their inputs. */
const partnerInputs: Readonly<Record<string, number>> = {
  'c10d::send': 2,
  'c10d::recv_': 2,
  'c10d::broadcast_': 2,
  'c10d::reduce_': 3,
};

export class GlooCalls {
  private readonly calls: RcclKernel[] = [];
  private readonly partners: { start: number; partner: number | undefined }[] = [];

  /** False if it is not one of gloo's. */
  add(name: string, start: number, end: number, thread: number, args: CollectiveArguments): boolean {
    if (Object.hasOwn(partnerInputs, name)) {
      const inputs = args['Concrete Inputs'];
      this.partners.push({ start, partner: wholeNumber(Array.isArray(inputs) && inputs[partnerInputs[name]]) });
    }
    if (!name.startsWith('gloo:')) return false;
    const operation = name === 'gloo:barrier' ? 'barrier' : operationIn(name);
    if (!operation) return false;
    const call = { start, end, name, thread, stream: 0, correlation: 0, operation, library: 'gloo', onHost: true };
    // An all-gather's label has only the share of this rank, in a group of unknown size.
    const size = /^(all)?reduce$|^broadcast$|^send$|^recv$/.test(operation) && sizeIn({}, args, operation, 1);
    this.calls.push({ ...call, ...size });
    return true;
  }

  finish(capture: Capture): void {
    if (this.calls.length === 0) return;
    const { pid, rank } = capture.info;
    const calls = this.calls.filter((call) => capture.holds(call));
    this.findPartners(calls, rank);
    calls.sort((a, b) => a.end - b.end);
    const idleFrom = idleTimes(calls, capture);
    const hiddenNs = sum(calls.map(({ start }, index) => idleFrom[index] - start));
    const overlaps = hiddenNs > leastOverlap * sum(calls.map(({ start, end }) => end - start));
    for (const [index, kernel] of calls.entries()) {
      const call = { thread: pid ?? kernel.thread, name: kernel.name, correlation: 0, kernel };
      const start = Math.max(overlaps ? idleFrom[index] : kernel.start, calls[index - 1]?.end ?? kernel.start);
      const request = overlaps ? index + 1 : undefined;
      if (request)
        capture.rcclCalls.push({ ...call, name: 'gloo:post', start: kernel.start, end: kernel.start, request });
      kernel.call = { ...call, start, end: kernel.end, request };
      capture.rcclCalls.push(kernel.call);
      capture.rcclKernels.push(kernel);
      capture.rows.add('rangeStart', { ...kernel.call, api: Api.mpi }, start);
    }
  }

  /** Inputs are there only if shapes were recorded. The calls start in the order of their operators. */
  private findPartners(calls: RcclKernel[], rank: number | undefined): void {
    const operators = this.partners.sort((a, b) => a.start - b.start);
    let next = 0;
    for (const call of calls.sort((a, b) => a.start - b.start)) {
      const { operation = '', count, bytes } = call;
      if (!/^(send|recv|broadcast|reduce)$/.test(operation)) continue;
      const partner = operators[next]?.start <= call.start ? operators[next++].partner : undefined;
      if (operation !== 'send' && operation !== 'recv') {
        call.partner = partner;
        continue;
      }
      const receives = operation === 'recv';
      const isTold = partner !== undefined && rank !== undefined;
      const between = isTold ? ((receives ? [partner, rank] : [rank, partner]) as [number, number]) : undefined;
      call.transfers = [{ receives, between, count, bytes }];
    }
  }
}

/** For each call, in order of their ends, when the app's last operator before its end began or ended. */
function idleTimes(calls: RcclKernel[], capture: Capture): number[] {
  const workers = new Set(calls.map(({ thread }) => thread).filter((thread) => thread !== capture.info.pid));
  const idleFrom: number[] = [];
  let lastNs = Number.NEGATIVE_INFINITY;
  const reach = (ns: number): void => {
    while (calls[idleFrom.length]?.end < ns) idleFrom.push(Math.max(lastNs, calls[idleFrom.length].start));
  };
  const work = ({ api, thread, name }: { api: number; thread: number; name: string }, ns: number): void => {
    reach(ns);
    if (api === Api.framework && !workers.has(thread) && !name.startsWith('c10d::')) lastNs = ns;
  };
  capture.rows.replay({ rangeStart: (row) => work(row, row.start), call: (row) => work(row, row.end) });
  reach(Number.POSITIVE_INFINITY);
  return idleFrom;
}
