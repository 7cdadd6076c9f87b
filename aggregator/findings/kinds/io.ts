import type { Finder } from '../evidence.ts';

export const io: Finder = () => [];
