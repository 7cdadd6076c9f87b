// From scenarios to how long transfers take in each.
import { Network } from '../../tables/replay.ts';
import type { Scenario } from '../model/scenario.ts';
import { spanOver, type WorkTable } from '../model/work-table.ts';
import type { ReplayRules } from '../store/addon.ts';

const always = { startNs: Number.NEGATIVE_INFINITY, endNs: Number.POSITIVE_INFINITY };

/** A scenario changes its network at most once. */
export function networksOf(
  scenarios: readonly Scenario[],
  size: number,
  work: WorkTable,
): Pick<ReplayRules, 'networks' | 'onNetworks'> {
  const networks = new Float64Array(scenarios.length * Network.fields);
  const onNetworks = new Uint8Array(scenarios.length * size);
  for (const [scenario, changes] of scenarios.entries()) {
    const network = networks.subarray(scenario * Network.fields);
    const ideal = changes.find((change) => change.kind === 'idealNetwork');
    const links = changes.find((change) => change.kind === 'fasterLinks');
    const { startNs, endNs } = ideal?.cells ? spanOver(work, ideal.cells) : always;
    [network[Network.from], network[Network.until]] = [startNs, endNs];
    if (ideal) onNetworks.fill(1, scenario * size, (scenario + 1) * size);
    else if (links) {
      for (const rank of links.ranks) onNetworks[scenario * size + rank] = 1;
      network[Network.factor] = links.factor;
      network[Network.nsPerByte] = links.nsPerByte;
      network[Network.leastBytes] = links.leastBytes;
    } else network[Network.factor] = 1;
  }
  return { networks, onNetworks };
}
