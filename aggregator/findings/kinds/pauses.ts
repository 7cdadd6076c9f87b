import type { Finder } from '../evidence.ts';

export const pauses: Finder = () => [];
