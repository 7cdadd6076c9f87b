// From paths to one run's processes on a first guess at a common time axis.
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { InputError } from '../base/errors.ts';
import { importTraces } from '../import/index.ts';
import type { BatchStep, FilePart, Job, JobNode, TracedProcess } from '../model/job.ts';
import type { MergeOptions } from '../model/merge.ts';
import { batchOf, longestOf, stepsBeside } from './batch.ts';
import { type Discovery, discover } from './discover.ts';
import { type Family, findFamilies } from './families.ts';
import { plainStepsBeside } from './plain-steps.ts';
import { chooseRun, findRuns, outlineOf } from './runs.ts';
import { numberSpawnedWorkers } from './spawned.ts';
import { joinSurveys, type Survey, type Surveyed, surveyEach } from './survey.ts';

const densitySlices = 4096;

/** `batch` has all steps of its job, if there are several and none was named. */
export type JobInBatch = Job & { batch: BatchStep[] };

/**
 * `scratch` is asked for only if there are other tools' files to convert. `surveyInParts` may have the traces surveyed
 * elsewhere.
 */
export async function readJob(
  paths: readonly string[],
  scratch: () => string,
  options: MergeOptions,
  surveyInParts?: (traces: FilePart[]) => Promise<Survey[] | undefined>,
): Promise<JobInBatch> {
  const { traces, importable, attachments, plainSteps, skipped }: Discovery = options.listed
    ? { ...options.listed, importable: [], plainSteps: [], skipped: [] }
    : await discover(paths);
  if (importable.length > 0) {
    const folder = join(scratch(), 'imported');
    mkdirSync(folder);
    const imported = await importTraces(importable, folder, options.settings ?? {}, traces);
    traces.push(...imported.traces);
    skipped.push(...imported.skipped);
  }
  const onEach = (done: number): void => options.onProgress?.('listing traces', done, traces.length);
  const surveyed = joinSurveys((await surveyInParts?.(traces)) ?? [surveyEach(traces, onEach)], skipped);
  if (surveyed.length === 0) throw nothingToRead(paths, skipped);

  numberSpawnedWorkers(surveyed);
  const runs = findRuns(findFamilies(surveyed));
  const candidates = runs.filter(
    (run) => options.launch === undefined || isOfLaunch(run.families[0].main, options.launch),
  );
  if (candidates.length === 0) throw nothingToRead(paths, skipped);
  const picked = chooseRun(candidates, options.run);
  // Of a running job, the newest step is the one to look at.
  const isAlone = options.live || picked.name === options.run;
  const steps = isAlone ? [picked] : stepsBeside(picked, candidates);
  const plain = isAlone || options.launch !== undefined ? [] : plainStepsBeside(steps, plainSteps);
  const batch = steps.length + plain.length > 1 ? batchOf(steps, plain) : [];
  const chosen = longestOf(steps);
  const { families, ...run } = chosen;
  const otherRuns = runs.filter((other) => other !== chosen).map(outlineOf);
  return { run, otherRuns, ...layOut(families), skipped, attachments, batch };
}

/** The job that one process would be by itself. */
export function jobOf(main: Surveyed): Job {
  const [{ families, ...run }] = findRuns([{ main, others: [] }]);
  return { run, otherRuns: [], ...layOut(families), skipped: [], attachments: [] };
}

export const isOfLaunch = ({ info }: Surveyed, launch: string): boolean =>
  info.configuration?.ROCPROF_HPC_WRAPPED === launch;

export function nothingToRead(paths: readonly string[], skipped: Job['skipped']): InputError {
  const foreign = skipped.find(({ code }) => code === 'otherFormat');
  if (foreign) return new InputError(`no trace in ${paths.join(', ')} can be read. ${foreign.file}: ${foreign.reason}`);
  const telling = skipped.find(({ code }) => code !== 'unrelated') ?? skipped.at(0);
  const more = skipped.length > 1 ? `, and ${skipped.length - 1} more` : '';
  const why = telling ? ` (${telling.file}: ${telling.reason}${more})` : '';
  return new InputError(
    `no trace in ${paths.join(', ')}${why}; name the folder that "rocprof-hpc -d FOLDER ./app" wrote. It writes none if a script unsets LD_PRELOAD`,
  );
}

function layOut(families: Family[]): Pick<Job, 'size' | 'processes' | 'nodes' | 'endNs' | 'rowDensity'> {
  const byHost = new Map<string, Surveyed[]>();
  for (const { main, others } of families) {
    const onHost = byHost.get(main.info.host) ?? [];
    onHost.push(main, ...others);
    byHost.set(main.info.host, onHost);
  }
  const nodes = placeNodes(byHost);
  const nodeOfHost = new Map(nodes.map(({ host }, index) => [host, index]));

  const processes: TracedProcess[] = [];
  const densities: number[][] = [];
  let [size, endNs] = [0, 1];
  for (const { main, others } of families) {
    const node = nodeOfHost.get(main.info.host) as number;
    size = Math.max(size, main.info.rank + 1, main.info.size ?? 0);
    for (const one of [main, ...others]) {
      const shiftNs = Number(one.bootNs - nodes[node].bootNsAtZero);
      const { trace, info, rows, damage, callPathsDigest } = one;
      const [index, rank, startNs, lastNs] = [
        processes.length,
        main.info.rank,
        shiftNs + one.firstNs,
        shiftNs + one.lastNs,
      ];
      // One literal: V8 gives each object that is spread together a shape of its own, which slows all who read it.
      processes.push({
        index,
        rank,
        node,
        main: one === main,
        trace,
        info,
        shiftNs,
        startNs,
        endNs: lastNs,
        rows,
        damage,
        callPathsDigest,
        ownSites: undefined,
      });
      densities.push(one.density);
      endNs = Math.max(endNs, lastNs);
    }
  }
  return { size, processes, nodes, endNs, rowDensity: sumDensities(processes, densities, endNs) };
}

/** One wall-clock reading places each node. A node that has none is taken to start with the job. */
function placeNodes(byHost: Map<string, Surveyed[]>): JobNode[] {
  const least = (values: bigint[]): bigint => values.toSorted((a, b) => Number(a - b))[0];
  const nodes = [...byHost].map(([host, traces]) => {
    const bootNs = least(traces.map((trace) => trace.bootNs + BigInt(trace.firstNs)));
    const anchor = traces.find(({ info }) => info.origin.real_ns);
    return { host, bootNs, realNs: anchor && BigInt(anchor.info.origin.real_ns as string) + bootNs - anchor.bootNs };
  });
  const starts = nodes.flatMap(({ realNs }) => (realNs === undefined ? [] : [realNs]));
  const jobStart = starts.length > 0 ? least(starts) : 0n;
  return nodes.map(({ host, bootNs, realNs }) => ({ host, bootNsAtZero: bootNs - ((realNs ?? jobStart) - jobStart) }));
}

function sumDensities(processes: TracedProcess[], densities: number[][], endNs: number): Float64Array {
  const steps = new Float64Array(densitySlices + 1);
  const slice = (ns: number): number =>
    Math.max(0, Math.min(densitySlices - 1, Math.floor((ns / endNs) * densitySlices)));
  for (const { index, shiftNs } of processes) {
    const density = densities[index];
    for (let at = 0; at < density.length; at += 3) {
      const [first, last] = [slice(density[at] + shiftNs), slice(density[at + 1] + shiftNs)];
      const perSlice = density[at + 2] / (last - first + 1);
      steps[first] += perSlice;
      steps[last + 1] -= perSlice;
    }
  }
  let level = 0;
  return steps.slice(0, densitySlices).map((step) => {
    level += step;
    return Math.max(0, level);
  });
}
