// The plain values that summary.json is made of.
import { z } from 'zod';

export const count = z.number();
export const ns = z.number().describe('Nanoseconds');
export const measuredNs = z.number().nullable().describe('Nanoseconds; null if not measured');
export const gauged = (about: string) => z.number().nullable().default(null).describe(`${about}; null if not measured`);
export const rank = z.number().int();
export const ranks = z.array(rank);
export const text = z.string();
