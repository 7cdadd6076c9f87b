// A job's call sites: from the path that was recorded for a call to the app's own function and line.
import { moduleRoles, profilingModules } from '../../../tables/libraries.ts';
import { groupBy } from '../../base/lists.ts';
import type { Instruction } from '../../model/frames.ts';
import type { TracedProcess } from '../../model/job.ts';
import type { SourceLocation } from '../../model/merge.ts';
import { describeSite } from '../../model/names.ts';
import type { Summary } from '../../model/summary.ts';
import type { JobSymbols } from '../symbols/job-symbols.ts';
import { readCallPaths, readSomeSamples } from './recorded.ts';
import { lineOf, type Sampled, type Step, Wrappers } from './wrappers.ts';

const leastSamples = 20;
const leastWork = { share: 0.01, samples: 2 };

export class CallSites {
  /** By call site as it was recorded. */
  private readonly paths = new Map<string, Instruction[]>();
  private wrappers = new Wrappers([]);
  /** By the app's own site: a recorded one that it stands for. */
  private readonly recordedAs = new Map<string, string>();

  private constructor(private readonly symbols: JobSymbols) {}

  /** Gives the processes their `ownSites`. It asks only the app's binaries, which are small beside its libraries. */
  static async of(processes: TracedProcess[], symbols: JobSymbols): Promise<CallSites> {
    const sites = new CallSites(symbols);
    for (const [site, path] of readCallPaths(processes)) {
      const first = path.findIndex(({ module }) => !profilingModules.test(module));
      sites.paths.set(site, path.slice(Math.max(0, first)));
    }
    await symbols.resolveOwn([...sites.paths.values()].flat());
    const paths = Array.from(sites.paths.values(), (path) => sites.ownStepsOf(path));
    sites.wrappers = new Wrappers(paths);
    if (paths.some(([first]) => first && sites.wrappers.has(first.frame)))
      sites.wrappers.weigh(await sites.sampled(processes));
    const ownSites = sites.ownSites();
    for (const process of processes) process.ownSites = ownSites;
    return sites;
  }

  /** As `Merge.locate`. */
  readonly locate = async (sites: Iterable<string>): Promise<Map<string, SourceLocation>> => {
    const paths = [...new Set(sites)].map((site) => ({ site, path: this.pathOf(this.recordedAs.get(site) ?? site) }));
    await this.symbols.resolveOwn(paths.flatMap(({ path }) => path));
    await this.symbols.resolve(paths.flatMap(({ path }) => this.fromOwn(path).at(0)?.instruction ?? []));
    return new Map(
      paths.flatMap(({ site, path }) => {
        const [own] = this.fromOwn(path);
        return own?.frame.named || own?.frame.file ? [[site, locationOf(own)]] : [];
      }),
    );
  };

  /** The app's own sites of the calls that were recorded with a path. */
  get all(): Iterable<string> {
    return this.recordedAs.keys();
  }

  /** As `Job.shortSites`. */
  short(): Map<string, string> {
    const owns = Array.from(this.paths, ([site, path]) => ({ site, own: this.fromOwn(path)[0] }));
    return new Map(
      owns
        .filter(({ own }) => own.frame.own)
        .map(({ site, own }) => [site, describeSite(addressOf(own), locationOf(own))]),
    );
  }

  /** For call sites as they were recorded, the frames from the app's own to the call. */
  async framesOf(recorded: string[]): Promise<Summary['sites'][number]['path'][]> {
    const paths = recorded.map((site) => this.pathOf(site));
    await this.symbols.resolveOwn(paths.flat());
    await this.symbols.resolve(paths.flatMap((path) => this.fromOwn(path).map(({ instruction }) => instruction)));
    return paths.map((path) => this.fromOwn(path).map((step) => ({ address: addressOf(step), ...locationOf(step) })));
  }

  /** The calls of one line can have several addresses, and the first stands for all. */
  private ownSites(): Map<string, string> {
    const owns = Array.from(this.paths, ([site, path]) => ({ site, own: this.fromOwn(path)[0] }));
    owns.sort((a, b) => a.own.instruction.address - b.own.instruction.address);
    const ownSites = new Map<string, string>();
    for (const alike of groupBy(owns, ({ own }) => (own.frame.own ? lineOf(own) : addressOf(own))).values()) {
      const address = addressOf(alike[0].own);
      this.recordedAs.set(address, alike[0].site);
      for (const { site } of alike) ownSites.set(site, address);
    }
    return ownSites;
  }

  private pathOf(recorded: string): Instruction[] {
    return this.paths.get(recorded) ?? callOf(recorded);
  }

  /** Outermost first. On a library's own thread, the site is where it calls MPI, RCCL or the GPU's runtime. */
  private fromOwn(path: Instruction[]): Step[] {
    const steps = this.stepsOf(path);
    const own = steps.findIndex(({ frame }) => frame.own && !this.wrappers.has(frame));
    const wrapper = steps.findLastIndex(({ frame }) => frame.own);
    const library = steps.findIndex(({ frame }) => !moduleRoles.gpu.test(frame.module));
    return steps.slice(0, 1 + ([own, wrapper, library].find((index) => index >= 0) ?? 0)).reverse();
  }

  private stepsOf(path: Instruction[]): Step[] {
    return path.flatMap((instruction) => this.symbols.framesAt(instruction).map((frame) => ({ frame, instruction })));
  }

  private ownStepsOf(path: Instruction[]): Step[] {
    return this.stepsOf(path.filter(this.symbols.mayBeOwn)).filter(({ frame }) => frame.own);
  }

  private async sampled(processes: TracedProcess[]): Promise<Sampled | undefined> {
    const { stacks, spanNs, periodNs, seenNs, unseenNs } = readSomeSamples(processes);
    if (spanNs === 0 || spanNs < leastSamples * periodNs || unseenNs > seenNs) return undefined;
    await this.symbols.resolveOwn(stacks.flatMap(({ instructions }) => instructions));
    return {
      stacks: stacks.map(({ instructions, ns }) => ({ steps: this.ownStepsOf(instructions), ns })),
      leastWorkNs: Math.max(leastWork.share * spanNs, leastWork.samples * periodNs),
    };
  }
}

const locationOf = ({ frame: { name, named, file, line } }: Step): SourceLocation => ({
  function: named ? name : null,
  file,
  line,
});

function addressOf({ frame: { module, name }, instruction: { address, function: inPython } }: Step): string {
  if (inPython) return `${module}:${address}`;
  return module ? `${module}+0x${(address + 1).toString(16)}` : name;
}

/** The instruction before a site's return address, which can be on the next line. */
export function callOf(site: string): Instruction[] {
  const [, module, offset] = /^(.+)\+(0x[0-9a-f]+)(#\w+)?$/s.exec(site) ?? [];
  return module ? [{ module, entry: 0, address: Number(offset) - 1, function: '' }] : [];
}
