// What can be wrong with a trace that is read all the same.

export type Damage =
  | { code: 'bytes'; bytes: number }
  | { code: 'frame'; cause: string }
  | { code: 'lostFrames'; lost: number; written: number };

export function describeDamage(damage: Damage): string {
  switch (damage.code) {
    case 'bytes':
      return `${damage.bytes} bytes are cut short or damaged`;
    case 'frame':
      return `a frame cannot be read: ${damage.cause}`;
    case 'lostFrames':
      return `${damage.lost} of ${damage.written} frames are lost`;
  }
}
