// One colour for each kind of time, in every chart. They read on light and dark pages alike,
// so a canvas need not be drawn again when the page changes or is printed.
import type { Share } from '../../aggregator/model/time-shares.ts';

export type Colour = readonly [red: number, green: number, blue: number, opacity: number];

export type Paint = [colour: Colour, share: number][];

/** All but the last stand out from either page by 3 to 1, so that none looks like an empty track. */
export const shareColours: Record<Share, Colour> = {
  compute: [84, 150, 142, 1],
  overlapped: [84, 150, 142, 1],
  transfer: [56, 108, 222, 1],
  communication: [120, 135, 205, 1],
  waiting: [230, 112, 20, 1],
  latency: [30, 150, 205, 1],
  io: [134, 146, 36, 1],
  starved: [205, 75, 125, 1],
  blocked: [92, 108, 138, 1],
  collecting: [178, 134, 10, 1],
  setup: [146, 146, 146, 1],
  copies: [150, 98, 66, 1],
  idle: [148, 96, 214, 1],
  unrecorded: [140, 140, 140, 0.2],
};

export const blame = '#d6336c';
export const axisText = '#7b8594';
export const gridLine = 'rgba(128, 138, 152, 0.18)';
export const seriesColours = ['#3874de', '#f07e28', '#26a69a', '#9e70d0', '#d6336c', '#8d9a2e', '#7b8594', '#35a7d8'];

export function css([red, green, blue, opacity]: Colour): string {
  return `rgba(${red}, ${green}, ${blue}, ${opacity})`;
}

/** The colours laid side by side in these shares, seen from afar. */
export function blend(parts: Paint): Colour {
  const sums = [0, 0, 0];
  let opacity = 0;
  for (let part = 0; part < parts.length; part++) {
    const colour = parts[part][0];
    const weight = colour[3] * parts[part][1];
    for (let channel = 0; channel < 3; channel++) sums[channel] += colour[channel] * weight;
    opacity += weight;
  }
  return [sums[0] / (opacity || 1), sums[1] / (opacity || 1), sums[2] / (opacity || 1), opacity];
}
