// The kinds of finding, in order. The type, the verdict's choice, the page's links and the table in docs/findings.md
// derive from this, and aggregator/findings/kinds/ has a file for each.

export interface FindingRow {
  /**
   * `failure`: the job went wrong, and the first such kind is its verdict. `traces`: part of the evidence is lost.
   * `placement`: not about time, and the verdict only for a lack of memory. `time`: the costliest is the verdict of a job that is whole.
   */
  about: 'failure' | 'traces' | 'placement' | 'time';
  means: string;
  /** Whom its `ranks` name. */
  ranks: string;
  /** The sections of the page that show it. */
  evidence: readonly string[];
}

const lateness = ['time', 'heat-map', 'timeline', 'steps', 'flame', 'critical-path', 'collectives', 'functions'];

export const findingTable = {
  mismatch: {
    about: 'failure',
    means: 'The members of a collective disagree on what it is, or some ended without it',
    ranks: 'the minority, if there is one',
    evidence: ['states', 'stacks', 'timeline', 'communication'],
  },
  hang: {
    about: 'failure',
    means: 'A wait is overdue, or ranks are deadlocked',
    ranks: 'those that are awaited and wait for nobody, or that closed the cycle',
    evidence: ['states', 'stacks', 'time', 'heat-map', 'timeline', 'functions'],
  },
  incomplete: {
    about: 'traces',
    means: 'The job did not end well, or traces are missing or damaged',
    ranks: 'those that ended first, or whose traces are not whole',
    evidence: ['states', 'stacks', 'time', 'timeline', 'about'],
  },
  binding: {
    about: 'placement',
    means: 'Ranks are badly placed on cores, GPUs or the network, or some nodes differ from the rest',
    ranks: 'those affected',
    evidence: ['nodes'],
  },
  memory_growth: {
    about: 'placement',
    means: "A rank's memory keeps growing, or nears its limit",
    ranks: 'those',
    evidence: ['gauges', 'steps', 'flame', 'functions'],
  },
  gpu_idle: {
    about: 'time',
    means: 'A GPU has nothing to run',
    ranks: 'those whose GPUs are idle, if not all',
    evidence: lateness,
  },
  latency: {
    about: 'time',
    means: 'Many small messages or collectives take the time',
    ranks: 'none',
    evidence: [...lateness, 'communication'],
  },
  slow_network: {
    about: 'time',
    means: 'The same transfer takes longer than it does at other times or between other nodes',
    ranks: 'none',
    evidence: [...lateness, 'gauges', 'communication', 'nodes'],
  },
  io: {
    about: 'time',
    means: 'Reading, writing and syncing take the time',
    ranks: 'the one that reads or writes for all, if there is one',
    evidence: [...lateness, 'gauges'],
  },
  cpu_starved: {
    about: 'time',
    means: 'Threads stand ready without a core, or the job leaves cores idle',
    ranks: 'those affected, if not all',
    evidence: [...lateness, 'gauges', 'nodes'],
  },
  pauses: {
    about: 'time',
    means: 'Ranks stop in turn and hold up the rest',
    ranks: 'none',
    evidence: lateness,
  },
  slow_link: {
    about: 'time',
    means: 'Large messages between two nodes are always far slower than between others',
    ranks: 'none',
    evidence: [...lateness, 'gauges', 'communication', 'nodes'],
  },
  straggler: {
    about: 'time',
    means: 'A rank, a few ranks or a node works longer than its peers, again and again',
    ranks: 'those',
    evidence: lateness,
  },
  stall: {
    about: 'time',
    means: 'One long delay of a rank, which its peers did not have',
    ranks: 'that rank',
    evidence: lateness,
  },
  slowdown: {
    about: 'time',
    means: 'The steps become slower, and no rank is behind it',
    ranks: 'none',
    evidence: [...lateness, 'gauges'],
  },
  noise: {
    about: 'time',
    means: 'Ranks are alike but for interruptions, which strike now one and now another',
    ranks: 'none',
    evidence: lateness,
  },
  imbalance: {
    about: 'time',
    means: 'The work is divided unevenly, and no single rank is slow',
    ranks: 'those of the overloaded role, or the busy one of two',
    evidence: lateness,
  },
} satisfies Record<string, FindingRow>;

export type FindingKind = keyof typeof findingTable;

export const findingKinds = Object.keys(findingTable) as FindingKind[];

export function kindsAbout(...subjects: FindingRow['about'][]): FindingKind[] {
  return findingKinds.filter((kind) => subjects.includes(findingTable[kind].about));
}

/** Those that say that a job went wrong, and not why it was slow. */
export const faultKinds = kindsAbout('failure', 'traces');
