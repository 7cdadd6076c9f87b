import type uPlot from 'uplot';

const wash = 'rgba(214, 51, 108, 0.14)';

/** Hooks that shade a stretch of a chart's x axis, as the finding's. */
export function shading(stretch: [from: number, to: number] | undefined): uPlot.Hooks.Arrays {
  const shade = (plot: uPlot): void => {
    const { left, top, width, height } = plot.bbox;
    const [from, to] = (stretch ?? []).map((x) => Math.max(left, Math.min(left + width, plot.valToPos(x, 'x', true))));
    plot.ctx.save();
    plot.ctx.fillStyle = wash;
    plot.ctx.fillRect(from, top, Math.max(4, to - from), height);
    plot.ctx.restore();
  };
  return stretch ? { drawClear: [shade] } : {};
}
