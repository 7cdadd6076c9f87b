// One CSV file of rocprofv3, as it wrote it or as a spreadsheet saved it again: read by the names of its columns.
import { pipeline } from 'node:stream';
import { parse } from 'csv-parse';
import { InputError } from '../../base/errors.ts';
import type { FilePart } from '../../model/job.ts';
import { contentsOf } from '../contents.ts';

const delimiters = [',', ';', '\t', '|'];
const longestRowBytes = 1 << 20;
const mostTitleRows = 20;
const hopelessRows = 1000;
const namedColumns = ['kernel_name', 'function', 'instruction'];

export class CsvTable {
  /** The row at hand, from 1 as in a spreadsheet. */
  line = 0;
  /** How often the header has come again, as where files were joined. */
  repeats = 0;
  private cells: string[] = [];
  private readonly indexes: Map<string, number>;

  private constructor(
    readonly file: FilePart,
    private readonly delimiter: string,
    /** In lower case, with underscores between words. */
    readonly columns: string[],
    private readonly headerLine: number,
  ) {
    this.indexes = new Map(columns.map((column, index) => [column, index]));
  }

  /** Finds the header: the first row, under any separator, whose columns `isHeader` takes. */
  static async open(file: FilePart, isHeader: (columns: string[]) => boolean): Promise<CsvTable | undefined> {
    for (const delimiter of delimiters) {
      let line = 0;
      for await (const cells of rowsOf(file, delimiter, mostTitleRows)) {
        const columns = cells.map(asColumn);
        line++;
        if (isHeader(columns)) return new CsvTable(file, delimiter, columns, line);
      }
    }
    return undefined;
  }

  /**
   * Makes each row in turn the one at hand. A fault costs its row alone, and goes to `onBadRow`. It is thrown if the
   * file ends in the middle of a row, or if most rows are bad.
   */
  async forEachRow(visit: () => void, onBadRow: (why: string) => void): Promise<void> {
    const nameAt = this.columns.findIndex((column) => namedColumns.includes(column));
    const width = this.columns.findLastIndex(Boolean) + 1;
    let isCut = false;
    let firstFault: InputError | undefined;
    let cutRow: InputError | undefined;
    let [faults, rows] = [0, 0];
    for await (const cells of rowsOf(this.file, this.delimiter, undefined, () => (isCut = true))) {
      if (++this.line <= this.headerLine || cells.every((cell) => cell.trim() === '')) continue;
      if (asColumn(cells[0]) === this.columns[0] && asColumn(cells[1] ?? '') === this.columns[1]) {
        this.repeats++;
        continue;
      }
      // A spreadsheet's sum of timestamps would pass for one.
      if (nameAt !== 0 && /^(grand_)?(totals?|sum):?$/.test(asColumn(cells[0]))) continue;
      [cutRow, rows] = [undefined, rows + 1];
      // rocprofv3 does not double the quotes in a name, which then falls apart at its commas.
      const surplus = cells.findLastIndex(Boolean) + 1 - this.columns.length;
      if (surplus > 0 && nameAt >= 0) cells.splice(nameAt, 0, cells.splice(nameAt, surplus + 1).join(this.delimiter));
      this.cells = cells;
      try {
        if (cells.length < width) throw this.cut(`has ${cells.length} of ${width} columns`);
        visit();
      } catch (error) {
        if (!(error instanceof InputError)) throw error;
        firstFault ??= error;
        if (error instanceof CutRow) cutRow = error;
        onBadRow(error.message);
        // A file with no good row among its first thousand has none.
        if (++faults === hopelessRows && rows === faults) throw firstFault;
      }
    }
    if (firstFault && faults > rows / 2)
      throw new InputError(`${firstFault.message}${faults > 1 ? ` (${faults} rows are left out)` : ''}`);
    if (cutRow) throw cutRow;
    if (isCut) throw new InputError(`it is cut short inside quotes, after row ${this.line}`);
  }

  has(column: string): boolean {
    return this.indexes.has(column);
  }

  /** Empty if there is no such column. */
  text(column: string): string {
    const index = this.indexes.get(column);
    return index === undefined ? '' : bare(this.cells[index] ?? '');
  }

  /** A name that the user chose. Our own export shields it from spreadsheets with an apostrophe. */
  name(column: string): string {
    return this.text(column).replace(/^'(?=[-+=@])/, '');
  }

  /** Undefined if it is empty. */
  integer(column: string): number | undefined {
    const text = this.text(column);
    if (text === '') return undefined;
    return Number(/^(\d+|0x[\da-f]+)$/i.test(text) ? text : this.digits(column));
  }

  /** Every digit of a whole number. Groups of three digits, or a fraction of zeros, can mean nothing else. */
  digits(column: string): string {
    const text = this.text(column);
    if (/^-?\d+$/.test(text)) return text;
    if (/^\d{1,3}([,.'’\s]\d{3})+$/.test(text)) return text.replace(/\D/g, '');
    if (/^\d+[.,]0+$/.test(text)) return text.replace(/[.,]0+$/, '');
    const [, first, rest = '', power] = /^(\d)(?:[.,](\d+))?e\+?(\d+)$/i.exec(text) ?? [];
    // A small number is short anyway, but a time with fewer digits than its size has been rounded.
    if (first && (rest.length === Number(power) || (rest.length < Number(power) && Number(power) < 9))) {
      return first + rest.padEnd(Number(power), '0');
    }
    const advice = /\de\+/i.test(text) ? ": a spreadsheet has rounded it, so use rocprofv3's own file" : '';
    throw this.fault(`has "${text.slice(0, 40)}" for ${column}, which is no whole number${advice}`);
  }

  real(column: string): number {
    const text = this.text(column).replace(/\s/g, '');
    // rocprofv3 prints six decimals or none, so three digits after a lone comma could be either.
    const isAmbiguous = /^[1-9]\d{0,2},\d{3}$/.test(text);
    const hasDecimalComma = /,\d*(e[-+]?\d+)?$/i.test(text) && !/,.*,/.test(text);
    const value = Number(hasDecimalComma ? text.replaceAll('.', '').replace(',', '.') : text.replaceAll(',', ''));

    if (text !== '' && !isAmbiguous && Number.isFinite(value)) return value;
    const problem = isAmbiguous ? 'can be read in two ways: write it with a decimal point' : 'is no finite number';
    throw this.fault(`has "${text.slice(0, 40)}" for ${column}, which ${problem}`);
  }

  fault(what: string): InputError {
    return new InputError(`row ${this.line} ${what}`);
  }

  cut(what: string): InputError {
    return new CutRow(`row ${this.line} ${what}, as if cut short`);
  }
}

class CutRow extends InputError {}

const asColumn = (cell: string): string =>
  bare(cell)
    .toLowerCase()
    .replace(/[\s-]+/g, '_');

/** Quotes that follow a blank, or that hold undoubled ones, are left on by the parser. */
function bare(cell: string): string {
  const text = cell.trim();
  return text.length > 1 && text.startsWith('"') && text.endsWith('"') ? text.slice(1, -1) : text;
}

function rowsOf(
  file: FilePart,
  delimiter: string,
  mostRows?: number,
  onCut = (): unknown => 0,
): AsyncIterable<string[]> {
  const parser = parse({
    delimiter,
    to: mostRows,
    bom: true,

    record_delimiter: ['\r\n', '\n', '\r'],
    relax_quotes: true,
    relax_column_count: true,
    max_record_size: longestRowBytes,
    skip_records_with_error: true,
    on_skip: (error) => {
      if (error?.code === 'CSV_QUOTE_NOT_CLOSED') onCut();
      else throw new InputError(`a row is past the limit of ${longestRowBytes >> 20} MiB, or its quotes never close`);
      return undefined;
    },
  });
  return pipeline(contentsOf(file), parser, () => {});
}
