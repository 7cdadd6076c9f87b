import type { Finder } from '../evidence.ts';

export const latency: Finder = () => [];
