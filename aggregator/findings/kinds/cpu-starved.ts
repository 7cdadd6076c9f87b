import type { Finder } from '../evidence.ts';

export const cpuStarved: Finder = () => [];
