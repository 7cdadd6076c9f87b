// Turns what was asked for into variables. A flag wins over an input file, and that over a variable.
import { UsageError } from '../../aggregator/commands/vocabulary.ts';
import type { Option } from '../../tables/option-kinds.ts';
import { options } from '../../tables/options.ts';
import { type Given, lastOf, optionNamed, type Request } from './request.ts';
import { readUserFile } from './user-file.ts';
import { checkedSwitch, checkedValues } from './values.ts';
import { suggest } from './wording.ts';

export type Variables = Record<string, string>;

export interface Settings {
  variables: Variables;
  /** By variable and by counter: where it was given. */
  origins: Record<string, string>;
  notices: string[];
}

const unitsNs: Record<string, number> = { hour: 3600e9, min: 60e9, sec: 1e9, msec: 1e6, usec: 1e3, nsec: 1 };

/** `layers` go from the weakest to the strongest. */
export function resolveSettings(environment: NodeJS.ProcessEnv, layers: Request[]): Settings {
  const settings: Settings = { variables: {}, origins: {}, notices: strayVariables(environment) };
  const unit = lastOf(layers.flat(), 'collection-period-unit');
  const periodUnitNs = unitsNs[unit ? checkedValues(unit)[0] : 'sec'];
  for (const given of fromVariables(environment)) apply(settings, given, 1);
  for (const given of layers.flatMap(withImplied)) apply(settings, given, periodUnitNs);
  complete(settings);
  return settings;
}

function fromVariables(environment: NodeJS.ProcessEnv): Request {
  return options.flatMap((option) => {
    const { variable, separator, inverted } = option;
    const text = variable && environment[variable];
    if (!text) return [];
    const given = { option, values: separator ? text.split(separator).filter(Boolean) : [text], origin: variable };
    return inverted ? { ...given, values: [checkedSwitch(given) ? 'no' : 'yes'] } : given;
  });
}

function strayVariables(environment: NodeJS.ProcessEnv): string[] {
  const known = options.flatMap(({ variable }) => variable ?? []);
  return Object.keys(environment)
    .filter((name) => /^ROCPROF_(?!HPC_OWN_)/.test(name) && !known.includes(name))
    .map((name) => `${name} is no variable of this tool, and has no effect; ${suggest(name, known) ?? 'unset it'}`);
}

/** A switch that stands for others comes before them, so `--hsa-trace=no --sys-trace` subtracts in either order. */
function withImplied(request: Request): Request {
  const breadth = ({ implies = [] }: Option): number =>
    implies.reduce((sum, flag) => sum + 1 + breadth(optionNamed(flag)), 0);
  const expand = (given: Given): Request => [
    given,
    ...(given.option.implies ?? []).flatMap((flag) => expand({ ...given, option: optionNamed(flag) })),
  ];
  return request.toSorted((a, b) => breadth(b.option) - breadth(a.option)).flatMap(expand);
}

function apply({ variables, origins, notices }: Settings, given: Given, periodUnitNs: number): void {
  const { option, origin } = given;
  if (option.use === 'refused') throw new UsageError(`${origin} is not supported. ${option.help}`);
  if (option.use === 'notice') notices.push(`${origin} has no effect. ${option.help}`);
  const values = option.value
    ? checkedValues(given, periodUnitNs)
    : [checkedSwitch(given) === !option.inverted ? '1' : '0'];
  if (!option.variable) return;
  origins[option.variable] = origin;
  if (option.value?.kind === 'counter') for (const counter of values) origins[counter] = origin;
  if (option.flag === 'extra-counters' && origin !== option.variable) values[0] = readUserFile(values[0], origin);
  if (option.flag === 'output-format') values.unshift(...(variables[option.variable]?.split(',') ?? []));
  variables[option.variable] = (option.value?.kind === 'period' ? values : [...new Set(values)]).join(option.separator);
}

/** What follows from several options together. */
function complete({ variables, origins }: Settings): void {
  if (variables.ROCPROF_COUNTERS && variables.ROCPROF_COUNTER_GROUPS) {
    const { ROCPROF_COUNTERS, ROCPROF_COUNTER_GROUPS } = origins;
    throw new UsageError(
      `counters (${ROCPROF_COUNTERS}) and groups (${ROCPROF_COUNTER_GROUPS}) clash; give one of them`,
    );
  }
  if (variables.ROCPROF_COUNTERS) variables.ROCPROF_COUNTERS = `pmc: ${variables.ROCPROF_COUNTERS}`;
  if (variables.ROCPROF_COUNTERS || variables.ROCPROF_COUNTER_GROUPS) variables.ROCPROF_COUNTER_COLLECTION = '1';
  if (variables.ROCPROF_MPI_RANKS && !/^(--ranks|.*: ranks)$/.test(origins.ROCPROF_HPC_RANKS)) {
    variables.ROCPROF_HPC_RANKS = variables.ROCPROF_MPI_RANKS;
  }
  if (variables.ROCPROF_LOG_LEVEL && !['env', 'config'].includes(variables.ROCPROF_LOG_LEVEL)) {
    variables.ROCPROFILER_LOG_LEVEL = variables.ROCTX_LOG_LEVEL = variables.ROCPROF_LOG_LEVEL;
  }
  if (!variables.ROCPROF_MPI_RANK_VAR !== !variables.ROCPROF_MPI_SIZE_VAR) {
    throw new UsageError('give both --mpi-world-rank-variable and --mpi-world-size-variable, or neither');
  }
}
