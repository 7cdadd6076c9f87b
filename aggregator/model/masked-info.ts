// The parts of a trace's info that can hold a user's secrets. The recorder masks them too, but other tools and
// earlier releases did not.
import { maskCommand, maskText, maskVariables } from '../base/secrets.ts';

// A damaged file can hold anything in their place.
const isObject = (value: unknown): value is Record<string, string> => typeof value === 'object' && value !== null;
const variables = (value: unknown): unknown => (isObject(value) ? maskVariables(value) : value);
const file = (value: unknown): unknown => (isObject(value) ? { ...value, path: maskText(String(value.path)) } : value);

const maskers: Record<string, (value: unknown) => unknown> = {
  command: (value) => (Array.isArray(value) ? maskCommand(value) : value),
  environment: variables,
  configuration: variables,
  slurm: variables,
  io: (value) => (isObject(value) && Array.isArray(value.files) ? { ...value, files: value.files.map(file) } : value),
  notices: (value) => (Array.isArray(value) ? value.map((notice) => maskText(String(notice))) : value),
};

export const keysWithSecrets = Object.keys(maskers);

export function maskPart(key: string, value: unknown): unknown {
  return Object.hasOwn(maskers, key) ? maskers[key](value) : value;
}

export function maskInfo<Info extends object>(info: Info): Info {
  return Object.fromEntries(Object.entries(info).map(([key, value]) => [key, maskPart(key, value)])) as Info;
}
