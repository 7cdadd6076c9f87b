// The first bytes of a file, by which its format is told.
import { closeSync, openSync, readSync } from 'node:fs';

export function headOf(path: string, mostBytes: number, offset = 0): Buffer {
  const [descriptor, head] = [openSync(path, 'r'), Buffer.alloc(mostBytes)];
  try {
    return head.subarray(0, readSync(descriptor, head, 0, mostBytes, offset));
  } finally {
    closeSync(descriptor);
  }
}
