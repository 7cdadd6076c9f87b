// Figures as people read them, to three digits.

function scaled(value: number, units: readonly (readonly [string, number])[]): string {
  const [name, size] = units.findLast(([, unit]) => Math.abs(value) >= unit * 0.9995) ?? units[0];
  const shown = value / size;
  return `${Math.abs(shown) >= 100 ? Math.round(shown) : Number(shown.toPrecision(3))} ${name}`;
}

export function formatDuration(ns: number): string {
  if (Math.abs(ns) >= 120 * 60e9) return scaled(ns, [['h', 3600e9]]);
  if (Math.abs(ns) >= 120e9) return scaled(ns, [['min', 60e9]]);
  return scaled(ns, Object.entries({ ns: 1, µs: 1e3, ms: 1e6, s: 1e9 }));
}

/** A duration with its sign. */
export function formatChange(ns: number): string {
  return (ns > 0 ? '+' : '') + formatDuration(ns);
}

export function formatBytes(bytes: number): string {
  return scaled(bytes, Object.entries({ B: 1, kB: 1e3, MB: 1e6, GB: 1e9, TB: 1e12, PB: 1e15 }));
}

export function formatEnergy(joules: number): string {
  return scaled(joules / 3600, Object.entries({ mWh: 1e-3, Wh: 1, kWh: 1e3, MWh: 1e6 }));
}

export function formatPercent(fraction: number): string {
  return `${(100 * fraction).toFixed(Math.abs(fraction) < 0.0995 ? 1 : 0)}%`;
}

export function formatCount(count: number): string {
  return String(Math.round(count)).replace(/\B(?=(\d{3})+$)/g, ',');
}
