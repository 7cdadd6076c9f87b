// Work that is divided unevenly with no rank to blame: between roles, among peers, or anew in every step.
import { largest, median, sum } from '../../base/numbers.ts';
import { formatPercent } from '../../base/units.ts';
import type { PassResults } from '../../merge/run-passes.ts';
import type { Change } from '../../model/scenario.ts';
import {
  allCells,
  type Cells,
  judgedCells,
  lengthOver,
  stepsIn,
  sumOver,
  type WorkRow,
} from '../../model/work-table.ts';
import type { Culprit } from './culprits.ts';
import type { PeerGroup } from './peer-groups.ts';
import { lossOver } from './peer-work.ts';

export type Unevenness = {
  /** Ways to even it out, of which the best counts. */
  remedies: Change[][];
  /** By the table alone, as if the ranks met in every step. */
  roughNs: number;
  leastCostNs: number;
} & (
  | { cause: 'idle'; idle: WorkRow[]; busy: WorkRow[] }
  | { cause: 'role'; heavy: PeerGroup; light: PeerGroup }
  /** One long delay of a rank that has no peers. */
  | { cause: 'delay'; group: PeerGroup; cells: Cells }
  | { cause: 'ranks'; group: PeerGroup; cells?: Cells }
  /** It is `noisy` if ranks are alike but for one now and then, or differ no more than equal work does; `isCrowded` if they lack cores for as long. */
  | {
      cause: 'steps';
      group: PeerGroup;
      noisy: boolean;
      isCrowded: boolean;
      waitNs: number;
      roles?: Record<'heavy' | 'light', PeerGroup>;
    }
);

/** Shares of the steps' time. Some unevenness is usual, above all among peers, but a rank without work is not. */
const [leastAmongPeers, leastAmongRoles, leastPlain] = [0.05, 0.025, 0.01];
const leastWaiting = 0.1;
/** The same work takes up to so much longer or shorter from one time to the next. */
const mostJitter = 0.04;
/** One role's work over another's. Layers can be moved in smaller parts than ranks. */
const [plainRoles, plainStages] = [1.1, 1.05];
const [leastNs, leastOutsideNs] = [10e6, 200e6];
/** Of a rank without peers, whose own steps are all that it can be held against. */
const leastDelay = { ns: 50e6, share: 0.03 };

export const ranksOf = (rows: WorkRow[]): number[] => rows.map(({ rank }) => rank).sort((a, b) => a - b);

export const meanWorkOf = (rows: WorkRow[], cells: Cells): number =>
  sum(rows.map(({ workNs }) => sumOver(workNs, cells))) / rows.length;

/** Of the work that the culprits leave. */
export function findUnevenness(
  results: PassResults,
  all: PeerGroup[],
  culprits: Culprit[],
  spanNs: number,
  outside: Cells[],
): Unevenness[] {
  const cells = judgedCells(results.work);
  const named = new Set(culprits.flatMap(({ rows }) => rows));
  const groups = all
    .filter(({ role }) => !role.serves)
    .map((group) => ({ ...group, rows: group.rows.filter((row) => !named.has(row)) }))
    .filter(({ rows }) => rows.length > 0);
  if (groups.length === 0) return [];
  const meanOf = ({ rows }: Pick<PeerGroup, 'rows'>): number => meanWorkOf(rows, cells);
  const byWork = groups.toSorted((a, b) => meanOf(b) - meanOf(a));
  const [heavy] = byWork;
  const working = byWork.filter((group) => meanOf(group) >= 0.05 * meanOf(heavy));
  const leastOf = (share: number): number => Math.max(leastNs, share * spanNs);
  // Without steps, start-up and the end are not told apart, and those are uneven in most jobs.
  const leastCostNs = leastOf(results.work.steps ? leastAmongPeers : leastWaiting);
  // The culprits are mended first, and then take their share.
  const busyOf = new Map(all.map(({ role, rows }) => [role, rows]));
  const ranksIn = (some: PeerGroup[], more: WorkRow[] = []): number[] =>
    ranksOf([...some.flatMap(({ role }) => busyOf.get(role) as WorkRow[]), ...more]);
  const balance = (ranks: number[], between: 'ranks' | 'roles' | 'steps'): Change => ({
    kind: 'balance',
    ranks,
    between,
  });
  const found: Unevenness[] = [];

  const spare = byWork.filter((group) => !working.includes(group)).flatMap(({ rows }) => rows);
  const idle = [...groups.flatMap((group) => group.idle), ...spare];
  const busy = working.flatMap(({ rows }) => rows);
  if (idle.length > 0) {
    // A spare rank has no calls between which to put work, so the others' is cut by its share.
    const changes: Change[] =
      spare.length > 0
        ? [{ kind: 'scale', ranks: ranksIn(working), factor: 1 / (1 + idle.length / ranksIn(working).length) }]
        : groups
            .filter((group) => group.idle.length > 0)
            .map((group) => balance(ranksIn([group], group.idle), 'ranks'));
    const roughNs = meanOf({ rows: busy }) - meanOf({ rows: [...busy, ...idle] });
    found.push({ cause: 'idle', idle, busy, remedies: [changes], roughNs, leastCostNs: leastOf(leastPlain) });
  }

  const habitsOf = new Map(results.ranks.map(({ rank, habits }) => [rank, habits]));
  const kernels = new Set(working.map(({ rows }) => habitsOf.get(rows[0].rank)?.kernels));
  const runAlike = kernels.size === 1 && !kernels.has('');
  if (working.length > 1) {
    const [light, evenNs] = [working[working.length - 1], meanOf({ rows: busy })];
    // Where one role goes on from what another has made, equal work overshoots.
    const halfway = working.map(
      (group): Change => ({ kind: 'scale', ranks: ranksIn([group]), factor: (1 + evenNs / meanOf(group)) / 2 }),
    );
    const isPlain = meanOf(heavy) >= (heavy.role.isStage ? plainStages : plainRoles) * meanOf(light);
    found.push({
      ...{ cause: 'role', heavy, light, roughNs: meanOf(heavy) - evenNs },
      remedies: [[balance(ranksIn(working), runAlike ? 'ranks' : 'roles')], halfway],
      leastCostNs: leastOf(isPlain ? leastPlain : leastAmongRoles),
    });
  }

  for (const group of all.filter(({ role }) => role.ranks.length === 1 && all.length > 1)) {
    const [row] = group.rows;
    const works = row.workNs.slice(cells.from, cells.to).sort();
    const [usualNs, mostNs] = [median(works), works[works.length - 1]];
    if (!results.work.steps || mostNs - usualNs < 3 * (works[works.length - 3] - usualNs)) continue;
    const from = row.workNs.indexOf(mostNs, cells.from);
    const then = { from, to: from + 1 };
    const changes: Change[] = [{ kind: 'scale', ranks: [row.rank], factor: usualNs / mostNs, cells: then }];
    const leastStallNs = Math.max(leastDelay.ns, leastDelay.share * spanNs);
    found.push({
      cause: 'delay',
      group,
      cells: then,
      remedies: [changes],
      roughNs: mostNs - usualNs,
      leastCostNs: leastStallNs,
    });
  }

  const several = working.filter(({ rows, tasks }) => rows.length > 1 && !tasks);
  const worstBy = (lossOf: (rows: WorkRow[]) => number): [PeerGroup, number] =>
    several.map((group): [PeerGroup, number] => [group, lossOf(group.rows)]).reduce((a, b) => (b[1] > a[1] ? b : a));
  if (several.length > 0) {
    const totalsOf = (rows: WorkRow[]): number[] => rows.map(({ workNs }) => sumOver(workNs, cells));
    const [group, roughNs] = worstBy((rows) => largest(totalsOf(rows)) - meanOf({ rows }));
    const changes = several.map((one) => balance(ranksIn([one]), 'ranks'));
    if (idle.length === 0) found.push({ cause: 'ranks', group, remedies: [changes], roughNs, leastCostNs });

    const meansOf = (rows: WorkRow[]): number[] => totalsOf(rows).map((ns) => ns / (cells.to - cells.from));
    const [restless, lossNs] = worstBy((rows) => lossOver(rows, cells, meansOf(rows)));
    // Cells of many steps even out what varies, but the waiting still shows it.
    const waitNs = culprits.length > 0 ? 0 : median(restless.rows.map(({ rank }) => results.causes.judgedWaitNs[rank]));
    const stepsInCell = stepsIn(results.work, { from: cells.from, to: cells.from + 1 });
    const [{ inSteps }, queuedNs] = [restless, queuedNsOf(restless, cells)];
    const spiky = isSpiky(restless.rows, cells, lossNs);
    const isJitter = inSteps !== undefined && inSteps.variation() * Math.sqrt(stepsInCell) < mostJitter;
    // Plain differences are told once they cost more than the job's own noise does.
    const noiseNs = inSteps && !spiky && stepsInCell === 1 ? Math.max(inSteps.wanderNs, queuedNs) : leastCostNs;
    found.push({
      ...({
        cause: 'steps',
        group: restless,
        waitNs,
        noisy: spiky || isJitter,
        isCrowded: queuedNs >= Math.max(lossNs, waitNs / 2),
      } as const),
      leastCostNs:
        isJitter && !spiky ? leastOf(leastWaiting) : Math.min(leastCostNs, Math.max(leastOf(leastPlain), noiseNs)),
      remedies: [
        runAlike ? [balance(ranksIn(working), 'steps')] : several.map((one) => balance(ranksIn([one]), 'steps')),
      ],
      roles: runAlike
        ? found.find((one): one is typeof one & { cause: 'role' } => one.cause === 'role' && one.roughNs >= leastCostNs)
        : undefined,
      roughNs: stepsInCell === 1 ? lossNs : Math.max(lossNs, waitNs),
    });
  }
  found.push(
    ...outside.flatMap((part) => unevenOutside(groups, part, lengthOver(results.work, allCells(results.work)))),
  );
  // Work may also be uneven only between the meetings within a step, which the replay alone can tell.
  const mayCost = (one: Unevenness): boolean =>
    one.roughNs >= one.leastCostNs / 2 || (one.cause === 'steps' && one.waitNs >= leastOf(leastWaiting));
  return lengthOver(results.work, cells) > 0 ? found.filter(mayCost) : [];
}

/** In start-up or the end, which are a little uneven in most jobs. */
function unevenOutside(groups: PeerGroup[], cells: Cells, jobNs: number): Unevenness[] {
  return groups
    .filter(({ rows, tasks }) => rows.length > 1 && !tasks)
    .map((group) => ({
      ...{ cause: 'ranks', group, cells, leastCostNs: Math.max(leastOutsideNs, leastWaiting * jobNs) },
      remedies: [[{ kind: 'balance', ranks: ranksOf(group.rows), between: 'ranks', cells }]],
      roughNs: largest(group.rows.map(({ workNs }) => sumOver(workNs, cells))) - meanWorkOf(group.rows, cells),
    }));
}

/** How long the usual one stood ready without a core while it worked. */
const queuedNsOf = ({ queuedShare, rows }: PeerGroup, cells: Cells): number => queuedShare * meanWorkOf(rows, cells);

/** A sentence to go before other advice, if the lack of cores could account for much of what is lost. */
export const lackOfCores = (group: PeerGroup, cells: Cells, lossNs: number): string =>
  queuedNsOf(group, cells) >= lossNs / 2
    ? `First check the CPU binding and what else runs there: the ranks stand ready without a core about ${formatPercent(group.queuedShare)} of their working time. `
    : '';

type Priced = Unevenness & { costNs: number | null };

export const isWithinSteps = ({ cause, costNs, roughNs }: Priced): boolean =>
  cause === 'steps' && costNs !== null && costNs > 3 * roughNs;

export const isNoise = (one: Priced): boolean =>
  one.cause === 'steps' && (one.isCrowded || (one.noisy && !isWithinSteps(one)));

/** Interruptions leave most steps at the rank's usual time, whereas uneven work also makes some shorter. */
function isSpiky(rows: WorkRow[], { from, to }: Cells, lossNs: number): boolean {
  const spreads = rows.map(({ workNs }) => {
    const sorted = workNs.slice(from, to).sort();
    return sorted[Math.floor(0.4 * sorted.length)] - sorted[Math.floor(0.05 * sorted.length)];
  });
  return median(spreads) < (0.15 * lossNs) / (to - from);
}

/** Their remedies overlap, so one is told: the broadest that gains clearly more than the narrower ones. */
export function leadingUnevenness<One extends Priced>(all: One[]): One | undefined {
  const gainOf = ({ costNs, roughNs }: One): number => costNs ?? roughNs;
  const lasting = all.filter(({ cause }) => cause !== 'steps').sort((a, b) => gainOf(b) - gainOf(a))[0];
  const varying = all.find(({ cause }) => cause === 'steps');
  if (!lasting || !varying) return lasting ?? varying;
  // Evening out each step also evens out the whole.
  const moreNs = varying.costNs === null ? varying.roughNs : gainOf(varying) - gainOf(lasting);
  return moreNs >= gainOf(lasting) / 2 && varying.roughNs >= lasting.roughNs / 2 ? varying : lasting;
}
