/** The indexes of `keys`, the least key's first. Equal ones keep their order. It is quick where long stretches are sorted. */
export function orderOf(keys: Float64Array): Uint32Array {
  let [order, merged] = [new Uint32Array(keys.length), new Uint32Array(keys.length)];
  let starts: number[] = [];
  for (let at = 0; at < keys.length; at++) {
    order[at] = at;
    if (at === 0 || keys[at] < keys[at - 1]) starts.push(at);
  }
  while (starts.length > 1) {
    for (let at = 0; at < starts.length; at += 2) {
      merge(keys, order, merged, starts[at], starts[at + 1] ?? keys.length, starts[at + 2] ?? keys.length);
    }
    [order, merged, starts] = [merged, order, starts.filter((_, at) => at % 2 === 0)];
  }
  return order;
}

function merge(keys: Float64Array, order: Uint32Array, into: Uint32Array, from: number, middle: number, to: number) {
  for (let at = from, left = from, right = middle; at < to; at++) {
    const isLeft = right === to || (left < middle && keys[order[left]] <= keys[order[right]]);
    into[at] = order[isLeft ? left++ : right++];
  }
}
