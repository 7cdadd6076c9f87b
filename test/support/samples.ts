// Call stacks and their samples in made-up traces.
import { FrameKind } from '../../tables/records.ts';

export const periodNs = 10e6;
/** For a trace's info. */
export const sampled = { sampling: { period_ns: periodNs } };

/**
 * `/app/train.py:21 load` is a line of a Python function, which needs no binary to have a name.
 * `/lib/libm.so.6+0x1a44` is machine code, in a function that starts at the last multiple of 0x100.
 * An object is taken as a `stackNode` row.
 */
function nodeOf(frame) {
  if (typeof frame !== 'string') return frame;
  const [, file, line, name] = /^(.*?):(\d+) (.+)$/s.exec(frame) ?? [];
  if (name) return { module: file, entry: 1, address: Number(line), function: name };
  const [module, address] = frame.split(/\+(?=0x)/);
  return { module, entry: Number(address) & ~0xff, address: Number(address), function: '' };
}

/** Stacks are lists of frames, outermost first. */
export class SampleWriter {
  ids = new Map();
  unwritten = [];

  constructor(writer) {
    this.writer = writer;
  }

  /** `row` has `start`, `end` and `thread`, and may have `flags` and `duration`. */
  add(stack, row) {
    const nodes = stack.map(nodeOf);
    const leaf = nodes.at(-1);
    const offset = leaf?.entry && !leaf.function ? leaf.address - leaf.entry : 0;
    if (offset) nodes[nodes.length - 1] = { ...leaf, address: leaf.entry };
    this.writer.add('stackSample', { duration: row.end - row.start, stack: this.idOf(nodes), offset, ...row });
  }

  /** `site` is as in `call` rows, with its `#KEY`. */
  addCallPath(site, stack) {
    this.unwritten.push(['callPath', { site, stack: this.idOf(stack.map(nodeOf)) }]);
  }

  /** Ends the frame of events at hand, and writes the new stacks. It comes before the writer's `close`. */
  flush() {
    this.writer.flush();
    while (this.unwritten.length > 0) {
      for (const [table, row] of this.unwritten.splice(0, 1000)) this.writer.add(table, row);
      this.writer.flush(FrameKind.stacks);
    }
  }

  idOf(nodes) {
    return nodes.reduce((parent, node) => {
      const key = JSON.stringify([parent, node]);
      if (!this.ids.has(key)) {
        this.ids.set(key, this.ids.size + 1);
        this.unwritten.push(['stackNode', { ...node, id: this.ids.size, parent }]);
      }
      return this.ids.get(key);
    }, 0);
  }
}
