// What differs between two runs apart from their times.
import { basename } from 'node:path';
import { listed } from '../base/words.ts';
import { gpuModels } from '../model/names.ts';
import { formatRankList } from '../model/rank-list.ts';
import type { Compared } from './compared.ts';
import type { Cause } from './types.ts';

type Facts = Map<string, string>;

const mostListed = 4;

/** They say where a run's files went, or repeat the modules. */
const incidental = /^(ROCPROF_OUTPUT_(PATH|FILE_NAME)|ROCPROF_HPC_(WRAPPED|LAUNCH_FOLDER)|LOADEDMODULES|_LMFILES_)$/;

/** What a user sets comes first. Libraries come last, since another program or module brings dozens. */
export function findCauses(a: Compared, b: Compared): Cause[] {
  const differing = (kind: Cause['kind'], factsOf: (summary: Compared) => Facts): Cause[] => {
    const [before, after] = [factsOf(a), factsOf(b)];
    return [...new Set([...before.keys(), ...after.keys()])]
      .map((name) => ({ kind, name, a: before.get(name) ?? null, b: after.get(name) ?? null }))
      .filter((cause) => cause.a !== cause.b);
  };
  return [
    ...differing('command', ({ job }) => new Map([['command line', job.command.join(' ')]])),
    ...bindingCauses(a, b),
    ...differing('variable', ({ job }) => variablesOf(job.environment)),
    ...differing('option', ({ job }) => variablesOf(job.configuration)),
    ...differing('node', nodesOf),
    ...differing('module', modulesOf),
    ...differing('library', ({ job }) => new Map(Object.entries(job.versions))),
    ...libraryCauses(a, b),
  ];
}

/** A library is known by its name without the version. The same build at another path is no change. */
function libraryCauses(a: Compared, b: Compared): Cause[] {
  const nameOf = (path: string): string => basename(path).replace(/\.so\b.*/, '.so');
  const identity = ({ path, build_id }: Compared['job']['libraries'][number]): string => build_id ?? path;
  const onlyIn = (one: Compared, other: Compared): Facts => {
    const shared = new Set(other.job.libraries.map(identity));
    const own = one.job.libraries.filter((library) => !shared.has(identity(library)));
    return new Map(
      own.map(({ path, build_id }) => [nameOf(path), build_id ? `${path} (${build_id.slice(0, 8)})` : path]),
    );
  };
  if (a.job.libraries.length === 0 || b.job.libraries.length === 0) return [];
  const [before, after] = [onlyIn(a, b), onlyIn(b, a)];
  const isReplaced = (name: string): number => Number(before.has(name) && after.has(name));
  return [...new Set([...before.keys(), ...after.keys()])]
    .sort((one, other) => isReplaced(other) - isReplaced(one))
    .map((name) => ({ kind: 'library', name, a: before.get(name) ?? null, b: after.get(name) ?? null }));
}

function modulesOf({ job }: Compared): Facts {
  const modules = (job.environment.LOADEDMODULES ?? '').split(':').filter(Boolean);
  return new Map(modules.map((module) => [module.replace(/\/[^/]*$/, ''), module]));
}

function variablesOf(variables: Record<string, string>): Facts {
  return new Map(Object.entries(variables).filter(([name]) => !incidental.test(name)));
}

function nodesOf({ nodes }: Compared): Facts {
  const kinds = (describe: (node: Compared['nodes'][number]) => string | null): string =>
    listed([...new Set(nodes.flatMap((node) => describe(node) || []))].sort(), mostListed);
  const facts = {
    hosts: kinds(({ host }) => host),
    'ranks a node': kinds(({ ranks }) => String(ranks.length)),
    CPU: kinds(({ cpu_model }) => cpu_model),
    GPUs: kinds(({ agents }) => gpuModels(agents)),
    kernel: kinds(({ kernel }) => kernel),
  };
  return new Map(Object.entries(facts).filter(([, fact]) => fact !== ''));
}

/** Of the ranks that both runs have, those that moved, with the first as the example. */
function bindingCauses(a: Compared, b: Compared): Cause[] {
  const later = new Map(b.ranks.map((row) => [row.rank, row]));
  const aspects: Record<string, (row: Compared['ranks'][number]) => string | null> = {
    CPUs: ({ cpus }) => cpus,
    'GPU ids': ({ gpus }) => formatRankList(gpus),
  };
  return Object.entries(aspects).flatMap(([aspect, bindingOf]) => {
    const moved = a.ranks.flatMap((row) => {
      const other = later.get(row.rank);
      const [before, after] = [bindingOf(row), other && bindingOf(other)];
      return before && after && before !== after ? [{ rank: row.rank, before, after }] : [];
    });
    if (moved.length === 0) return [];
    const [{ rank, before, after }] = moved;
    const more = moved.length > 1 ? ` (and ${moved.length - 1} more)` : '';
    return [{ kind: 'binding', name: `${aspect} of rank ${rank}${more}`, a: before, b: after }];
  });
}
