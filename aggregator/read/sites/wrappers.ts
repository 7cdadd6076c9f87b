// Which of the app's own functions only pass a call on, as `Foam::reduce` does. No name counts: a thin wrapper
// communicates from a few lines, is called from at least as many places, and spends no time on anything else.
import { addTo, entry, largest } from '../../base/numbers.ts';
import type { Frame, Instruction } from '../../model/frames.ts';
import { qualifiedName } from '../../model/names.ts';

/** A frame, with the instruction that it is a frame of. */
export interface Step {
  frame: Frame;
  instruction: Instruction;
}

/** The app's own steps in some of the job's samples. */
export interface Sampled {
  stacks: { steps: Step[]; ns: number }[];
  /** Less than this in a function may be chance, or the cost of passing calls on. */
  leastWorkNs: number;
}

const mostLines = 4;
const mostNestedWrappers = 32;

/** Equal for the calls of one line, or without debug information, for one instruction. */
export const lineOf = ({ frame: { id, line }, instruction }: Step): string =>
  `${id}\0${line ?? `@${instruction.address}`}`;

/** Overloads and the instances of a template are judged together, since some are seldom used. */
class Family {
  /** By function, the lines that lead to a call. */
  readonly lines = new Map<string, Set<string>>();
  readonly callers = new Map<string, Family>();

  get mostLines(): number {
    return largest(Array.from(this.lines.values(), ({ size }) => size));
  }
}

export class Wrappers {
  private readonly byName = new Map<string, Family>();
  private readonly byId = new Map<string, Family>();
  private working = new Set<Family>();
  private tellsLines = true;
  /** The places that a wrapper's calls go to. Empty for any other function. */
  private readonly users = new Map<Family, Set<string | Family>>();

  /** `paths` have only the app's own steps, innermost first. */
  constructor(paths: Step[][]) {
    for (const path of paths) {
      for (const [depth, step] of path.entries()) {
        const [family, caller] = [this.familyOf(step.frame), path.at(depth + 1)];
        entry(family.lines, step.frame.id, () => new Set()).add(lineOf(step));
        if (caller && this.familyOf(caller.frame) !== family)
          family.callers.set(lineOf(caller), this.familyOf(caller.frame));
      }
    }
  }

  has(frame: Frame): boolean {
    return this.usersOf(this.familyOf(frame), []).size > 0;
  }

  /**
   * Clears those that work. Where there are no samples to show that, a function must be called by several others: a
   * time step that is called in two loops of one function is no wrapper.
   */
  weigh(sampled: Sampled | undefined): void {
    const workNs = new Map<Family, number>();
    for (const { steps, ns } of sampled?.stacks ?? []) {
      const elsewhere = steps.filter((step) => !this.familyOf(step.frame).lines.get(step.frame.id)?.has(lineOf(step)));
      for (const family of new Set(elsewhere.map(({ frame }) => this.familyOf(frame)))) addTo(workNs, family, ns);
    }
    this.working = new Set([...workNs].flatMap(([family, ns]) => (sampled && ns >= sampled.leastWorkNs ? family : [])));
    this.tellsLines = sampled !== undefined;
    this.users.clear();
  }

  private usersOf(family: Family, callees: Family[]): Set<string | Family> {
    const known = this.users.get(family);
    if (known) return known;
    const [none, users] = [new Set<Family>(), new Set<string | Family>()];
    this.users.set(family, none);
    if (family.mostLines > mostLines || this.working.has(family) || callees.length > mostNestedWrappers) return none;
    for (const [line, caller] of family.callers) {
      if (callees.includes(caller)) continue;
      const beyond = this.usersOf(caller, [...callees, family]);
      for (const user of beyond.size > 0 ? beyond : [this.tellsLines ? line : caller]) users.add(user);
    }
    if (users.size < Math.max(2, family.mostLines)) return none;
    this.users.set(family, users);
    return users;
  }

  private familyOf({ id, name, language, module }: Frame): Family {
    const key = (): string => (language === 'c++' && name.includes('(') ? `${module}\0${qualifiedName(name)}` : id);
    return entry(this.byId, id, () => entry(this.byName, key(), () => new Family()));
  }
}
