// From a scenario, and the work that the ranks really did, to the new length of each piece of work.

import { Cell, Edit, WorkKey } from '../../tables/replay.ts';
import { append } from '../base/lists.ts';
import { entry, largest, median, sum } from '../base/numbers.ts';
import type { Change, Scenario } from '../model/scenario.ts';
import type { Cells } from '../model/work-table.ts';
import { partsOf, type Sampled } from './function-parts.ts';
import { Grade, type Grid, somePeers } from './grid.ts';
import { idleKey, kernelKey } from './moments.ts';
import {
  always,
  apply,
  commonLengthOf,
  type Pieces,
  type Rule,
  ruleFor,
  type Shape,
  shapeOf,
  times,
  weightedCountOf,
} from './pieces.ts';
import { reliefRules, usualLengthsOf } from './relief.ts';
import type { Shared, Sharer, Times } from './shares.ts';

interface Work extends Pieces {
  /** Of a single row: a scenario and a rule for each of its edits. */
  edits: number[] | undefined;
}

/** What some ranks do. */
interface Usual extends Shared {
  shapeOf(key: number): Shape | undefined;
  pieceNs(): number | undefined;
}

/** In one stretch. */
interface Peers {
  works: Works[];
  totalNs: number;
  usual?: Usual;
}

/** By key. */
type Works = Map<number, Work>;
type Of<Kind> = Extract<Change, { kind: Kind }>;

/** Of its peers' work in a stretch. */
const mostLack = 0.2;
const mostJoins = 4;

/** The host, the kernels and the gaps between kernels go side by side, so work never moves from one to another. */
const sideOf = (key: number): number => (key & WorkKey.kernel ? 1 + (key & WorkKey.gap) : 0);
const sideCount = 3;
const none: Works = new Map();

export class Editor {
  /** By row, times `sideCount`, plus side. They are as the scenario's changes so far have left them. */
  private readonly works: Works[];
  private readonly namedByRow = new Map<number, Works>();
  private readonly sides = new Set<number>();
  private scenario = 0;
  private editCount = 0;
  /** What the scenario has changed, and its sum, longest piece and squares before that. */
  private readonly changed: Work[] = [];
  private readonly before: number[] = [];

  /** `names` are those of the cells' `WorkKey.named`. */
  constructor(
    private readonly grid: Grid,
    cells: Float64Array[],
    private readonly names: string[],
    private readonly sharer: Sharer,
  ) {
    const works: Works[] = Array(grid.rows.endsNs.length * sideCount).fill(none);
    for (const some of cells) {
      for (let at = 0; at < some.length; at += Cell.fields) {
        const [row, key] = [some[at + Cell.row], some[at + Cell.key]];
        const place = row * sideCount + sideOf(key);
        if (key < WorkKey.named && works[place] === none) works[place] = new Map();
        const into = key < WorkKey.named ? works[place] : entry(this.namedByRow, row, () => new Map());
        addWork(
          into,
          key,
          some[at + Cell.sum],
          some[at + Cell.count],
          some[at + Cell.longest],
          some[at + Cell.squares],
        );
        this.sides.add(sideOf(key));
      }
    }
    // However the slices were cut, sums are then made in one order.
    this.works = works.map((own) => (own.size > 1 ? new Map([...own].sort((a, b) => a[0] - b[0])) : own));
  }

  editsOf(scenarios: readonly Scenario[]): Float64Array {
    for (const [scenario, changes] of scenarios.entries()) {
      this.scenario = scenario;
      // Samples tell where a function's time was before any work is moved.
      for (const change of changes) {
        if (change.kind === 'faster') this.faster(change);
        else if (change.kind === 'relieve') this.relieve(change);
      }
      for (const change of changes) {
        if (change.kind === 'likePeers') this.likePeers(change);
        else if (change.kind === 'balance') this.balance(change);
        else if (change.kind === 'scale') this.scale(change);
        else if (change.kind === 'feedGpus') this.feedGpus(change);
      }
      for (let work = this.changed.pop(); work; work = this.changed.pop()) {
        work.squares = this.before.pop() as number;
        work.longestNs = this.before.pop() as number;
        work.sumNs = this.before.pop() as number;
      }
    }
    const all = new Float64Array(this.editCount * Edit.fields);
    for (let row = 0, at = 0; at < all.length; row++) {
      for (const [key, { edits = [] }] of this.everySideOf(row)) {
        for (let from = 0; from < edits.length; at += Edit.fields) {
          all[at + Edit.row] = row;
          all[at + Edit.key] = key;
          for (let field = Edit.scenario; field < Edit.fields; field++) all[at + field] = edits[from++];
        }
      }
    }
    return all;
  }

  /** A side on which the rank is no slower than its peers, all in all, stays as it is. */
  private likePeers({ ranks, peers: allPeers, cells }: Of<'likePeers'>): void {
    const { grid } = this;
    const peers = somePeers(allPeers);
    const stretches = grid.stretches(Grade.compared, cells);
    for (const side of this.sides) {
      const known = new Map<string, Peers>();
      const peersIn = (part: Cells) =>
        entry(known, `${part.from} ${part.to}`, (): Peers => {
          const works = peers.map((peer) => this.worksOf(grid.rowsOf(peer, part), side));
          return { works, totalNs: median(works.map(totalOf)) };
        });
      for (const rank of ranks) {
        const whoWorks = (part: Cells): boolean[] => [this.hasWork(rank, part, side), peersIn(part).totalNs > 0];
        const excessIn = (part: Cells): [ns: number, share: number] => {
          const { totalNs } = peersIn(part);
          const ns = totalOf(this.worksOf(grid.rowsOf(rank, part), side)) - totalNs;
          return [ns, ns / totalNs];
        };
        const parts = evened(joined(stretches, whoWorks), excessIn);
        if (sum(parts.map((part) => excessIn(part)[0])) <= 0) continue;
        for (const part of parts) {
          const [rows, others] = [grid.rowsOf(rank, part), peersIn(part)];
          const own = this.worksOf(rows, side);
          others.usual ??= this.usualOf(others.works, median);
          this.resize(rows, own, this.share(own, timesOf(own), others.usual, others.totalNs), others.usual);
        }
      }
    }
  }

  private balance({ ranks, between, cells }: Of<'balance'>): void {
    const { grid } = this;
    for (const side of this.sides) {
      const whoWorks = (part: Cells): boolean[] => ranks.map((rank) => this.hasWork(rank, part, side));
      const parts = between === 'steps' ? joined(grid.stretches(Grade.shared, cells), whoWorks) : [cells];
      for (const part of parts) {
        const members = ranks.map((rank) => grid.rowsOf(rank, part)).filter((rows) => rows.length > 0);
        this.level(members, side, between);
      }
    }
  }

  /** Each member is some rows of one rank. */
  private level(all: number[][], side: number, between: Of<'balance'>['between']): void {
    const takesPart = (rows: number[]): boolean => between !== 'roles' || this.worksOf(rows, side).size > 0;
    const members = all.filter(takesPart);
    const works = members.map((rows) => this.worksOf(rows, side));
    const usual = this.usualOf(between === 'roles' ? [] : works, mean);
    const means = usual.byKey;
    const common = commonKeys(means.keys(), works);
    const rests = works.map((own) => timesOf(own, common));
    const restNs = mean(rests.map((times) => sum(times.values())));
    for (const [member, rows] of members.entries()) {
      const own = works[member];
      const targetsNs = this.share(own, rests[member], usual, restNs);
      // A rank that has no other work takes its part of the others' where it has any.
      const moreNs = rests[member].size === 0 ? restNs / common.size : 0;
      for (const key of common) {
        const targetNs = (means.get(key) as number) + moreNs;
        if (between === 'steps') this.edit(rows, key, always(targetNs / (own.get(key) as Work).count));
        else targetsNs.set(key, targetNs);
      }
      this.resize(rows, own, targetsNs, usual);
    }
  }

  private scale({ ranks, factor, cells }: Of<'scale'>): void {
    for (const row of ranks.flatMap((rank) => this.grid.rowsOf(rank, cells))) {
      for (const [key] of this.everySideOf(row)) this.edit([row], key, times(factor));
    }
  }

  private relieve({ ranks, ns, fromLongest, peers = [], cells }: Of<'relieve'>): void {
    const ofPeers = added(somePeers(peers).map((peer) => this.worksOf(this.grid.rowsOf(peer, cells), 0)));
    const peersNs = new Map(Array.from(ofPeers, ([key, { sumNs, count }]) => [key, sumNs / count]));
    const stretches = this.grid.stretches(Grade.shared, cells);
    for (const [member, rank] of ranks.entries()) {
      const rows = stretches.map((part) => this.grid.rowsOf(rank, part));
      const works = rows.map((some) => this.worksOf(some, 0));
      const less = ns[member];
      const allNs = sum(works.map(totalOf));
      const amountsNs = stretches.map(({ from, to }, at) =>
        typeof less === 'number'
          ? (less * totalOf(works[at])) / allNs || 0
          : sum(less.subarray(Math.max(0, from), Math.max(0, to))),
      );
      const usualNs = peers.length > 0 ? peersNs : fromLongest ? usualLengthsOf(works, sum(amountsNs)) : undefined;
      for (const [at, rules] of reliefRules(works, amountsNs, usualNs).entries()) {
        for (const [key, rule] of rules) this.edit(rows[at], key, rule);
      }
    }
  }

  private feedGpus({ ranks, reason, share, cells }: Of<'feedGpus'>): void {
    for (const rank of ranks) this.edit(this.grid.rowsOf(rank, cells), idleKey(reason), times(1 - share));
  }

  private faster({ name, factor, ranks }: Of<'faster'>): void {
    const named = (this.names.indexOf(name) + 1) * WorkKey.named;
    for (const rank of ranks ?? this.grid.ranks()) {
      const rows = this.grid.rowsOf(rank);
      this.edit(rows, kernelKey(name), times(1 / factor));
      const sampled = new Map<number, (Sampled & { row: number })[]>();
      for (const row of rows) {
        for (const [key, { sumNs, count }] of this.worksOf([row], 0)) {
          const sampledNs = this.namedByRow.get(row)?.get(key + named)?.sumNs ?? 0;
          if (sumNs > 0) append(sampled, key, { row, sumNs, count, sampledNs });
        }
      }
      for (const [key, parts] of partsOf(sampled)) {
        for (const [at, { row }] of (sampled.get(key) ?? []).entries()) {
          if (parts[at] > 0) this.edit([row], key, times(1 - parts[at] + parts[at] / factor));
        }
      }
    }
  }

  private share(own: Works, timesNs: Times, usual: Usual, totalNs: number): Times {
    return this.sharer.share(timesNs, usual, totalNs, () => {
      const pieceNs = usual.pieceNs();
      if (pieceNs === undefined) return undefined;
      // What only lies between two calls is no piece.
      const leastNs = sum(timesNs.values()) / 100;
      const countOf = (key: number, ns: number): number => (ns < leastNs ? 0 : weightedCountOf(own.get(key) as Work));
      return new Map(Array.from(timesNs, ([key, ns]) => [key, countOf(key, ns) * pieceNs || ns]));
    });
  }

  private resize(rows: number[], own: Works, targetsNs: Times, usual: Usual): void {
    for (const [key, targetNs] of targetsNs) {
      const work = own.get(key) as Work;
      if (work.sumNs !== targetNs)
        this.edit(
          rows,
          key,
          ruleFor(work, targetNs, () => usual.shapeOf(key)),
        );
    }
  }

  private edit(rows: number[], key: number, rule: Rule): void {
    for (const row of rows) {
      const work = this.works[row * sideCount + sideOf(key)].get(key);
      if (!work) continue;
      work.edits ??= [];
      work.edits.push(this.scenario, rule[0], rule[1], rule[2], rule[3]);
      this.editCount++;
      this.changed.push(work);
      this.before.push(work.sumNs, work.longestNs, work.squares);
      apply(work, rule);
    }
  }

  /** A key that the members lack is held against their largest. */
  private usualOf(members: Works[], typical: (values: number[]) => number): Usual {
    const shapes = new Map<number, Shape | undefined>();
    const largestOf = (works: Works): Work[] => [...works.values()].sort((a, b) => b.sumNs - a.sumNs).slice(0, 1);
    const shapeFor = (key: number): Shape | undefined => {
      const same = members.flatMap((works) => works.get(key) ?? []);
      const pieces = 2 * same.length >= members.length ? same : members.flatMap(largestOf);
      return pieces.length > 0 ? shapeOf(pieces, typical) : undefined;
    };
    const shared = this.sharer.usualOf(
      members.map((works) => timesOf(works)),
      typical,
    );
    let common: { ns: number | undefined } | undefined;
    const pieceNs = (): number | undefined => {
      common ??= { ns: commonLengthOf(members.flatMap((works) => [...works.values()])) };
      return common.ns;
    };
    return { ...shared, shapeOf: (key) => entry(shapes, key, () => shapeFor(key)), pieceNs };
  }

  private hasWork(rank: number, cells: Cells, side: number): boolean {
    return this.grid.rowsOf(rank, cells).some((row) => totalOf(this.works[row * sideCount + side]) > 0);
  }

  private worksOf(rows: number[], side: number): Works {
    if (rows.length === 1) return this.works[rows[0] * sideCount + side];
    return added(rows.map((row) => this.works[row * sideCount + side]));
  }

  /** In order of their keys. */
  private everySideOf(row: number): Iterable<[number, Work]> {
    const [host, kernels, gaps] = this.works.slice(row * sideCount, (row + 1) * sideCount);
    return kernels.size + gaps.size === 0 ? host : [...host, ...kernels, ...gaps].sort((a, b) => a[0] - b[0]);
  }
}

const mean = (values: number[]): number => sum(values) / values.length;

function totalOf(works: Works): number {
  let totalNs = 0;
  for (const { sumNs } of works.values()) totalNs += sumNs;
  return totalNs;
}

/**
 * Peers do the same in a kernel and before a collective, but may send and receive in different orders. Nor is it the same
 * if one does before a send what another does before the collective, as in a pipeline.
 */
function commonKeys(keys: Iterable<number>, members: Works[]): Set<number> {
  const isOwn = (key: number): boolean => !(key & (WorkKey.kernel | WorkKey.collective));
  const restsNs = members.map((works) => sum(Array.from(works, ([key, { sumNs }]) => (isOwn(key) ? sumNs : 0))));
  const isCommon = (key: number): boolean => {
    if (isOwn(key) || !members.every((works) => works.has(key))) return false;
    const timesNs = members.map((works) => (works.get(key) as Work).sumNs);
    const mostNs = largest(timesNs);
    const fullNs = restsNs[timesNs.indexOf(mostNs)] + mostNs / 2;
    return !timesNs.some((ns, member) => ns < mostNs / 10 && restsNs[member] > fullNs);
  };
  return new Set([...keys].filter(isCommon));
}

function timesOf(works: Works, without?: Set<number>): Times {
  const times: Times = new Map();
  for (const [key, { sumNs }] of works) if (!without?.has(key)) times.set(key, sumNs);
  return times;
}

function added(parts: Works[]): Works {
  const all: Works = new Map();
  for (const part of parts)
    for (const [key, work] of part) addWork(all, key, work.sumNs, work.count, work.longestNs, work.squares);
  return all;
}

function addWork(works: Works, key: number, sumNs: number, count: number, longestNs: number, squares: number): void {
  const work = works.get(key);
  if (!work) works.set(key, { sumNs, count, longestNs, squares, edits: undefined });
  else {
    work.sumNs += sumNs;
    work.count += count;
    work.squares += squares;
    work.longestNs = Math.max(work.longestNs, longestNs);
  }
}

/**
 * A long piece of work is booked in one stretch, and its match on another rank perhaps in the next. So stretches are
 * joined until everyone who has any work has some. `whoWorks` answers for each of them.
 */
function joined(stretches: Cells[], whoWorks: (part: Cells) => boolean[]): Cells[] {
  const working = stretches.map(whoWorks);
  const everyone = working[0].flatMap((_, who) => (working.some((works) => works[who]) ? who : []));
  const parts: Cells[] = [];
  let [awaited, { from }] = [everyone, stretches[0]];
  for (const [at, { to }] of stretches.entries()) {
    awaited = awaited.filter((who) => !working[at][who]);
    if (awaited.length > 0 && at + 1 < stretches.length) continue;
    parts.push({ from, to });
    [awaited, from] = [everyone, to];
  }
  return parts;
}

/** Where a rank seems to have far less work than its peers, and beside that more, a piece was booked across the edge. */
function evened(stretches: Cells[], excessIn: (part: Cells) => [ns: number, share: number]): Cells[] {
  const parts: Cells[] = [];
  for (let at = 0; at < stretches.length; at++) {
    let part = stretches[at];
    for (let joins = 0; joins < mostJoins; joins++) {
      const [ns, share] = excessIn(part);
      if (!(share < -mostLack)) break;
      const [beforeNs, afterNs] = [parts.at(-1), stretches[at + 1]].map((other) => (other ? excessIn(other)[0] : 0));
      if (Math.max(beforeNs, afterNs) < -ns / 2) break;
      part = beforeNs > afterNs ? { ...part, from: (parts.pop() as Cells).from } : { ...part, to: stretches[++at].to };
    }
    parts.push(part);
  }
  return parts;
}
