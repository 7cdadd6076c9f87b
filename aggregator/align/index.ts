// Puts the nodes on one clock, from the job's own communication. docs/methods/clocks.md has the method and its assumptions.
export { ClockEvidence } from './evidence.ts';
export { solveClocks } from './solve.ts';
export { Witnesses } from './witnesses.ts';
