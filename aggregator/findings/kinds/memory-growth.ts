import type { Finder } from '../evidence.ts';

export const memoryGrowth: Finder = () => [];
