// Input files in YAML or JSON, which is YAML too: a list of `jobs`, whose keys are the long flags.
import { isAlias, isMap, isScalar, isSeq, LineCounter, type Node, type Pair, parseDocument } from 'yaml';
import { UsageError } from '../../aggregator/commands/vocabulary.ts';
import { options } from '../../tables/options.ts';
import { optionNamed, type Request } from './request.ts';
import { checkedValues } from './values.ts';
import { suggest } from './wording.ts';

const commandLineOnly = ['input', 'help', 'version', 'doctor', 'echo', 'list-avail', 'spread-counters'];
const optionOfKey = new Map([
  ...options.flatMap((option) => {
    if (!option.flag || commandLineOnly.includes(option.flag)) return [];
    return [option.flag, ...(option.aliases ?? [])].map((name) => [name.replaceAll('-', '_'), option] as const);
  }),
  ['pmc_groups', optionNamed('ROCPROF_COUNTER_GROUPS')],
  ['pmc_group_interval', optionNamed('ROCPROF_COUNTER_GROUPS_INTERVAL')],
]);
const mostValues = 100_000;

export function readJobsInput(text: string, path: string): Request[] {
  const lineCounter = new LineCounter();
  // Every scalar stays as it was typed, so 0x1 and 10:20:3 are not turned into numbers.
  const document = parseDocument(text, { schema: 'failsafe', merge: true, lineCounter, prettyErrors: false });
  const at = (offset = 0): string => `${path}:${lineCounter.linePos(offset).line}`;
  const [error] = document.errors;
  if (error) {
    const near = text.split('\n')[lineCounter.linePos(error.pos[0]).line - 1]?.trim().slice(0, 40);
    throw new UsageError(`${at(error.pos[0])}: mend the syntax at '${near}' (${error.message.split('\n')[0]})`);
  }

  let steps = 0;
  const follow = (node: unknown): unknown => {
    if (++steps > mostValues) throw new UsageError(`${path} has over ${mostValues} values; check its aliases`);
    if (!isAlias(node)) return node;
    const target = node.resolve(document);
    if (!target || (target.range?.[1] ?? 0) > (node.range?.[0] ?? 0)) {
      throw new UsageError(`${at(node.range?.[0])}: *${node.source} names nothing above it; mend or quote it`);
    }
    return target;
  };
  const place = (node: unknown): string => at((node as Node | null)?.range?.[0]);
  const itemsOf = (node: unknown): unknown[] => (isSeq(node) ? node.items.map(follow) : [node]);

  const wordsOf = (node: unknown): string[] => {
    if (isSeq(node)) return itemsOf(node).flatMap(wordsOf);
    if (isMap(node)) throw new UsageError(`${place(node)}: expected a value or a list; check the indentation`);
    const absent = !isScalar(node) || !node.value || (node.type === 'PLAIN' && /^(null|~)$/i.test(`${node.value}`));
    return absent ? [] : [`${node.value}`];
  };

  const readPair = ({ key, value: linked }: Pair): Request => {
    const value = follow(linked);
    if (isScalar(key) && key.source === '<<') return itemsOf(value).flatMap(readJob);
    const name = nameOf(key);
    const option = optionOfKey.get(name);
    if (!option) {
      const wayOut = suggest(name, [...optionOfKey.keys()]) ?? 'keys are the long flags, such as kernel_trace';
      throw new UsageError(`${place(key)}: unknown key '${key}'; ${wayOut}`);
    }
    const origin = `${place(key)}: ${name}`;
    const values = wordsOf(value);
    if (values.length === 0) return [];
    if (name === 'pmc_groups') {
      const groups = itemsOf(value).map((group) => ({ option: optionNamed('pmc'), values: wordsOf(group), origin }));
      return [{ option, values: [groups.map((group) => `pmc: ${checkedValues(group).join(' ')}`).join('\n')], origin }];
    }
    if (values.length === 1 || option.separator) return [{ option, values, origin }];
    if (option.value?.kind === 'ranks') return [{ option, values: [values.join(',')], origin }];
    throw new UsageError(`${origin} takes one value, not a list`);
  };

  const readJob = (job: unknown): Request => {
    if (!isMap(job)) throw new UsageError(`${place(job)}: a job holds keys and values, as in 'pmc: [SQ_WAVES]'`);
    return job.items.flatMap(readPair);
  };

  const { contents } = document;
  const jobs = isMap(contents) ? contents.items.find(({ key }) => nameOf(key) === 'jobs')?.value : undefined;
  if (!isMap(contents) || !isSeq(jobs) || jobs.items.length === 0) {
    throw new UsageError(`${path} has no list of jobs; write it as in {"jobs": [{"pmc": ["SQ_WAVES"]}]}`);
  }
  const misplaced = contents.items.find(({ key }) => optionOfKey.has(nameOf(key)));
  if (misplaced)
    throw new UsageError(`${place(misplaced.key)}: ${misplaced.key} is outside the jobs; indent it under one`);
  return itemsOf(jobs).map(readJob);
}

function nameOf(key: unknown): string {
  return `${key}`.trim().toLowerCase().replaceAll('-', '_');
}
