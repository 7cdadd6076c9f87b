// Which places belong to one exchange: those that some message joins, directly or through others.
//
// Work is named by the call that ends it. But where one rank sends first, its neighbour at a boundary only receives, and
// a post has a moment only if somebody needed it. So the same work has one exchange on all ranks, though not one place.

/** By place: the first place of its exchange. */
export type Exchanges = Int32Array;

export const apart = (places: number): Exchanges => Int32Array.from({ length: places }, (_, place) => place);

export function joinPlaces(exchanges: Exchanges, place: number, other: number): void {
  if (exchanges[place] === exchanges[other]) return;
  const kept = Math.min(exchanges[place], exchanges[other]);
  const dropped = Math.max(exchanges[place], exchanges[other]);
  for (let at = dropped; at < exchanges.length; at++) if (exchanges[at] === dropped) exchanges[at] = kept;
}
