// What a sample's frames mean: which function its time belongs to, and whether its thread was only idle.
import { moduleRoles, profilingModules, waitingFunctions } from '../../tables/libraries.ts';
import { entry } from '../base/numbers.ts';
import type { Frame } from '../model/frames.ts';
import { SampleKind } from '../profile/samples.ts';

export interface NamedStack {
  /** Outermost first. Unless it is in a recorded call, the time is the last one's own. */
  frames: Frame[];
  /** `SampleKind` bits. */
  kind: number;
  /** What the innermost of the app's functions had called. */
  callee: Frame | undefined;
  /** A helper thread had nothing to do. One that only `stands` might be slow, but far more often is a watchdog. */
  rest: 'idles' | 'stands' | undefined;
  inGpuRuntime: boolean;
}

const standIn = (name: string, language: Frame['language']): Frame => ({
  ...{ id: name, name, named: false, file: null, line: null, language },
  ...{ module: '', own: false, inlined: false },
});

export const garbageCollection = standIn('(garbage collection)', 'python');
export const importing = { ...standIn('(importing modules)', 'python'), named: true };
/** Running time for which there is no stack. */
export const notSeen = standIn('(not seen)', null);

type Role = keyof typeof moduleRoles | 'other';

const roles = new Map<string, Role>();

function roleOf({ module, language, name }: Frame): Role {
  if (language === 'python') return 'other';
  if (name.startsWith('GOMP_') || name.startsWith('__kmp')) return 'threading';
  const find = (): Role => (Object.entries(moduleRoles).find(([, path]) => path.test(module))?.[0] as Role) ?? 'other';
  return entry(roles, module, find);
}

const isSystem = (frame: Frame): boolean => roleOf(frame) === 'system';
const isRuntime = (frame: Frame): boolean => ['threading', 'network', 'gpu'].includes(roleOf(frame));

/** `all` has the outermost first. */
export function nameStack(all: Frame[], kind: number): NamedStack {
  const frames = withoutScaffolding(all, kind);
  const lastOwn = frames.findLastIndex(({ own }) => own);
  const tailStart = frames.findLastIndex((frame) => !isSystem(frame) && !isRuntime(frame)) + 1;
  const tail = frames.slice(tailStart);
  const isTelling = (frame: Frame): boolean => frame.named && isRuntime(frame) && !profilingModules.test(frame.module);
  const runtime = tail.find(isTelling) ?? tail.find(isRuntime);
  const isBlocked = (kind & SampleKind.blocked) !== 0;

  let rest: NamedStack['rest'];
  if (kind & SampleKind.helper) {
    const waits = runtime || tail.some(({ name }) => waitingFunctions.test(name));
    if (waits || frames.length === 0 || (lastOwn < 0 && (isBlocked || kind & SampleKind.inCall))) rest = 'idles';
    else if (kind & SampleKind.standing && !frames.some((frame) => roleOf(frame) === 'threading')) rest = 'stands';
  }
  const callee = frames.find(({ named }, depth) => named && depth > lastOwn);
  const inGpuRuntime = runtime !== undefined && roleOf(runtime) === 'gpu';

  if (kind & SampleKind.inCall) frames.length = tailStart;
  else if (kind & SampleKind.collecting && !isBlocked) {
    frames.length = frames.findLastIndex(({ language }) => language === 'python') + 1;
    frames.push(garbageCollection);
  } else if (runtime) frames.splice(tailStart, tail.length, runtime);
  else if (isBlocked && lastOwn >= 0) frames.length = lastOwn + 1;
  else if (callee) frames.length = frames.findLastIndex(({ named }) => named) + 1;
  else if (frames.length === 0) frames.push(notSeen);
  return { frames, kind, callee, rest, inGpuRuntime };
}

const isImporter = ({ module }: Frame): boolean => module.startsWith('<frozen importlib');

/** A comprehension is part of the function that has it, though older Pythons give it a frame. */
const isComprehension = ({ name, module }: Frame, caller: Frame | undefined): boolean =>
  module === caller?.module && /<(genexpr|(list|set|dict)comp)>$/.test(name);

const withoutInterpreter = (frames: Frame[]): Frame[] =>
  frames
    .filter((frame) => roleOf(frame) !== 'interpreter')
    .filter((frame, depth, kept) => !isComprehension(frame, kept[depth - 1]))
    .map((frame) => (isImporter(frame) ? importing : frame));

/** Less what started the thread, and the workings of Python under its own frames. */
function withoutScaffolding(all: Frame[], kind: number): Frame[] {
  const hasPython = all.some(({ language }) => language === 'python');
  const frames = hasPython ? withoutInterpreter(all) : all;
  // The program's `_start` comes before the C library's frames.
  const system = kind & SampleKind.cut ? -1 : frames.slice(0, 2).findIndex(isSystem);
  const first = system < 0 ? 0 : frames.findIndex((frame, depth) => depth > system && !isSystem(frame));
  return frames.slice(Math.max(0, first));
}

/** The function of the app to which the time goes, with that of the libraries that it called. */
export const ownFunctionOf = ({ frames }: NamedStack): Frame | undefined =>
  frames.findLast(({ own, named }) => own && named) ?? frames.findLast(({ own }) => own);
