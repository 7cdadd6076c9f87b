// Where the ranks run is likely to slow them.
import type { Finder } from '../evidence.ts';
import { badPlacement } from '../host/placement.ts';
import { unlikeNodes } from '../host/uniformity.ts';

export const binding: Finder = ({ merge, timing }, earlier) => {
  // Where sharing a core has a price, `cpu_starved` tells of it. Beside a hang that is silent.
  const hangs = earlier.some(({ kind }) => kind === 'hang');
  const starved = new Set(hangs ? [] : timing?.starved?.struck.map(({ rank }) => rank));
  const placement = badPlacement(merge).filter(
    ({ ranks, evidence }) => evidence?.check !== 'shared core' || !ranks.some((rank) => starved.has(rank)),
  );
  return [...placement, ...unlikeNodes(merge.job)];
};
