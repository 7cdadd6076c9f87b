// Text for a terminal. Names come from traces, so nothing in them may move the cursor or break a line.
import { maskText } from '../../base/secrets.ts';

/** Control characters, and those that turn the direction of writing, as visible escapes. */
export function harmless(text: string): string {
  return text.replace(/[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu, (character) => {
    const code = character.charCodeAt(0);
    return code < 256 ? `\\x${code.toString(16).padStart(2, '0')}` : `\\u${code.toString(16)}`;
  });
}

export function clip(text: string, width: number): string {
  return text.length <= width ? text : `${text.slice(0, Math.max(0, width - 1)).replace(/[\ud800-\udbff]$/, '')}…`;
}

function clipMiddle(text: string, width: number): string {
  if (text.length <= width) return text;
  const end = text.slice(text.length - (width >> 1)).replace(/^[\udc00-\udfff]/, '');
  return clip(text, width - end.length) + end;
}

/** Harmless lines, broken between words. Past `mostLines` the rest is cut. */
export function wrap(text: string, width: number, mostLines = Number.POSITIVE_INFINITY): string[] {
  const lines: string[] = [];
  let rest = harmless(text);
  while (rest.length > width && lines.length < mostLines - 1) {
    const space = rest.lastIndexOf(' ', width);
    const end = space > 0 ? space : width;
    lines.push(rest.slice(0, end));
    rest = rest.slice(end).trimStart();
  }
  return [...lines, clip(rest, width)];
}

export interface Column<Row> {
  title: string;
  cell: (row: Row) => string;
  /** Text is set left, and gives way when the table is too wide. Figures are set right, and are never cut. */
  text?: boolean;
  /** Its text is cut in the middle, since names that start alike end differently. */
  keepsEnd?: boolean;
}

/** A harmless line for the titles, and one for each row. */
export function table<Row>(columns: Column<Row>[], rows: readonly Row[], width = Number.POSITIVE_INFINITY): string[] {
  const cells = [columns.map(({ title }) => title), ...rows.map((row) => columns.map(({ cell }) => cell(row)))].map(
    (line) => line.map(harmless),
  );
  const widths = columns.map((_, column) =>
    Math.min(
      width,
      cells.reduce((widest, line) => Math.max(widest, line[column].length), 0),
    ),
  );
  const texts = columns.flatMap(({ text }, column) => (text ? [column] : []));
  for (let excess = widths.reduce((sum, each) => sum + each + 2, -2) - width; excess > 0; excess--) {
    const spare = (column: number): number =>
      widths[column] > 8 ? widths[column] - columns[column].title.length : -width;
    const widest = texts.reduce((a, b) => (spare(b) > spare(a) ? b : a), texts[0]);
    if (!(widths[widest] > 8)) break;
    widths[widest]--;
  }
  const set = (cell: string, column: number): string => {
    const [{ text, keepsEnd }, room] = [columns[column], widths[column]];
    return text ? (keepsEnd ? clipMiddle : clip)(cell, room).padEnd(room) : cell.padStart(room);
  };
  return cells.map((line) => line.map(set).join('  ').trimEnd());
}

/** One line on standard error, where all that is not a result goes. It may quote the user's arguments. */
export function tell(message: string): void {
  process.stderr.write(`rocprof-hpc: ${harmless(maskText(message))}\n`);
}
