// One colour for each kind of time, in every chart. They are told apart without red or green, and read on light and
// dark pages alike, so a canvas need not be drawn again when the page changes or is printed.
import type { Share } from '../../aggregator/model/time-shares.ts';

export type Colour = readonly [red: number, green: number, blue: number, opacity: number];

export type Paint = [colour: Colour, share: number][];

export const shareColours: Record<Share, Colour> = {
  compute: [122, 152, 172, 0.42],
  overlapped: [38, 166, 154, 0.9],
  transfer: [56, 116, 222, 1],
  communication: [56, 116, 222, 0.45],
  waiting: [240, 126, 40, 1],
  latency: [53, 167, 216, 1],
  io: [141, 154, 46, 1],
  starved: [214, 51, 108, 0.8],
  blocked: [96, 104, 120, 0.8],
  collecting: [226, 184, 40, 1],
  unrecorded: [140, 140, 140, 0.05],
  setup: [168, 150, 112, 0.6],
  copies: [158, 112, 208, 1],
  idle: [128, 96, 84, 0.75],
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
