// Amounts of which only the span is known, each taken to be spread evenly over it.

export class Spread {
  /** When the rate changes, and by how much. */
  private readonly changes: [ns: number, rate: number][] = [];
  total = 0;

  add(startNs: number, endNs: number, amount: number): void {
    if (!(amount > 0)) return;
    const lengthNs = Math.max(1, endNs - startNs);
    this.changes.push([startNs, amount / lengthNs], [startNs + lengthNs, -amount / lengthNs]);
    this.total += amount;
  }

  /** How much lies before each of these times, which rise. */
  until(timesNs: ArrayLike<number>): Float64Array {
    const changes = this.changes.sort((a, b) => a[0] - b[0]);
    const amounts = new Float64Array(timesNs.length);
    let [next, amount, rate, reachedNs] = [0, 0, 0, 0];
    for (let at = 0; at < timesNs.length; at++) {
      for (; next < changes.length && changes[next][0] <= timesNs[at]; next++) {
        amount += rate * (changes[next][0] - reachedNs);
        reachedNs = changes[next][0];
        rate = Math.max(0, rate + changes[next][1]);
      }
      amounts[at] = next === changes.length ? this.total : amount + rate * (timesNs[at] - reachedNs);
    }
    return amounts;
  }
}
