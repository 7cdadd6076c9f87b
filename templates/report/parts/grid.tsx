// A picture of coloured cells with axes. The pointer or the arrow keys pick a cell, which is then put into words.
import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { blend, type Paint } from '../colours.ts';
import { percent } from './marks.tsx';

export interface Cells {
  rows: number;
  columns: number;
  /** The colours that share a cell, from the bottom up. They are stacked where rows are tall, and else blended. */
  paint(row: number, column: number): Paint;
  describe(row: number, column: number): string;
}

/** `at` runs from 0 to 1. */
export type Tick = { at: number; label: string };

interface Props {
  label: string;
  /** Must keep its identity between renderings. */
  cells: Cells;
  /** A CSS height; without one it is square. */
  height?: string;
  across: Tick[];
  down: Tick[];
  /** The cell that is picked at first. */
  start?: [row: number, column: number];
  children?: ComponentChildren;
}

const steps: Record<string, number[]> = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
export const mostRuledRows = 32;
const stackPixels = 24;

export function Grid({ label, cells, height, across, down, start, children }: Props) {
  const { rows, columns } = cells;
  const depth = rows <= mostRuledRows ? stackPixels : 1;
  const canvas = useRef<HTMLCanvasElement>(null);
  const [picked, setPicked] = useState<number[] | null>(start ?? null);
  useLayoutEffect(() => {
    canvas.current?.getContext('2d')?.putImageData(imageOf(cells, depth), 0, 0);
  }, [cells]);
  const pick = (row: number, column: number): void =>
    setPicked([Math.max(0, Math.min(rows - 1, row)), Math.max(0, Math.min(columns - 1, column))]);
  const onKeyDown = (event: KeyboardEvent): void => {
    const step = steps[event.key]?.map((each) => each * (event.shiftKey ? 10 : 1));
    if (!step) return;
    pick(picked ? picked[0] + step[0] : 0, picked ? picked[1] + step[1] : 0);
    event.preventDefault();
  };
  const onPointerMove = ({ currentTarget, clientX, clientY }: PointerEvent): void => {
    const box = (currentTarget as HTMLElement).getBoundingClientRect();
    pick(
      Math.floor(((clientY - box.top) / box.height) * rows),
      Math.floor(((clientX - box.left) / box.width) * columns),
    );
  };
  const cursor = picked && {
    top: percent(picked[0] / rows),
    left: percent(picked[1] / columns),
    height: percent(1 / rows),
    width: percent(1 / columns),
  };
  return (
    <div class="grid">
      <Ticks side="top" ticks={down} />
      <div
        class="cells"
        style={height ? { height } : { aspectRatio: '1' }}
        role="application"
        aria-label={label}
        // biome-ignore lint/a11y/noNoninteractiveTabindex: it answers to the arrow keys
        tabIndex={0}
        onKeyDown={onKeyDown}
        onPointerMove={onPointerMove}
        onPointerLeave={() => setPicked(start ?? null)}
      >
        <canvas ref={canvas} width={columns} height={rows * depth} />
        {rows <= mostRuledRows &&
          Array.from({ length: rows - 1 }, (_, row) => <hr key={row} style={{ top: percent((row + 1) / rows) }} />)}
        {children}
        {cursor && <i class="cursor" style={cursor} />}
      </div>
      <Ticks side="left" ticks={across} />
      <output>{picked ? cells.describe(picked[0], picked[1]) : 'Point at a cell, or use the arrow keys.'}</output>
    </div>
  );
}

function imageOf({ rows, columns, paint }: Cells, depth: number): ImageData {
  const image = new ImageData(columns, rows * depth);
  for (let cell = 0; cell < rows * columns; cell++) {
    const [row, column] = [Math.floor(cell / columns), cell % columns];
    const parts = paint(row, column);
    for (let level = 0; level < depth; level++) {
      const colour = blend(depth > 1 ? layer(parts, level, depth) : parts);
      const at = 4 * (((row + 1) * depth - 1 - level) * columns + column);
      for (let channel = 0; channel < 4; channel++)
        image.data[at + channel] = colour[channel] * (channel < 3 ? 1 : 255);
    }
  }
  return image;
}

/** What lies in one of `depth` equal layers of a stack. */
function layer(stack: Paint, level: number, depth: number): Paint {
  let top = 0;
  return stack.map(([colour, share]) => {
    const bottom = top;
    top += share * depth;
    return [colour, Math.max(0, Math.min(top, level + 1) - Math.max(bottom, level))];
  });
}

function Ticks({ side, ticks }: { side: 'top' | 'left'; ticks: Tick[] }) {
  return (
    <div class={side === 'top' ? 'down' : 'across'} aria-hidden="true">
      {ticks.map(({ at, label }) => (
        <span key={at} style={{ [side]: percent(at) }}>
          {label}
        </span>
      ))}
    </div>
  );
}

/** About `most` round values from 0 to below `end`, each placed at itself plus `offset`. */
export function ticksTo(end: number, most: number, label: (value: number) => string, offset = 0): Tick[] {
  const power = 10 ** Math.max(0, Math.floor(Math.log10(end / most)));
  const step = power * ([1, 2, 5].find((factor) => end / (power * factor) <= most) ?? 10);
  return Array.from({ length: Math.ceil(end / step) }, (_, index) => ({
    at: (index * step + offset) / end,
    label: label(index * step),
  }));
}
