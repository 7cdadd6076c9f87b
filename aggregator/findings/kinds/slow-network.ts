import type { Finder } from '../evidence.ts';

export const slowNetwork: Finder = () => [];
