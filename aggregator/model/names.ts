// Functions, call sites and GPUs, short enough for a sentence. It runs in the browser too.
import type { SourceLocation } from './merge.ts';

/** `solve.c:88`, else the function, else the module and the offset. */
export function describeSite(site: string, location: SourceLocation | undefined): string {
  if (location?.file) return `${baseName(location.file)}${location.line ? `:${location.line}` : ''}`;
  return location?.function ? qualifiedName(location.function) : baseName(site);
}

/** A function without its return type and parameters, and with its template's arguments folded: `Foam::reduce<…>`. */
export function qualifiedName(name: string): string {
  if (!/\S\(/.test(name)) return name.indexOf('<') > 0 ? fold(name, '<', '>') : name;
  // An operator's brackets and spaces are part of its name, so they are set aside.
  const operators: string[] = [];
  const signature = name
    .replaceAll('(anonymous namespace)::', '')
    .replace(/\boperator(\(\)|[-<=>*]+ ?| [^(<]+)/g, (operator) => `\0${operators.push(operator.trim()) - 1}`);
  const folded = fold(fold(signature, '(', ')'), '<', '>').replace(/\(…?\)( const| volatile| &&?)*( \[.*)?$/, '');
  const last = folded.replaceAll(' const::', '::').split(' ').at(-1) as string;
  return last.replace(/\0(\d+)/g, (_, index) => operators[index]);
}

/** A sampled function's name in a sentence or a narrow column. Python's and stand-ins in brackets stay whole. */
export const functionName = (name: string): string => (/\S\(|::/.test(name) ? qualifiedName(name) : name);

/** A C++ name without its return type and parameters, and with its template arguments cut if it is still long. */
export function shortName(name: string, longest = 60): string {
  if (name.length <= longest || !/^(void )?[\w.]+(::|<|\()|^[\w ]+::|^(void )?\(anonymous/.test(name)) return name;
  const signature = name.replaceAll('(anonymous namespace)::', '').replace(/^void /, '');
  const bare = fold(signature, '(', ')').replace(/\(…?\)( const)?( \[clone [^\]]*\])*$/, '');
  if (bare.length <= longest) return bare;
  // Instances of one template differ in their arguments, so as much of those is kept as fits.
  const [, template, parameters] = /^([^<]*<)(.*)$/s.exec(bare) ?? [];
  if (!template || template.length + 12 > longest) return fold(bare, '<', '>');
  const plain = template + parameters.slice(0, 16 * longest).replace(/\b\w+::/g, '');
  return plain.length <= longest ? plain : `${plain.slice(0, longest - 2)}…>`;
}

/** Replaces what stands in brackets by an ellipsis. Unbalanced text stays as it is. */
function fold(text: string, open: string, close: string): string {
  let depth = 0;
  let folded = '';
  for (const character of text) {
    if (character === close) depth--;
    if (depth < 0) return text;
    if (depth === 0) folded += character;
    if (character === open && ++depth === 1) folded += '…';
  }
  return depth === 0 ? folded : text;
}

export function baseName(path: string): string {
  return path.slice(path.lastIndexOf('/') + 1);
}

/** `8 × MI300X`, or the like for each model. */
export function gpuModels(agents: { type: string; name: string; product?: string }[]): string {
  const counts = new Map<string, number>();
  for (const { type, name, product } of agents) {
    if (type === 'GPU') counts.set(product || name, (counts.get(product || name) ?? 0) + 1);
  }
  return [...counts].map(([model, count]) => `${count} × ${model}`).join(', ');
}
