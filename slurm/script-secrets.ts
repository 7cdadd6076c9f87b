// A job script gets saved, shared and kept by Slurm, so it takes the secrets among its words from variables, which
// sbatch passes on to the job.
import { findSecrets, maskVariable, type Span } from '../aggregator/commands/secrets.ts';
import { quote } from '../aggregator/commands/vocabulary.ts';

/** Such a value only says where the secret is. */
const reference = /^\$([A-Z_][A-Z\d_]*|\{[\w.:]+\}|\(cat [^)]+\))$/;

export class ScriptSecrets {
  /** The variables that the script needs, and whether each is set already. */
  private readonly variables = new Map<string, boolean>();
  private readonly held: [string, string][];
  private readonly unheld: string[] = [];

  constructor(environment: NodeJS.ProcessEnv) {
    this.held = Object.entries(environment as Record<string, string>).filter(
      ([name, value]) => /^[A-Za-z]\w*$/.test(name) && maskVariable(name, value) !== value,
    );
  }

  /** The words as bash code. */
  quoteAll(words: string[]): string {
    const text = words.join('\0');
    const pieces: string[] = [];
    let from = 0;
    for (const span of findSecrets(text)) {
      if (span.end <= from || reference.test(text.slice(span.start, span.end))) continue;
      const { name, start, end } = this.variableFor(text, { start: Math.max(from, span.start), end: span.end }, from);
      pieces.push(text.slice(from, start), `"\${${name}:?export it before sbatch}"`);
      from = end;
    }
    if (pieces.length === 0) return words.map(quote).join(' ');
    const code = [...pieces, text.slice(from)].map((piece, index) => {
      if (index % 2 === 1) return piece;
      const parts = piece.split('\0');
      const touchesVariable = (at: number): boolean =>
        (at === 0 && index > 0) || (at === parts.length - 1 && index < pieces.length);
      return parts.map((part, at) => (part === '' && touchesVariable(at) ? '' : quote(part))).join(' ');
    });
    return code.join('');
  }

  /** What the user must know of the words that were quoted so far. */
  advice(): string | undefined {
    const all = [...this.variables.keys()];
    const unset = all.filter((name) => !this.variables.get(name));
    const step =
      unset.length > 0 ? `before you run sbatch, export ${unset.join(', ')}` : 'sbatch passes them on from this shell';
    return all.length > 0 ? `the script takes its secrets from ${all.join(', ')}; ${step}` : undefined;
  }

  /** A variable of the user's can hold more than the secret, such as a whole URL. */
  private variableFor(text: string, span: Span, earliest: number): Span & { name: string } {
    const secret = text.slice(span.start, span.end);
    for (const [name, value] of this.held) {
      const start = span.start - value.indexOf(secret);
      if (!value.includes(secret) || start < earliest || !text.startsWith(value, start)) continue;
      this.variables.set(name, true);
      return { name, start, end: start + value.length };
    }
    if (!this.unheld.includes(secret)) this.unheld.push(secret);
    const name = `JOB_SECRET_${this.unheld.indexOf(secret) + 1}`;
    this.variables.set(name, false);
    return { name, ...span };
  }
}
