// Jobs of one rank a node whose true times are known, as the clock solver sees them.
import { ClockEvidence, solveClocks, Witnesses } from '../../aggregator/align/index.ts';
import { makeColumns } from '../../aggregator/match/join.ts';
import { alignTime } from '../../aggregator/model/align-time.ts';
import { operations } from '../../tables/operations.ts';

export function seeded(seed) {
  let state = seed >>> 0;
  return () => {
    state = (state + 0x6d2b79f5) >>> 0;
    let mixed = Math.imul(state ^ (state >>> 15), state | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  };
}

/** Node 0 keeps true time; the others are up to 40 ms off and drift by up to 50 ppm. */
export function skewedClocks(nodes, random) {
  return Array.from({ length: nodes }, (_, node) => {
    const [offsetNs, drift] = node === 0 ? [0, 0] : [(2 * random() - 1) * 40e6, (2 * random() - 1) * 50e-6];
    return (ns) => ns + offsetNs + drift * ns;
  });
}

export class Simulation {
  /** `readers` give each node's first-guess time from the true time. */
  constructor(readers, endNs, random = seeded(1)) {
    Object.assign(this, { readers, endNs, random });
    const processes = readers.map((_, node) => ({ rank: node, node, info: { origin: { real_ns: '0' } } }));
    this.job = { nodes: readers.map((_, node) => ({ host: `node${node}` })), processes, endNs };
    const communicators = [{ key: 1, size: readers.length, known: true, ranks: [...readers.keys()] }];
    this.matches = {
      sides: makeColumns(readers.length + 1),
      ends: Int32Array.of(readers.length),
      catalogue: { communicators, shapes: [{ operation: 'allreduce' }] },
      operations: [operations.allreduce],
      isRccl: Uint8Array.of(0),
    };
    this.matches.sides.bytes.fill(8);
    this.matches.sides.peerOrRoot.fill(-1);
    this.evidence = new ClockEvidence(this.job);
    this.sent = [];
  }

  /** 2 µs at best, and now and then a millisecond. */
  latency() {
    return 2000 + 3000 * this.random() + (this.random() < 0.05 ? 1e6 * this.random() : 0);
  }

  /** Fills a row of the matches. */
  endpoint(row, node, startNs, endNs) {
    const { sides } = this.matches;
    sides.readyNs[row] = Math.round(this.readers[node](startNs));
    sides.endNs[row] = Math.round(this.readers[node](endNs));
    sides.node[row] = sides.member[row] = node;
  }

  message(from, to, ns, latencyNs = this.latency()) {
    const { readyNs, endNs } = this.matches.sides;
    this.endpoint(0, from, ns, ns);
    this.endpoint(1, to, ns, ns + latencyNs);
    this.witnesses().addMessages(this.matches, 2);
    if (this.sent.length < 1e6) this.sent.push(from, readyNs[0], to, endNs[1]);
  }

  /** `earlyNs(node)` is how long before `ns` a node enters. They all leave `transferNs` and a latency after it. */
  allreduce(ns, earlyNs, transferNs = 0) {
    for (const node of this.readers.keys())
      this.endpoint(node, node, ns - earlyNs(node), ns + transferNs + this.latency());
    this.witnesses().addCollectives(this.matches, this.readers.length);
  }

  witnesses() {
    if (this.atHand?.evidence !== this.evidence)
      this.atHand = new Witnesses(Int32Array.from(this.readers.keys()), this.evidence);
    return this.atHand;
  }

  /** The clocks, each one's greatest true error from `fromNs` to `toNs`, and how many messages run backwards. */
  solve(fromNs = 0, toNs = this.endNs) {
    const clocks = solveClocks(this.job, this.evidence);
    const moments = Math.min(1000, Math.ceil(2e5 / clocks.length));
    const errors = clocks.map((clock, node) => {
      let worst = 0;
      for (let moment = 0; moment <= moments; moment++) {
        const ns = fromNs + ((toNs - fromNs) * moment) / moments;
        worst = Math.max(worst, Math.abs(alignTime(clock, this.readers[node](ns)) - ns));
      }
      return worst;
    });
    let backwards = 0;
    for (let at = 0; at < this.sent.length; at += 4) {
      const [from, sentNs, to, arrivedNs] = this.sent.slice(at, at + 4);
      if (alignTime(clocks[to], arrivedNs) < alignTime(clocks[from], sentNs)) backwards++;
    }
    const bounds = clocks.map(({ errorNs }) => errorNs);
    const broken = [...clocks.keys()].filter(
      (node) => node > 0 && bounds[node] !== null && errors[node] > bounds[node],
    );
    return { clocks, worstError: Math.max(...errors), worstBound: Math.max(...bounds), broken, backwards };
  }
}
