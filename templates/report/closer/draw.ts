// Paints the timeline's lines. Slices are pale and their names dark in both themes, so a change of theme needs no repaint.

import { lengthOf } from '../../../aggregator/model/spans.ts';
import type { Span } from '../../../aggregator/model/work-table.ts';
import { SliceField, type SliceKind, type SliceLabel } from '../../../aggregator/write/html/closer/data.ts';
import { type Colour, css, type Paint, shareColours } from '../colours.ts';
import { fieldOf, type Line, sliceFrom } from './lines.ts';

export const linePixels = 18;
export const ink = '#10151b';

export const pale = ([red, green, blue]: Colour, white = 0.4): string =>
  `rgb(${[red, green, blue].map((channel) => Math.round(channel + (255 - channel) * white)).join(', ')})`;

/** A slice that is too thin for a name has the full colour, which stands out from either page. */
const kind = (name: string, colour: Colour, white: number) => ({ name, wide: pale(colour, white), thin: css(colour) });

export const sliceKinds: Record<SliceKind, ReturnType<typeof kind>> = {
  kernel: kind('kernel', shareColours.compute, 0.3),
  communication: kind('MPI or RCCL', shareColours.transfer, 0.4),
  waiting: kind('waiting', shareColours.waiting, 0.2),
  copy: kind('copy', shareColours.copies, 0.3),
  runtime: kind("the GPU's runtime", shareColours.latency, 0.6),
  range: kind('range', shareColours.collecting, 0.6),
  function: kind('sampled function', shareColours.blocked, 0.6),
};

export interface Picture {
  view: Span;
  width: number;
  labels: SliceLabel[];
  /** Of the long names. */
  shorts: Map<string, string>;
  paintOf(rank: number, bin: number): Paint;
}

const leastNamedPixels = 24;
/** A sample or a cell of the heat map that is wider than this share of the view would pass for detail, and so fades. */
const widestGrain = 0.2;

export function drawLine(context: CanvasRenderingContext2D, line: Line, top: number, picture: Picture): void {
  const { view, width, labels, shorts } = picture;
  const scale = width / lengthOf(view);
  const opacity = line.grainNs > widestGrain * lengthOf(view) ? 0.55 : 1;
  context.globalAlpha = opacity;
  const kindOf = (slice: number) => sliceKinds[labels[fieldOf(line, slice, SliceField.label)].kind];
  // Slices that share a pixel are drawn as one, as strongly as they fill it, in the colour of the longest.
  let [pixel, filled, longest, longestSlice] = [-1, 0, -1, -1];
  const flush = (): void => {
    if (longestSlice < 0) return;
    context.globalAlpha = Math.min(1, 0.5 + 0.5 * filled);
    context.fillStyle = kindOf(longestSlice).thin;
    context.fillRect(pixel, top, 1, linePixels - 1);
    context.globalAlpha = opacity;
    [filled, longest, longestSlice] = [0, -1, -1];
  };
  for (let slice = sliceFrom(line, view.startNs); line.startsNs[slice] <= view.endNs; slice++) {
    const left = Math.max(0, (line.startsNs[slice] - view.startNs) * scale);
    const wide = Math.min(width, (line.endsNs[slice] - view.startNs) * scale) - left;
    if (line.track === null) {
      drawCell(context, picture.paintOf(line.rank, slice), Math.round(left), Math.round(left + wide), top);
    } else if (wide < 1) {
      if (Math.floor(left) !== pixel) flush();
      [pixel, filled] = [Math.floor(left), filled + wide];
      if (wide > longest) [longest, longestSlice] = [wide, slice];
    } else {
      context.fillStyle = wide > 4 ? kindOf(slice).wide : kindOf(slice).thin;
      context.fillRect(left, top, wide > 4 ? wide - 1 : wide, linePixels - 1);
      const { name } = labels[fieldOf(line, slice, SliceField.label)];
      if (wide >= leastNamedPixels) drawName(context, shorts.get(name) ?? name, left, wide, top);
    }
  }
  flush();
}

function drawCell(context: CanvasRenderingContext2D, paint: Paint, left: number, right: number, top: number): void {
  let bottom = top + linePixels - 2;
  for (const [colour, share] of paint) {
    const height = share * (linePixels - 4);
    bottom -= height;
    context.fillStyle = css(colour);
    context.fillRect(left, bottom, right - left, height);
  }
}

/** The font's characters are equally wide. */
function drawName(context: CanvasRenderingContext2D, name: string, left: number, wide: number, top: number): void {
  const room = Math.floor((wide - 6) / context.measureText('m').width);
  context.save();
  [context.fillStyle, context.globalAlpha] = [ink, 1];
  context.fillText(name.length > room ? `${name.slice(0, room - 1)}…` : name, left + 3, top + 13, wide - 5);
  context.restore();
}
