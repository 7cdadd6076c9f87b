// Checks the values of options, and gives each the one spelling that native code reads.

import { parseRankList, UsageError } from '../../aggregator/commands/vocabulary.ts';
import type { ValueKind } from '../../tables/option-kinds.ts';
import { switchWords } from '../../tables/switches.ts';
import { checkPathKeys } from './path-keys.ts';
import type { Given } from './request.ts';

export function readSwitch(text: string): boolean | undefined {
  const word = text.trim().toLowerCase();
  return switchWords.on.includes(word) || (switchWords.off.includes(word) ? false : undefined);
}

export function checkedSwitch({ values: [value], origin }: Pick<Given, 'values' | 'origin'>): boolean {
  const on = readSwitch(value);
  if (on === undefined) throw new UsageError(`${origin}: '${value}' is neither yes nor no`);
  return on;
}

/** `periodUnitNs` is the unit of collection periods. */
export function checkedValues({ option, values, origin }: Given, periodUnitNs = 1): string[] {
  const kind = option.value?.kind ?? 'text';
  const refuse = (value: string, wanted: string): never => {
    const hint = option.separator && origin.startsWith('-') ? ', and -- before the program' : '';
    throw new UsageError(`${origin}: '${value}' will not do; give ${wanted}${hint}`);
  };
  const items = option.separator ? values.flatMap((value) => split(kind, value)) : values;
  if (items.length === 0 || (kind !== 'pattern' && items.includes('')))
    throw new UsageError(`${origin} is empty; give it a value`);
  return items.map((value) => {
    switch (kind) {
      case 'text':
        return value;
      case 'path':
        return checkPathKeys(value, origin);
      case 'pattern':
        return checkPattern(value, origin);
      case 'count':
        return /^\d+(\.0*)?$/.test(value) ? value.split('.')[0] : refuse(value, 'a whole number');
      case 'size':
        return bytesOf(value) ?? refuse(value, 'a size such as 500M or 2G');
      case 'ranks':
        return parseRankList(value) ? value.replace(/\s/g, '') : refuse(value, 'ranks such as 0-3,64');
      case 'counter':
        return /^[a-z_][\w.[\]]*(:device=\d+)?$/i.test(value) ? value : refuse(value, 'NAME or NAME:device=N');
      case 'iterations':
        return isIterationRange(value) ? value : refuse(value, 'a launch or a rising range such as 5-8, from 1');
      case 'period':
        return periodOf(value, periodUnitNs) ?? refuse(value, 'DELAY:TIME:REPEAT such as 10:2.5:3');
      default:
        return kind.find((word) => word === value.toLowerCase()) ?? refuse(value, `one of ${kind.join(', ')}`);
    }
  });
}

function split(kind: ValueKind, value: string): string[] {
  if (typeof kind === 'object') return value.match(/[^\s,;:]+/g) ?? [];
  if (kind === 'counter') return value.replace(/^\s*pmc\s*:/, '').match(/[^\s,;]+/g) ?? [];
  if (kind === 'iterations') return value.replace(/\s*-\s*/g, '-').match(/[^\s,[\]]+/g) ?? [];
  return [value];
}

function checkPattern(value: string, origin: string): string {
  try {
    new RegExp(value);
  } catch (error) {
    const cause = (error as Error).message.replace(/.*: /s, '').toLowerCase();
    throw new UsageError(
      `${origin}: '${value}' is no regular expression (${cause}); put \\ before ( [ * + ? to mean them`,
    );
  }
  if (/\(\?</.test(value)) {
    throw new UsageError(`${origin}: '${value}' has a look-behind or a named group; write it without`);
  }
  return value;
}

function bytesOf(value: string): string | undefined {
  const parts = /^(\d+(?:\.\d+)?)\s*(?:([kmgt])(i)?)?b?$/i.exec(value.trim());
  if (!parts) return undefined;
  const bytes = Math.round(
    Number(parts[1]) * (parts[3] ? 1024 : 1000) ** ' kmgt'.indexOf(parts[2]?.toLowerCase() ?? ' '),
  );
  return Number.isSafeInteger(bytes) ? String(bytes) : undefined;
}

function isIterationRange(value: string): boolean {
  const parts = /^(\d{1,15})(?:-(\d{1,15}))?$/.exec(value);
  return parts !== null && Number(parts[2] ?? parts[1]) >= Math.max(1, Number(parts[1]));
}

function periodOf(value: string, unitNs: number): string | undefined {
  const parts = /^(\d*\.?\d+):(\d*\.?\d+):(\d+)$/.exec(value.trim());
  if (!parts) return undefined;
  const period = [Math.round(Number(parts[1]) * unitNs), Math.round(Number(parts[2]) * unitNs), Number(parts[3])];
  return period[1] > 0 && period.every(Number.isSafeInteger) ? period.join(':') : undefined;
}
