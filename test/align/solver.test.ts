import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ClockEvidence, solveClocks } from '../../aggregator/align/index.ts';
import { alignTime } from '../../aggregator/model/align-time.ts';
import { operations } from '../../tables/operations.ts';
import { Simulation, seeded, skewedClocks } from './simulation.ts';

const second = 1e9;

function simulate(nodes, endNs, stepNs, step, readers = skewedClocks(nodes, seeded(nodes))) {
  const simulation = new Simulation(readers, endNs);
  for (let ns = stepNs; ns < endNs; ns += stepNs) step(simulation, ns);
  return simulation;
}

const ring = (directions) => (simulation, ns) => {
  const nodes = simulation.readers.length;
  for (let node = 0; node < nodes; node++) {
    for (const direction of directions) simulation.message(node, (node + direction + nodes) % nodes, ns);
  }
};
const jitteryAllreduce = (simulation, ns) => {
  const last = Math.floor(simulation.random() * simulation.readers.length);
  simulation.allreduce(ns, (node) => (node === last ? 0 : 2e6 * simulation.random()));
};

function expectSound(result, errorNs, boundNs) {
  expect(result).toMatchObject({ broken: [], backwards: 0 });
  expect(result.worstError).toBeLessThan(errorNs);
  expect(result.worstBound).toBeLessThan(boundNs);
  expect(result.clocks.map(({ errorNs }) => errorNs)).not.toContain(null);
}

test.each([
  ['messages both ways', ring([1, -1]), 'messages'],
  ['a one-way ring', ring([1]), 'messages'],
  ['all-reduces', jitteryAllreduce, 'collectives'],
])('%s put 8 nodes within 10 µs, with a bound under 50 µs', (_, step, method) => {
  const result = simulate(8, 20 * second, 10e6, step).solve();
  expectSound(result, 10e3, 50e3);
  expect(result.clocks.map((clock) => clock.method)).toEqual(['reference', ...Array(7).fill(method)]);
});

test('when one node is always last, the ends of collectives beat the middle of the bounds', () => {
  const step = (simulation, ns) => simulation.allreduce(ns, (node) => (node === 3 ? 0 : 3e6), 100e3);
  expectSound(simulate(4, 2 * second, 10e6, step).solve(), 10e3, 3.5e6);
});

test('clocks with no common wall clock, a minute apart, are found', () => {
  const readers = [0, 60, -45].map((seconds, node) => (ns) => ns * (1 + node * 25e-6) + seconds * second);
  expectSound(simulate(3, 100 * second, 50e6, ring([1, -1]), readers).solve(), 10e3, 50e3);
});

test('a drift that swings by 10 ppm over six hours is followed', () => {
  const periodNs = 7200 * second;
  const swing = (node) => (ns) =>
    ns + node * (20e-6 * ns + ((2.5e-6 * periodNs) / 6.28) * Math.sin((6.28 * ns) / periodNs));
  expectSound(simulate(3, 3 * periodNs, second, ring([1, -1]), [0, 1, 2].map(swing)).solve(), 10e3, 50e3);
});

test('a drift that jumps from +50 to -50 ppm widens the bound, which still holds', () => {
  const readers = [(ns) => ns, (ns) => ns - 50e-6 * Math.abs(ns - 10.1 * second)];
  expectSound(simulate(2, 20 * second, 10e6, ring([1]), readers).solve(), 15e3, 100e3);
});

test('a quiet start and a long pause are bridged by the drift', () => {
  const step = (simulation, ns) => {
    if (ns > 5 * second && Math.abs(ns - 20 * second) > 4 * second) jitteryAllreduce(simulation, ns);
  };
  expectSound(simulate(4, 30 * second, 10e6, step).solve(5 * second), 10e3, 50e3);
});

test('after a single exchange, the bound allows for drift until mid-job', () => {
  const simulation = new Simulation([(ns) => ns, (ns) => ns * (1 + 50e-6) + 40e6], 10 * second);
  for (const node of [0, 1]) simulation.message(node, 1 - node, second, 2000);
  expectSound(simulation.solve(second, 5 * second), 250e3, 3e6);
});

test('2,000 nodes in a grid are solved', () => {
  const step = (simulation, ns) => {
    for (let node = 0; node < 2000; node++) {
      for (const stride of [1, 13, 169]) {
        simulation.message(node, (node + stride) % 2000, ns);
        simulation.message((node + stride) % 2000, node, ns);
      }
    }
  };
  expectSound(simulate(2000, second, second / 20, step).solve(second / 20, 0.95 * second), 20e3, 150e3);
});

test('a node without evidence keeps its first guess, and has no bound', () => {
  const simulation = simulate(3, second, 10e6, (one, ns) => [one.message(0, 1, ns), one.message(1, 0, ns)]);
  const [, bounded, alone] = simulation.solve().clocks;
  expect(bounded.errorNs).toBeLessThan(50e3);
  expect(alone).toMatchObject({ errorNs: null, method: 'wall clock' });
  expect(alignTime(alone, 123456)).toBe(123456);
});

test('one-way messages give no bound, but none arrives before it was sent', () => {
  const readers = [0, -40e6, -80e6, 40e6].map((offsetNs) => (ns) => ns + offsetNs);
  const chain = (simulation, ns) => [3, 0, 1].map((from) => simulation.message(from, (from + 1) % 4, ns));
  const { clocks, backwards } = simulate(4, second, 10e6, chain, readers).solve();
  expect(backwards).toBe(0);
  expect(clocks.map(({ errorNs }) => errorNs)).toEqual([0, null, null, null]);
  expect(alignTime(clocks[0], 5e8)).toBe(5e8);
});

test('the ends of broadcasts, RCCL calls without kernels and mismatched collectives anchor nothing', () => {
  const boundAfter = (change) =>
    simulate(2, second, 10e6, (simulation, ns) => {
      change(simulation.matches);
      simulation.allreduce(ns, () => 0);
    }).solve().clocks[1].errorNs;
  expect(boundAfter(() => {})).not.toBeNull();
  expect(boundAfter((matches) => matches.operations.fill(operations.bcast))).toBeNull();
  expect(boundAfter((matches) => matches.sides.bytes.fill(16, 1))).toBeNull();
  expect(boundAfter((matches) => matches.isRccl.fill(1))).toBeNull();
});

test('a message that contradicts the rest shows in the bound', () => {
  const simulation = simulate(2, 2 * second, 10e6, ring([1]));
  simulation.message(0, 1, second, -5e6);
  const { clocks, broken } = simulation.solve();
  expect(broken).toEqual([]);
  expect(clocks[1].errorNs).toBeGreaterThan(2e6);
});

test('evidence does not grow with the messages', () => {
  const points = (stepNs) => simulate(2, second, stepNs, ring([1])).evidence.pairs.get(1).upward.length / 2;
  expect(points(1e4)).toBeLessThan(2 * points(1e5));
  expect(points(1e4)).toBeLessThan(1000);
});

test('evidence gathered in parts gives the same clocks as in one', () => {
  const step = (simulation, ns) => [ring([1, -1])(simulation, ns), jitteryAllreduce(simulation, ns)];
  const whole = simulate(4, second, 1e6, step);
  const parts = [0, 1, 2].map(() => new ClockEvidence(whole.job));
  simulate(4, second, 1e6, (simulation, ns) => {
    simulation.evidence = parts[(ns / 1e6) % 3];
    step(simulation, ns);
  });
  const joined = new ClockEvidence(whole.job);
  for (const part of parts.reverse()) joined.absorb(structuredClone(part.export()));
  expect(solveClocks(whole.job, joined)).toEqual(solveClocks(whole.job, whole.evidence));
});

test('on any traffic the bound holds, time rises and no message runs backwards', () => {
  const traffic = fc.record({
    seed: fc.nat(),
    nodes: fc.integer({ min: 2, max: 7 }),
    events: fc.integer({ min: 1, max: 1500 }),
    seconds: fc.constantFrom(0.2, 3, 20),
  });
  const holds = ({ seed, nodes, events, seconds }) => {
    const random = seeded(seed);
    const simulation = new Simulation(skewedClocks(nodes, random), seconds * second, random);
    const anyNode = () => Math.floor(random() * nodes);
    for (let event = 0; event < events; event++) {
      const ns = random() * simulation.endNs;
      if (random() < 0.1) jitteryAllreduce(simulation, ns);
      else simulation.message(anyNode(), anyNode(), ns);
    }
    const { clocks, broken, backwards } = simulation.solve(simulation.endNs / 2, simulation.endNs / 2);
    expect({ broken, backwards }).toEqual({ broken: [], backwards: 0 });
    for (const clock of clocks) {
      const times = clock.knotsNs.map((ns) => alignTime(clock, ns));
      expect(times).toEqual(times.toSorted((a, b) => a - b));
    }
  };
  fc.assert(fc.property(traffic, holds), { seed: 5, numRuns: 60, endOnFailure: true });
});
