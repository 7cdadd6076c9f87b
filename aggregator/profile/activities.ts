// One process's events, numbered by what they are: API, name and call site.
import { blockingGpuCalls } from '../../tables/gpu-calls.ts';
import { Api } from '../../tables/records.ts';
import { joinedKey } from '../base/keys.ts';
import type { Batch, Columns } from '../model/batch.ts';

export interface Kind {
  api: number;
  name: string;
  site: string;
  /** The site with its call path. Kinds that differ only in this have one row in every table. */
  recordedSite: string;
}

export const communicates = (api: number): boolean => api === Api.mpi || api === Api.rccl;
export const isRange = (api: number): boolean => api === Api.pushedRange || api === Api.startedRange;

const blockingName = new RegExp(
  `${blockingGpuCalls.always.join('|')}|(${blockingGpuCalls.unlessAsync.join('|')})(?!.*Async)`,
);

export function blocksOnGpu({ api, name }: Pick<Kind, 'api' | 'name'>): boolean {
  return api === Api.hipRuntime && blockingName.test(name);
}

/** Offsets in what is at hand for a site. */
enum Recent {
  api = 0,
  name = 1,
  number = 2,
  fields = 4,
}

let numbers = new Int32Array(0);

export class Activities {
  readonly all: Kind[] = [];
  /** A site nearly always calls one function, so the last activity of each site (or siteless name) is at hand. */
  private recent = new Int32Array(0);
  private texts: readonly string[] = [];
  private recordedSites: Batch['recordedSites'];
  private readonly byKey = new Map<string, number>();

  constructor(private readonly onNew: (kind: Kind, number: number) => void = () => {}) {}

  /** What names and sites index from now on. Each reading of a process, and its state, has a list of its own. */
  use({ texts, recordedSites }: Pick<Batch, 'texts' | 'recordedSites'>): void {
    if (texts !== this.texts) this.recent.fill(-1);
    this.texts = texts;
    this.recordedSites = recordedSites;
  }

  /** The number of each call, by its row. The array is reused by the next call on any `Activities`. */
  ofCalls({ length, api, name, site }: Columns<'call'>, from = 0, to = length): Int32Array {
    if (numbers.length < length) numbers = new Int32Array(2 * length);
    const out = numbers;
    for (let row = from; row < to; row++) {
      // A loop that calls nothing is compiled far better.
      const { recent } = this;
      for (; row < to; row++) {
        const number = recall(recent, api[row] | 0, name[row] | 0, site[row] | 0);
        if (number < 0) break;
        out[row] = number;
      }
      if (row < to) out[row] = this.fetch(api[row] | 0, name[row] | 0, site[row] | 0);
    }
    return out;
  }

  of(api: number, name: number, site: number): number {
    const number = recall(this.recent, api, name, site);
    return number < 0 ? this.fetch(api, name, site) : number;
  }

  private fetch(api: number, name: number, site: number): number {
    const at = slotOf(name, site);
    const { texts } = this;
    const recordedSite = this.recordedSites?.get(site) ?? texts[site];
    const key = joinedKey(joinedKey(api, texts[name]), recordedSite);
    let number = this.byKey.get(key);
    if (number === undefined) {
      number = this.all.push({ api, name: texts[name], site: texts[site], recordedSite }) - 1;
      this.byKey.set(key, number);
      this.onNew(this.all[number], number);
    }
    if (at >= this.recent.length) {
      const before = this.recent;
      this.recent = new Int32Array(2 * at + 64 * Recent.fields).fill(-1);
      this.recent.set(before);
    }
    this.recent[at + Recent.api] = api;
    this.recent[at + Recent.name] = name;
    this.recent[at + Recent.number] = number;
    return number;
  }
}

function slotOf(name: number, site: number): number {
  return (site === 0 ? 2 * name : 2 * site + 1) * Recent.fields;
}

/** -1 if it is not at hand. */
function recall(recent: Int32Array, api: number, name: number, site: number): number {
  const at = slotOf(name, site);
  const isAtHand = at < recent.length && recent[at + Recent.name] === name && recent[at + Recent.api] === api;
  return isAtHand ? recent[at + Recent.number] : -1;
}
