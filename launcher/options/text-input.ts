// Input files in text: a pass for each `pmc:` line, and the `kernel:`, `range:` and `gpu:` lines of rocprof 1 and 2.
import { UsageError } from '../../aggregator/commands/vocabulary.ts';
import { optionNamed, type Request } from './request.ts';

const filters: Record<string, { variable: string; shape: RegExp; example: string }> = {
  kernel: { variable: 'ROCPROFILER_KERNEL_FILTER', shape: /./, example: 'gemm axpy' },
  range: { variable: 'ROCPROF_HPC_DISPATCH_RANGE', shape: /^\d+(:\d*)?$/, example: '3:9' },
  gpu: { variable: 'ROCPROF_HPC_COUNTER_GPUS', shape: /^\d+( \d+)*$/, example: '0 1' },
};

export function readTextInput(text: string, path: string): Request[] {
  const passes: Request = [];
  const common: Request = [];
  for (const [index, whole] of text.split('\n').entries()) {
    const line = whole.replace(/#.*/, '').trim();
    if (!line) continue;
    const origin = `${path}:${index + 1}`;
    const [, typed = '', rest] = /^(\w+)\s*:(.*)$/.exec(line) ?? [];
    const key = typed.toLowerCase();
    if (key !== 'pmc' && !Object.hasOwn(filters, key)) {
      const shown = line.slice(0, 40);
      throw new UsageError(`${origin}: '${shown}' is no pmc:, kernel:, range: or gpu: line; start a comment with #`);
    }
    const words = rest.replace(/\s*:\s*/g, ':').match(/[^\s,;]+/g);
    if (!words) continue;
    if (key === 'pmc') passes.push({ option: optionNamed('pmc'), values: words, origin });
    else addFilter(common, key, words.join(' '), origin);
  }
  if (passes.length === 0) throw new UsageError(`${path} names no counter; add a line such as 'pmc: SQ_WAVES'`);
  return passes.map((pass) => [...common, pass]);
}

function addFilter(common: Request, key: string, value: string, origin: string): void {
  const { variable, shape, example } = filters[key];
  const [first, end] = value.split(':').map((bound) => Number.parseInt(bound, 10));
  if (!shape.test(value) || (key === 'range' && end <= first)) {
    throw new UsageError(`${origin}: '${value}' will not do; write it as in '${key}: ${example}'`);
  }
  const option = optionNamed(variable);
  const earlier = common.find((given) => given.option === option);
  if (!earlier) common.push({ option, values: [value], origin });
  else if (key === 'kernel') earlier.values.push(value);
  else if (earlier.values[0] !== value) {
    throw new UsageError(`${origin}: this ${key}: line differs from ${earlier.origin}; keep one, for all passes`);
  }
}
