// What summary.json says of calls, call sites and functions.
import { z } from 'zod';
import { count, measuredNs, ns, rank, text } from './values.ts';

export const spread = z
  .object({ ranks: count, min_ns: ns, mean_ns: ns, max_ns: ns, max_rank: rank })
  .describe("Each rank's total, over the ranks that have any");

export const call = z.object({
  domain: text,
  name: text,
  count,
  total_ns: ns,
  min_ns: ns,
  max_ns: ns,
  stddev_ns: ns,
  bytes: count,
  spread,
});

const siteFrame = z.object({
  address: text.describe('MODULE+0xOFFSET, or for Python FILE:LINE'),
  function: text.nullable(),
  file: text.nullable(),
  line: count.nullable(),
});

export const site = z.object({
  domain: text,
  name: text,
  ...siteFrame.shape,
  path: z.array(siteFrame).default([]).describe('From this site to the call, by the way on which a rank spent longest'),
  count,
  total_ns: ns,
  wait_ns: measuredNs,
  spread,
});

export const source = {
  name: text.describe('As in the source; without a symbol, MODULE+0xOFFSET'),
  file: text.nullable(),
  line: count.nullable().describe('Where most of that time is'),
};

export const functionRow = z.object({
  ...source,
  language: z.enum(['c', 'c++', 'fortran', 'python']).nullable(),
  module: text.nullable().describe("The binary, or Python's source"),
  own: z.boolean().describe("It is the app's, and no known library's"),
  called_from: text.nullable().describe("The app's function that it spends most time under"),
  self_ns: ns.describe('In its own code, or blocked there. Summed over threads and ranks, as are the next'),
  total_ns: ns.describe('With all that it calls'),
  blocked_ns: ns.describe('The part of self_ns that it did not run'),
  in_calls_ns: ns.describe('The part of total_ns in MPI and RCCL calls, which is the self time of no function'),
  spread,
  self_spread: spread.nullable(),
});
