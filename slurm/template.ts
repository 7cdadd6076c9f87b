// Fills in the job scripts of templates/slurm/. The first line of each says what it is for, `@BEFORE@` and the like
// stand for the parts that they share, and the other `@NAMES@` for the user's values.
import { readdirSync, readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { maskText } from '../aggregator/commands/secrets.ts';
import { installed, tell, UsageError } from '../aggregator/commands/vocabulary.ts';
import { ScriptSecrets } from './script-secrets.ts';

export interface TemplateOptions {
  command: string[];
  account?: string;
  partition?: string;
  nodes: number;
  time: string;
  jobName?: string;
  tasksPerNode: number;
  gpusPerNode: number;
  array: string;
  pmc: string[];
  stageDir?: string;
  mergePartition?: string;
  endOnHang?: number;
  after?: string;
  traces?: string;
  sbatch: string[];
  srun: string[];
  profiler: string[];
}

const read = (file: string): string => readFileSync(installed('templates/slurm', file), 'utf8');

/** What each is for, by name. */
export function listTemplates(): Map<string, string> {
  const files = readdirSync(installed('templates/slurm')).filter((file) => file.endsWith('.sbatch'));
  return new Map(files.map((file) => [basename(file, '.sbatch'), read(file).split('\n')[0].slice(2)]));
}

export function fillTemplate(name: string, options: TemplateOptions): string {
  const names = [...listTemplates().keys()];
  if (!names.includes(name)) throw new UsageError(`there is no template '${name}'; choose from ${names.join(', ')}`);
  if (name === 'merge' && !options.traces && !options.after) {
    throw new UsageError('the merge template needs --after JOB, --traces PATH or both');
  }
  const [about, ...lines] = read(`${name}.sbatch`)
    .replace(/^@(HEADER|BEFORE|GPUS|BINDING|CORES|RENDEZVOUS|AFTER)@\n/gm, (_, part: string) =>
      read(`${part.toLowerCase()}.part`),
    )
    .split('\n');
  lines.splice(1, 0, about);

  const { directives, words } = valuesOf(name, options);
  const secrets = new ScriptSecrets(process.env);
  // One pass, so that nothing in a user's value is taken for a name.
  const script = lines
    .flatMap((line) => {
      if (line === '@SBATCH_OPTIONS@') return options.sbatch.map((option) => `#SBATCH ${quoteDirective(option)}`);
      const [, key] = /^#SBATCH .*@(\w+)@$/.exec(line) ?? [];
      if (!key) return line.replace(/@([A-Z_]+)@/g, (_, word: string) => secrets.quoteAll(words[word]));
      const value = directives[key];
      return value === undefined ? [] : line.replace(`@${key}@`, () => quoteDirective(String(value)));
    })
    .join('\n');
  const advice = secrets.advice();
  if (advice) tell(advice);
  return script;
}

function valuesOf(
  name: string,
  options: TemplateOptions,
): { directives: Record<string, string | number | undefined>; words: Record<string, string[]> } {
  const command = options.command.length > 0 ? options.command : [name.includes('torch') ? 'train.py' : './app'];
  return {
    directives: {
      JOB_NAME: options.jobName ?? (name === 'merge' ? 'rocprof-hpc-merge' : basename(command[0])),
      ACCOUNT: options.account,
      PARTITION: options.partition,
      NODES: options.nodes,
      TIME: options.time,
      TASKS_PER_NODE: options.tasksPerNode,
      GPUS_PER_NODE: options.gpusPerNode,
      ARRAY: options.array,
      DEPENDENCY: options.after && `afterany:${options.after}`,
    },
    words: {
      COMMAND: command,
      ROCPROF_HPC: [installed('bin/rocprof-hpc')],
      SRUN_OPTIONS: options.srun,
      PROFILER_OPTIONS: [...(options.stageDir ? ['--stage-dir', options.stageDir] : []), ...options.profiler],
      MERGE_PARTITION: [options.mergePartition ?? ''],
      END_ON_HANG: [String(options.endOnHang ?? '')],
      GPUS_PER_NODE: [String(options.gpusPerNode)],
      COUNTERS: options.pmc,
      TRACES: [options.traces ?? `rocprof-hpc-${options.after}`],
    },
  };
}

/** sbatch reads its own lines with quotes and backslashes, but with no expansion. */
function quoteDirective(value: string): string {
  if (maskText(value) !== value)
    throw new UsageError(`a script is no place for a secret, so give this to sbatch itself: ${maskText(value)}`);
  if (/\p{Cc}/u.test(value))
    throw new UsageError(`${JSON.stringify(value)} holds a control character; sbatch cannot take it`);
  return /^[\w%+=:,./-]+$/.test(value) ? value : `"${value.replace(/["\\]/g, '\\$&')}"`;
}
