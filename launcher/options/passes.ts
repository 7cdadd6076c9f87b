// A job runs once for each counter pass: each `--pmc` flag, or each line or job of an input file.
import { extname } from 'node:path';
import { UsageError } from '../../aggregator/commands/vocabulary.ts';
import { settingOf } from '../../tables/options.ts';
import { readJobsInput } from './jobs-input.ts';
import { lastOf, type Request } from './request.ts';
import { resolveSettings, type Settings } from './settings.ts';
import { readTextInput } from './text-input.ts';
import { readUserFile } from './user-file.ts';

export function resolvePasses(environment: NodeJS.ProcessEnv, flags: Request): Settings[] {
  const counterFlags = flags.filter(({ option }) => option.flag === 'pmc');
  const input = lastOf(flags, 'input');
  const jobs = input ? readInput(input.values[0], input.origin) : [[]];
  if (jobs.length > 1 && counterFlags.length > 0) {
    throw new UsageError(`--pmc cannot be combined with the passes of ${input?.values[0]}; add it to that file`);
  }
  const passes =
    counterFlags.length > 1
      ? counterFlags.map((counters) => resolveSettings(environment, [jobs[0], [...flags, counters]]))
      : jobs.map((job) => resolveSettings(environment, [job, flags]));
  if (passes[0].variables.ROCPROF_HPC_SPREAD_COUNTERS === '1') return [spread(passes)];

  // The folders are rocprofv3's.
  if (passes.length > 1 || lastOf(jobs[0], 'pmc')) {
    const stem = extname(input?.values[0] ?? '').toLowerCase() === '.txt' ? 'pmc' : 'pass';
    for (const [index, { variables }] of passes.entries()) {
      variables.ROCPROF_OUTPUT_PATH = `${settingOf(variables, 'ROCPROF_OUTPUT_PATH')}/${stem}_${index + 1}`;
    }
  }
  return passes;
}

function readInput(path: string, origin: string): Request[] {
  const text = readUserFile(path, origin);
  if (/\.txt$/i.test(path)) return readTextInput(text, path);
  if (/\.(ya?ml|json)$/i.test(path)) return readJobsInput(text, path);
  throw new UsageError(`${origin}: the kind of ${path} goes by its name; end that in .txt, .yaml or .json`);
}

/** One run, whose ranks take a group of counters each. */
function spread(passes: Settings[]): Settings {
  const groups = passes.flatMap(
    ({ variables }) => variables.ROCPROF_COUNTER_GROUPS ?? variables.ROCPROF_COUNTERS ?? [],
  );
  if (groups.length === 0) throw new UsageError('--spread-counters needs counters; give --pmc for each group, or -i');
  const [variables, ...others] = passes.map(
    ({ variables: { ROCPROF_COUNTERS, ROCPROF_COUNTER_GROUPS, ...rest } }) => rest,
  );
  for (const other of others) {
    const name = Object.keys({ ...variables, ...other }).find((key) => variables[key] !== other[key]);
    if (name) throw new UsageError(`--spread-counters makes one run, but the jobs differ in ${name}; make them alike`);
  }
  return {
    variables: { ...variables, ROCPROF_COUNTERS: '', ROCPROF_COUNTER_GROUPS: groups.join('\n') },
    origins: Object.assign({}, ...passes.map(({ origins }) => origins)),
    notices: passes[0].notices,
  };
}
