// Checks the wanted counters before the app starts, and lists those that there are.
import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { parse, parseDocument } from 'yaml';
import { UsageError } from '../../aggregator/commands/vocabulary.ts';
import { findOption } from '../../tables/options.ts';
import { suggest } from '../options/wording.ts';
import type { Sdk, Variables } from './installation.ts';
import { type AvailableCounter, type Gpu, probe } from './probe.ts';
import { countGpus } from './topology.ts';

export interface CheckContext {
  /** `FILE:LINE` by counter name or variable. */
  origins?: Record<string, string>;
  /** The ranks will run on other nodes, whose GPUs may differ from these. */
  aroundLauncher: boolean;
}

/** Throws UsageError on the first mistake. Gives a notice if the SDK could not be asked. */
export async function checkCounters(sdk: Sdk, variables: Variables, context: CheckContext): Promise<string[]> {
  const refusal = (subject: string, problem: string): UsageError => {
    const flag = findOption(subject)?.flag;
    const place = context.origins?.[subject] ?? (flag ? `--${flag}` : findOption(subject) ? subject : '--pmc');
    return new UsageError(`${place}: ${problem}`);
  };
  // The SDK would name a line of its own definitions with these appended.
  const [broken] = parseDocument(variables.ROCPROF_EXTRA_COUNTERS_CONTENTS ?? '', { uniqueKeys: false }).errors;
  if (broken) throw refusal('ROCPROF_EXTRA_COUNTERS_CONTENTS', broken.message.replace(/:\n.*/s, ''));
  const { wanted = [], gpus = [], badSetting, failure } = await probe(sdk, variables, true);
  if (badSetting) throw refusal(badSetting.variable, badSetting.problem);
  if (failure && variables.ROCPROF_EXTRA_COUNTERS_CONTENTS) {
    throw refusal('ROCPROF_EXTRA_COUNTERS_CONTENTS', `rocprofiler-sdk cannot use these definitions: ${failure}`);
  }
  if (failure) return [`the counters could not be checked before the run: ${failure}`];

  const local = !context.aroundLauncher && gpus.length > 0;
  const offered = gpus.flatMap(({ counters = [] }) => counters.map(({ name }) => name));
  const defined = local || wanted.every(({ name }) => offered.includes(name)) ? [] : definedCounters(sdk, variables);
  if (!defined) return [];
  const known = [...offered, ...defined];
  const { usable, hidden } = countGpus(variables);
  const lastGpu = Math.max(usable + hidden - 1, ...gpus.map(({ index }) => index));
  for (const { name, gpu } of wanted) {
    if (!known.includes(name)) {
      const where = local ? [...new Set(gpus.map((each) => each.name))].join(' and ') : 'this ROCm';
      throw refusal(name, `${where} has no counter ${name}; ${suggest(name, known) ?? 'rocprof-hpc -L lists them'}`);
    }
    if (local && gpu !== undefined && gpu > lastGpu) {
      throw refusal(name, `${name}:device=${gpu} names no GPU: this node has 0 to ${lastGpu}`);
    }
  }
  const [refused] = local ? gpus.flatMap((gpu) => gpu.refused ?? []) : [];
  if (refused) {
    throw refusal(
      refused.first,
      `${refused.problem}; split them over several --pmc flags, with --spread-counters for one run`,
    );
  }
  return [];
}

/** The names in the SDK's own definitions, for any architecture; null if it has no such file. */
function definedCounters(sdk: Sdk, variables: Variables): string[] | null {
  const folder = variables.ROCPROFILER_METRICS_PATH ?? join(dirname(sdk.path), '../share/rocprofiler-sdk');
  // Later releases call it config.yaml.
  const path = ['counter_defs.yaml', 'config.yaml'].map((name) => join(folder, name)).find(existsSync);
  if (!path) return null;
  return [readFileSync(path, 'utf8'), variables.ROCPROF_EXTRA_COUNTERS_CONTENTS ?? ''].flatMap((text) => {
    const definitions = parse(text, { uniqueKeys: false }) ?? {};
    const listed: { name: string }[] | undefined = definitions['rocprofiler-sdk']?.counters;
    return listed ? listed.map(({ name }) => name) : Object.keys(definitions);
  });
}

/** Each architecture's GPUs, counters and PC sampling modes. */
export function describeAvailable(gpus: Gpu[]): string {
  const sections = gpus.flatMap(({ name, product, counters, sampling = [] }) => {
    if (!counters) return [];
    const indexes = gpus.flatMap((gpu) => (gpu.name === name ? gpu.index : []));
    const modes = sampling.map(
      ({ method, unit, least, greatest }) =>
        `PC sampling: ${samplingMethods[method]}, every ${least} to ${greatest} (${samplingUnits[unit]})`,
    );
    const title = `${name}${product ? ` (${product})` : ''}, device ${indexes.join(', ')}: ${counters.length} counters`;
    return [[title, ...modes].join('\n'), ...counters.map(describeCounter)];
  });
  return `${sections.join('\n\n')}\n`;
}

const samplingMethods = ['none', 'stochastic', 'host_trap'];
const samplingUnits = ['none', 'instructions', 'cycles', 'time'];

function describeCounter({ name, description, block, expression, dimensions }: AvailableCounter): string {
  const extents = dimensions.map((each) => `${each.name.replace(/^DIMENSION_/, '')}[${each.extent}]`);
  const details = [
    description.replace(/\s+/g, ' ').trim(),
    expression ? `Expression: ${expression}` : block && `Block: ${block}`,
    extents.length > 0 && `Dimensions: ${extents.sort().join(' ')}`,
  ];
  return [name, ...details.filter(Boolean)].join('\n    ');
}
