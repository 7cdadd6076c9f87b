// Jobs that their network holds up, and healthy ones: simulated, and the cases of examples/faults/network.c on real links.
import { mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { execa } from 'execa';
import { installed } from '../../aggregator/base/installation.ts';
import { withMerge } from '../../aggregator/commands/merge.ts';
import type { FindingKind } from '../../tables/findings.ts';
import type { Bench } from '../bench.ts';
import { NetworkJob } from '../generate/network-jobs.ts';
import { judge } from './judge.ts';
import type { RealTrial } from './real-mpi.ts';
import { onThisThread } from './trial.ts';

interface RealCase {
  name: string;
  nodes: number;
  /** Without one the job is mended, and must get no finding. */
  fault?: 'chatty' | 'for a while' | 'throughout';
}

const realCases: RealCase[] = [
  ...['sums', 'shifts', 'cells', 'questions'].map((name) => ({ name, nodes: 2, fault: 'chatty' as const })),
  ...(['for a while', 'throughout'] as const).flatMap((fault) => [
    { name: 'gradients', nodes: 3, fault },
    { name: 'transpose', nodes: 3, fault },
    { name: 'faces', nodes: 4, fault },
  ]),
];
const [throttledNode, throttle] = ['node2', 'tbf rate 50mbit burst 32kb latency 400ms'];
const [beforeMs, whileMs] = [200, 800];

/** A node that is named must be the faulty one, or have that beside it. */
async function trialOf(
  name: string,
  traces: string,
  kinds: FindingKind[],
  elapsedNs: number,
  mendedNs: number,
  host?: string,
): Promise<RealTrial> {
  const summary = await withMerge([traces], { runner: onThisThread }, (merge) => merge.summary);
  const outcome = judge(summary, { kinds, culprits: [], elapsedNs, mendedNs });
  const { findings, verdict } = summary;
  const isWrong = findings.some(({ kind, hosts }) => kinds.includes(kind) && hosts && !hosts.includes(host ?? ''));
  return { ...outcome, ...(isWrong && { accusesInnocent: true, isRight: false }), name, verdict };
}

export async function trySimulatedNetworks(
  bench: Pick<Bench, 'folder'>,
  first: number,
  count: number,
): Promise<RealTrial[]> {
  const trials: RealTrial[] = [];
  for (let seed = first; seed < first + count; seed++) {
    const [job, folder] = [new NetworkJob(seed), bench.folder()];
    const [{ fault, node }, elapsedNs] = [job.recipe, job.record(folder)];
    trials.push(await trialOf(fault, folder, job.kinds, elapsedNs, elapsedNs - job.mended(), `node${node}`));
    rmSync(folder, { recursive: true });
  }
  return trials;
}

/** On a cluster of test/mini-cluster's, which needs root; without, there are none. Its nodes do not see /tmp. */
export async function tryRealNetworks(): Promise<RealTrial[]> {
  if (process.getuid?.() !== 0) return [];
  const folder = mkdtempSync('/var/tmp/rocprof-hpc-network-');
  const cluster = (...args: string[]) =>
    execa(installed('test/mini-cluster'), args, { env: { MINI_CLUSTER_DIR: folder } });
  const shape = (...args: string[]) =>
    cluster('exec', throttledNode, 'tc', 'qdisc', args[0], 'dev', 'eth0', 'root', ...args.slice(1));
  const [slowDown, speedUp] = [() => shape('add', ...throttle.split(' ')), () => shape('del')];
  try {
    const program = join(folder, 'network');
    await execa('mpicc.openmpi', ['-g', '-O1', installed('examples/faults/network.c'), '-o', program]);
    await cluster('up', '4');
    const exported = (await cluster('env')).stdout.matchAll(/^export (\w+)=(.*)$/gm);
    const env = Object.fromEntries(Array.from(exported, ([, name, value]) => [name, value.replaceAll('\\', '')]));

    const launch = async ({ name, nodes, fault }: RealCase): Promise<{ traces: string; ns: number }> => {
      const traces = mkdtempSync(join(folder, 'traces-'));
      const app = [installed('bin/rocprof-hpc'), program, name, ...(fault === 'chatty' ? [] : ['mended'])];
      if (fault === 'throughout') await slowDown();
      let ns = Number.NaN;
      const options = {
        env: { ...env, ROCPROF_OUTPUT_PATH: traces },
        cwd: folder,
        stdin: 'ignore',
        timeout: 120_000,
      } as const;
      for await (const line of execa('srun', [`-N${nodes}`, `-n${nodes}`, '--mpi=pmix', ...app], options)) {
        if (line.includes('took')) ns = 1e9 * Number(/[\d.]+/.exec(line));
        else if (fault === 'for a while')
          await setTimeout(beforeMs)
            .then(slowDown)
            .then(() => setTimeout(whileMs))
            .then(speedUp);
      }
      if (fault === 'throughout') await speedUp();
      return { traces, ns };
    };

    const runs = [];
    for (const one of realCases)
      runs.push({ ...one, faulty: await launch(one), mended: await launch({ ...one, fault: undefined }) });
    const trials: RealTrial[] = [];
    for (const { name, fault, faulty, mended } of runs) {
      const kinds: FindingKind[] = fault === 'chatty' ? ['latency'] : ['slow_network', 'slow_link'];
      trials.push(
        await trialOf(`${name}, ${fault}`, faulty.traces, kinds, faulty.ns, faulty.ns - mended.ns, throttledNode),
      );
      trials.push(await trialOf(`${name}, healthy`, mended.traces, [], mended.ns, 0));
    }
    return trials;
  } finally {
    await cluster('down');
    rmSync(folder, { recursive: true, force: true });
  }
}
