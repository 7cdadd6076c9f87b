// The flags of tables/options.ts for launcher/shell/without-node.sh: each with what follows it, and its variable if
// the library can take the value as typed.
import type { Option } from '../../tables/option-kinds.ts';
import { options } from '../../tables/options.ts';

export default function generate(): Record<string, string> {
  const lines = options.flatMap((option) => {
    const { flag, short, aliases = [], value, separator } = option;
    const names = [...(flag ? [flag, ...aliases] : []).map((name) => `--${name}`), ...(short ? [`-${short}`] : [])];
    const follows = separator ? 'list' : value ? 'value' : 'nothing';
    return names.map((name) => `${name} ${follows} ${isPlain(option) ? option.variable : ''}`);
  });
  return { 'flags.txt': lines.join('\n') };
}

function isPlain({ variable, value, separator, inverted, use }: Option): boolean {
  const isAsTyped = !value || ['text', 'path', 'size', 'ranks'].includes(String(value.kind));
  return variable !== undefined && isAsTyped && !separator && !inverted && !use;
}
