// Finds and masks what tables/secrets.ts calls a secret. native/process/secrets.cc does the same in the rank, function
// for function, and a property test holds the two equal.
//
// A command line is one text, with a NUL after each argument. It is read once, from left to right: what a look ahead
// passes is either masked or holds no start of another such look. Where a value's end is unclear, too much is masked.
import { mask, schemes, secretNames, settingValues, tokenShapes } from '../../tables/secrets.ts';

export interface Span {
  start: number;
  end: number;
}

export function maskText(text: string): string {
  let [masked, from] = ['', 0];
  for (const { start, end } of findSecrets(text)) {
    masked += text.slice(from, start) + mask;
    from = end;
  }
  return masked + text.slice(from);
}

export function maskCommand(words: readonly string[]): string[] {
  return words.length === 0 ? [] : maskText(words.join('\0')).split('\0');
}

export function maskVariable(name: string, value: string): string {
  return isSecretName(name) && !isSetting(value) ? mask : maskText(value);
}

export function maskVariables(variables: Readonly<Record<string, string>>): Record<string, string> {
  return Object.fromEntries(Object.entries(variables).map(([name, value]) => [name, maskVariable(name, `${value}`)]));
}

/** In order. None holds a NUL. */
export function findSecrets(text: string): Span[] {
  const spans: Span[] = [];
  let nameStart = 0;
  // So far the argument is like `--set=db.password`, so a value takes all the rest of it. Not so in `sh -c SCRIPT`.
  let isAssignment = true;
  for (let at = 0; at < text.length; ) {
    const letter = text[at];
    let span = isAlphanumeric(text[at - 1]) ? undefined : tokenAt(text, at);
    if (!span && !isAlphanumeric(letter) && !isAny(letter, '_.-')) {
      const name = text.slice(nameStart, at);
      if (name)
        span =
          valueOfName(text, { start: nameStart, end: at }, isAssignment) ??
          loginAt(text, at) ??
          passwordOfUser(text, nameStart, at);
      if (letter === '\0') isAssignment = !(name.length <= 4 && name.startsWith('-') && name.endsWith('c'));
      else if (!isAny(letter, '=+')) isAssignment = false;
      nameStart = span?.end ?? at + 1;
    }
    if (span) spans.push(span);
    at = span?.end ?? at + 1;
  }
  return spans;
}

function isSecretName(name: string): boolean {
  const words = `_${name.replace(/([a-z])(?=[A-Z])/g, '$1_')}_`.replace(/[^A-Za-z]+/g, '_').toLowerCase();
  const endsIt = (end: string): boolean => words.endsWith(end);
  const { anywhere, atEnd, ordinaryEnds } = secretNames;
  return (anywhere.some((part) => words.includes(part)) || atEnd.some(endsIt)) && !ordinaryEnds.some(endsIt);
}

function isSetting(value: string): boolean {
  return /^\d{0,3}$/.test(value) || settingValues.includes(value.toLowerCase());
}

function tokenAt(text: string, at: number): Span | undefined {
  if (!tokenStarts.has(text[at])) return undefined;
  for (const { prefix, also, least } of tokenShapes) {
    if (!text.startsWith(prefix, at)) continue;
    const start = at + prefix.length;
    const end = skip(text, start, (letter) => isAlphanumeric(letter) || isAny(letter, also));
    if (end - start >= least) return { start, end };
  }
  return undefined;
}

/** What stands before the `@` in `scheme://user:password@host`, or the password in `user:password@host`. */
function loginAt(text: string, colon: number): Span | undefined {
  if (text[colon] !== ':') return undefined;
  const isUrl = text.startsWith('://', colon);
  const start = colon + (isUrl ? 3 : 1);
  let limit = skip(text, start, (letter) => !isAny(letter, `${blanks}"/${isUrl ? '?#' : ':'}`));
  const authority = text.slice(start, limit);
  // What follows the colon is no port, so it is a password with a slash or the like in it.
  if (isUrl && !authority.includes('@') && authority.includes(':') && !/:\d+$/.test(authority)) {
    limit = skip(text, limit, (letter, at) => !isAny(letter, `${blanks}"`) && !text.startsWith('://', at));
  }
  const end = start + text.slice(start, limit).lastIndexOf('@');
  return end > start && !text.startsWith('@sha256:', end) ? { start, end } : undefined;
}

/** The password in curl's `--user NAME:PASSWORD`, but not the group in Docker's `--user 1000:1000`. */
function passwordOfUser(text: string, nameStart: number, colon: number): Span | undefined {
  if (text[colon] !== ':') return undefined;
  const sign = nameStart - (isAny(text[nameStart - 1], quotes) ? 2 : 1);
  if (!isAny(text[sign], '\0 =') || !text.endsWith('-user', sign)) return undefined;
  return /^\d+$/.test(text.slice(nameStart, colon)) ? undefined : valueAt(text, colon + 1, false);
}

/** The value in `NAME=V`, `NAME: V`, `"NAME": "V"`, `--NAME V` and `"--NAME", "V"`, if the name is a secret's. */
function valueOfName(text: string, { start, end }: Span, isAssignment: boolean): Span | undefined {
  const [name, before] = [text.slice(start, end), text[start - 1]];
  if (!isSecretName(name) && !(isAny(before, '?&') && secretNames.inQuery.includes(name))) return undefined;
  const isQuoted = quoteAt(text, end) > 0;
  let after = end + quoteAt(text, end);
  if (isQuoted && text[after] === ']') after++;
  const sign = skipBlanks(text, after);

  if (isAny(text[sign], '=:')) {
    // A colon also stands in lists of paths, in URLs and in C++ names.
    if (text[sign] === ':' && (isAny(before, '/:') || isAny(text[sign + 1], '/:'))) return undefined;
    let at = text[sign] === '=' && sign === after ? sign + 1 : skipBlanks(text, sign + 1);
    at += schemes.find((scheme) => text.startsWith(scheme, at))?.length ?? 0;
    if (isAssignment && !isQuoted) return unlessSetting(text, at, skip(text, at, Boolean));
    if (isQuoted || !isAny(before, quotes) || quoteAt(text, at) > 0) return valueAt(text, at, isQuoted);
    return unlessSetting(text, at, closingQuote(text, at, before, text[start - 2] === '\\' ? 1 : 0));
  }

  const isVariable = name.includes('_') && !/[a-z]/.test(name) && !isAny(before, '/=${');
  if (!name.startsWith('-') && !isVariable) return undefined;
  if (text[end] === '\0') {
    return isFlagAt(text, end + 1) ? undefined : unlessSetting(text, end + 1, skip(text, end + 1, Boolean));
  }
  const at = isQuoted && text[sign] === ',' ? skipBlanks(text, sign + 1) : sign;
  if (at === after || (isQuoted && quoteAt(text, at) === 0) || isFlagAt(text, at + quoteAt(text, at))) return undefined;
  return valueAt(text, at, false);
}

function isFlagAt(text: string, at: number): boolean {
  const end = skip(text, at, (letter) => isAny(letter, '_-') || (letter >= 'a' && letter <= 'z'));
  return text[at] === '-' && (text[at + 1] === '-' || text[end] === '=' || endsValue(text[end]));
}

/** One word of a script, or one value of JSON. Its quotes stay. */
function valueAt(text: string, start: number, isJson: boolean): Span | undefined {
  const opening = quoteAt(text, start);
  if (opening > 0) {
    const inside = start + opening;
    return unlessSetting(text, inside, closingQuote(text, inside, text[inside - 1], opening - 1));
  }
  let [depth, isEscaped] = [0, false];
  const end = skip(text, start, (letter, at) => {
    if (isEscaped || letter === '\\') isEscaped = !isEscaped;
    else if (isAny(letter, '([{')) depth++;
    else if (depth > 0) depth -= isAny(letter, ')]}') ? 1 : 0;
    else if (isAny(letter, `${blanks};&|`) || (isJson && letter === ',')) return false;
    else if (isAny(letter, `${quotes})]},`) && endsValue(text[at + 1])) return false;
    return true;
  });
  return unlessSetting(text, start, end);
}

/** Where the quote stands that has as many backslashes as the opening one and ends a value, or the argument's end. */
function closingQuote(text: string, start: number, quote: string, escapes: number): number {
  let backslashes = 0;
  const end = skip(text, start, (letter, at) => {
    if (letter === quote && backslashes === escapes && endsValue(text[at + 1]) && !reopensAt(text, at)) return false;
    backslashes = letter === '\\' ? backslashes + 1 : 0;
    return true;
  });
  return text[end] === quote ? end - escapes : end;
}

/** The two ways to put an apostrophe in a shell's single quotes end with one. */
function reopensAt(text: string, at: number): boolean {
  return text.endsWith(`'\\''`, at + 1) || text.endsWith(`'"'"'`, at + 1);
}

/** The length of the quote here with its backslashes, or 0. */
function quoteAt(text: string, at: number): number {
  const end = skip(text, at, (letter) => letter === '\\');
  return isAny(text[end], quotes) ? end + 1 - at : 0;
}

function unlessSetting(text: string, start: number, end: number): Span | undefined {
  return isSetting(text.slice(start, end)) ? undefined : { start, end };
}

/** The first place from `at` that `passes` refuses, or the argument's end. */
function skip(text: string, at: number, passes: (letter: string, at: number) => boolean): number {
  let end = at;
  while (end < text.length && text[end] !== '\0' && passes(text[end], end)) end++;
  return end;
}

const tokenStarts = new Set(tokenShapes.map(({ prefix }) => prefix[0]));
const blanks = ' \t\r\n';
const quotes = `"'`;
const isAny = (letter: string | undefined, letters: string): boolean => !!letter && letters.includes(letter);
const isAlphanumeric = (letter = ''): boolean =>
  (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') || (letter >= '0' && letter <= '9');
const endsValue = (letter = '\0'): boolean => isAny(letter, `\0${blanks},;&|)]}`);
const skipBlanks = (text: string, at: number): number => skip(text, at, (letter) => isAny(letter, blanks));
