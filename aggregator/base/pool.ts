// Arrays that grow by steps and pass from one rank to the next, since fresh ones keep the garbage collector busy.
const firstLength = 256;
const growth = 4;
const mostIdleOfEachLength = 16;
const idle = new Map<number, Float64Array[]>();

/** A longer array that starts with the contents of `full`, which it releases. The rest holds anything. */
export function grown(full?: Float64Array): Float64Array {
  const length = full ? growth * full.length : firstLength;
  const array = idle.get(length)?.pop() ?? new Float64Array(length);
  if (full) {
    array.set(full);
    release(full);
  }
  return array;
}

/** It must not be used again. */
export function release(array: Float64Array): void {
  const others = idle.get(array.length);
  if (!others) idle.set(array.length, [array]);
  else if (others.length < mostIdleOfEachLength) others.push(array);
}
