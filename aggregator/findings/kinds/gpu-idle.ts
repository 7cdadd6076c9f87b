import type { Finder } from '../evidence.ts';

export const gpuIdle: Finder = () => [];
