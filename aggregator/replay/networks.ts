// From scenarios to how long transfers take in each.
import { Network } from '../../tables/replay.ts';
import { entry } from '../base/numbers.ts';
import type { Scenario } from '../model/scenario.ts';
import { spanOver, type WorkTable } from '../model/work-table.ts';
import type { ReplayRules } from '../store/addon.ts';

const always = { startNs: Number.NEGATIVE_INFINITY, endNs: Number.POSITIVE_INFINITY };

/** A scenario has one network. An ideal one overrules the others, and faster links all get the best of their figures. */
export function networksOf(
  scenarios: readonly Scenario[],
  size: number,
  work: WorkTable,
): Pick<ReplayRules, 'networks' | 'onNetworks' | 'factors'> {
  const networks = new Float64Array(scenarios.length * Network.fields);
  const onNetworks = new Uint8Array(scenarios.length * size);
  for (const [scenario, changes] of scenarios.entries()) {
    const network = networks.subarray(scenario * Network.fields);
    const ideal = changes.find((change) => change.kind === 'idealNetwork');
    const links = changes.filter((change) => change.kind === 'fasterLinks');
    const { startNs, endNs } = ideal?.cells ? spanOver(work, ideal.cells) : always;
    [network[Network.from], network[Network.until]] = [startNs, endNs];
    if (ideal) onNetworks.fill(1, scenario * size, (scenario + 1) * size);
    else {
      const least = (most: number, field: 'factor' | 'nsPerByte' | 'leastBytes'): number =>
        links.reduce((value, link) => Math.min(value, link[field]), most);
      for (const rank of links.flatMap(({ ranks }) => ranks)) onNetworks[scenario * size + rank] = 1;
      network[Network.factor] = least(1, 'factor');
      network[Network.nsPerByte] = least(always.endNs, 'nsPerByte');
      network[Network.leastBytes] = least(always.endNs, 'leastBytes');
    }
  }
  return { networks, onNetworks, factors: factorsOf(scenarios) };
}

function factorsOf(scenarios: readonly Scenario[]): Float64Array {
  const rows = new Map<number, number[]>();
  for (const [scenario, changes] of scenarios.entries()) {
    for (const { factors } of changes.filter((change) => change.kind === 'fasterTransfers')) {
      for (const [key, factor] of factors) {
        const row = entry(rows, key, () => [key, ...scenarios.map(() => 1)]);
        row[1 + scenario] = Math.min(row[1 + scenario], factor);
      }
    }
  }
  return Float64Array.from([...rows.values()].flat());
}
