// Code for bash.
import { quote } from '../../aggregator/commands/vocabulary.ts';

export function exportsOf(variables: Record<string, string>): string[] {
  return Object.entries(variables).map(([name, value]) => `export ${name}=${quote(value)}`);
}

/** Changes "$@", from its end so that places hold. */
export function rewriteCommand(prefix: string[], edits: Map<number, string[]>): string[] {
  const replacements = [...edits]
    .sort(([a], [b]) => b - a)
    .map(([index, words]) => `set -- "\${@:1:${index}}" ${words.map(quote).join(' ')} "\${@:${index + 2}}"`);
  return [...replacements, ...(prefix.length > 0 ? [`set -- ${prefix.map(quote).join(' ')} "$@"`] : [])];
}
