// Where the ranks run is likely to slow them.
import type { Finder } from '../evidence.ts';
import { badPlacement } from '../placement.ts';
import { unlikeNodes } from '../uniformity.ts';

export const binding: Finder = ({ merge }) => [...badPlacement(merge), ...unlikeNodes(merge.job)];
