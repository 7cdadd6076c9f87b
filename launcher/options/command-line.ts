// Splits the words before the app from the app's own.
import { parseArgs } from 'node:util';
import { UsageError } from '../../aggregator/commands/vocabulary.ts';
import type { Option } from '../../tables/option-kinds.ts';
import { options } from '../../tables/options.ts';
import { type Given, optionNamed, type Request } from './request.ts';
import { readSwitch } from './values.ts';
import { suggest } from './wording.ts';

const flagged = options.filter((option): option is Option & { flag: string } => option.flag !== undefined);

/** `command` is the rest of `args`, from the app or the launcher on. */
export function readCommandLine(args: string[]): { request: Request; command: string[] } {
  const request: Request = [];
  let list: Given | undefined;
  for (const token of tokensOf(args)) {
    if (token.kind === 'option-terminator') return { request, command: args.slice(token.index + 1) };
    if (token.kind === 'option') {
      const given = readFlag(token);
      request.push(given);
      list = given.option.separator && !token.inlineValue ? given : undefined;
    } else if (list) {
      list.values.push(token.value);
    } else if (!addOmptCategory(request, token.value)) {
      refuseDetachedValue(request.at(-1), args.slice(token.index - 1));
      return { request, command: args.slice(token.index) };
    }
  }
  if (list && list.values.length > 1) {
    throw new UsageError(`${list.origin} takes a list, so put -- between it and the program`);
  }
  return { request, command: [] };
}

function tokensOf(args: string[]) {
  const declared = flagged.flatMap(({ flag, short, aliases = [], value }) => {
    const type = value ? ('string' as const) : ('boolean' as const);
    return [[flag, short ? { type, short } : { type }], ...aliases.map((alias) => [alias, { type }])];
  });
  // parseArgs would read -s=no as four switches.
  const spelt = args.map((word) => {
    const option = word[2] === '=' && flagged.find(({ short }) => `-${short}` === word.slice(0, 2));
    return option ? `--${option.flag}${word.slice(2)}` : word;
  });
  const declarations: Record<string, { type: 'string' | 'boolean' }> = Object.fromEntries(declared);
  return parseArgs({ args: spelt, options: declarations, strict: false, tokens: true }).tokens;
}

function readFlag(token: { name: string; rawName: string; value?: string; inlineValue?: boolean }): Given {
  const option = flagged.find(({ flag, aliases }) => flag === token.name || aliases?.includes(token.name));
  if (!option) {
    const names = flagged.map(({ flag }) => flag);
    const wayOut = suggest(token.name, token.name.length > 1 ? names : [], '--') ?? "see 'rocprof-hpc --help'";
    throw new UsageError(`unknown option ${token.rawName}; ${wayOut}`);
  }
  if (option.value && (token.value === undefined || (!token.inlineValue && /^-(-|[a-z]$)/i.test(token.value)))) {
    throw new UsageError(`${token.rawName} needs a value, as in ${token.rawName} ${option.value.name}`);
  }
  return { option, values: [token.value ?? 'yes'], origin: token.rawName };
}

/** rocprofv3 takes `--kernel-trace true -- ./app`, which here would run the program `true`. */
function refuseDetachedValue(last: Given | undefined, [before, word, after]: string[]): void {
  if (last && before === last.origin && after?.startsWith('-') && readSwitch(word) !== undefined) {
    throw new UsageError(`a switch takes its value after =; write ${before}=${word}`);
  }
}

/** --ompt-trace is the one switch that words may follow. */
function addOmptCategory(request: Request, word: string): boolean {
  const option = optionNamed('ROCPROF_OMPT_TRACE_OPERATIONS');
  const last = request.at(-1);
  if (!last || !option.value?.kind.includes(word)) return false;
  if (last.option === option) last.values.push(word);
  else if (last.option.flag === 'ompt-trace') request.push({ option, values: [word], origin: last.origin });
  else return false;
  return true;
}
