// The verdict as a detector, with one try a job. The seeds are not those that the method is developed on.
import type { Bench, Row } from '../bench.ts';
import { breakdownOf } from '../verdict/describe.ts';
import { tryGpuJobs } from '../verdict/idle-gpus.ts';
import type { Outcome } from '../verdict/judge.ts';
import { tryRealNetworks, trySimulatedNetworks } from '../verdict/network.ts';
import { ratesOf, tableOf, targets } from '../verdict/rates.ts';
import { tryHostFaults } from '../verdict/real-host.ts';
import { tryRealJobs } from '../verdict/real-mpi.ts';
import { tryResourceJobs } from '../verdict/real-resources.ts';
import { trySeeds } from '../verdict/trial.ts';

const firstSeed = 2_000_000;
const jobsPerRound = { common: 100, odd: 40, network: 10 };

export default async function measure(bench: Bench): Promise<Row[]> {
  const rows: Row[] = [];
  for (const family of ['common', 'odd'] as const) {
    const trials = await trySeeds(family, firstSeed, jobsPerRound[family] * bench.rounds);
    console.log(`${breakdownOf(trials)}\n`);
    rows.push(...rowsOf(trials, `${family} simulated jobs`));
  }
  const real = {
    'simulated training jobs': () => tryGpuJobs(2 * firstSeed, 4 * bench.rounds),
    'jobs on real MPI': tryRealJobs,
    'jobs with I/O and pauses': tryHostFaults,
    'jobs short of cores or memory': tryResourceJobs,
    'jobs on simulated networks': () => trySimulatedNetworks(bench, firstSeed, jobsPerRound.network * bench.rounds),
    'jobs on real links': tryRealNetworks,
  };
  for (const [jobs, tryAll] of Object.entries(real)) {
    const trials = await tryAll(bench);
    console.log(`${tableOf(trials, jobs, ({ name }) => name)}\n`);
    rows.push(...rowsOf(trials, jobs));
  }
  return rows;
}

function rowsOf(outcomes: Outcome[], jobs: string): Row[] {
  const rates = ratesOf(outcomes);
  return targets
    .filter(({ rate }) => !Number.isNaN(rates[rate]))
    .map(({ rate, what, ...target }) => ({
      what: `${outcomes.length} ${jobs}: ${what}`,
      unit: '%',
      ours: [rates[rate]],
      target,
    }));
}
