// What report.html carries for its timeline, flame graphs, gauges and tree of stacks. It runs in the browser too.
import type { Span } from '../../../model/work-table.ts';

export interface CloserData {
  timeline: TimelineData | null;
  flames: FlameData | null;
  gauges: GaugeData[];
  stacks: StackTreeData | null;
}

export type SliceKind = 'communication' | 'waiting' | 'kernel' | 'copy' | 'runtime' | 'range' | 'function';

export interface SliceLabel {
  name: string;
  kind: SliceKind;
  site?: string;
  /** It had not ended when the rank was last heard of. */
  unfinished?: true;
}

/** A slice's numbers in a row. `gap` counts from the end of the slice before, and `calls` is 0 unless polls were folded. */
export const SliceField = { gap: 0, length: 1, label: 2, bytes: 3, calls: 4, count: 5 } as const;

export interface TimelineTrack {
  name: string;
  /** The reader can hide it. */
  isOptional: boolean;
  /** Of sampled functions: the time from one sample to the next. Otherwise 0. */
  grainNs: number;
  /** Outermost first. A row's slices lie end to end, in order, and never overlap. */
  rows: number[][];
}

export interface TimelineRank {
  rank: number;
  tracks: TimelineTrack[];
  /** Slices for which there was no further row. */
  leftOut: number;
}

export interface Moment extends Span {
  /** Empty for a finding's own stretch. */
  title: string;
}

export interface TimelineData {
  /** The most telling first. */
  ranks: TimelineRank[];
  labels: SliceLabel[];
  /** Where those ranks have every event. They are apart and in order. */
  detail: Span[];
  /** Where the traces have; null if they do throughout. */
  recorded: Span[] | null;
  moments: Moment[];
  /** By finding, for the first few: its place in `moments`. */
  momentOfFinding: number[];
}

/** `call`, `io` and `blocked` stand for no function: they say what their caller was doing. */
export type FlameKind = 'own' | 'library' | 'thread' | 'call' | 'io' | 'blocked';

export interface FlameNode {
  /** It comes earlier. The root's is -1. */
  parent: number;
  name: string;
  kind: FlameKind;
  file: string;
}

export interface FlameView {
  title: string;
  /** How many ranks it stands for, and of how many it is the mean. */
  ranks: number;
  read: number;
  /** By node, with all that it calls: the mean rank's microseconds. */
  us: number[];
}

export interface FlameData {
  nodes: FlameNode[];
  /** The whole job's comes first. */
  views: FlameView[];
  /** `view` and `peers` are places in `views`. The peers are the others of its role, less those that share its fault. */
  ranks: { rank: number; view: number; peers: number | null }[];
}

/** The lists go by equal parts of the job's time, and hold null where nothing was read. */
export interface GaugeData {
  title: string;
  /** What is read: the values are of each of these. */
  of: 'rank' | 'GPU' | 'NIC';
  mean: (number | null)[];
  least: (number | null)[];
  most: (number | null)[];
  leastRank: number[];
  mostRank: number[];
}

export interface PageBranch {
  /** Outermost first: the same threads are in all of them. */
  frames: string[];
  ranks: string;
  rankCount: number;
  threads: number;
  blockedNs: number | null;
  /** The findings that name any of its ranks. */
  findings: number[];
  callees: PageBranch[];
  /** Further callees, for which there was no room. */
  leftOut: number;
}

/** The two roots have no frames. */
export interface StackTreeData {
  main: PageBranch;
  others: PageBranch;
  idleThreads: number;
}
