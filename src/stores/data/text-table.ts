// Finds the types of a table whose cells are all text.
import { RunError } from '../../base/errors.ts';
import { clip } from '../../base/text.ts';
import type { TextTable } from '../files/delimited.ts';
import { isMeasure, sameName, widened, withCountingId } from './columns.ts';
import { readDate } from './dates.ts';
import { type Mark, numberType, readNumber } from './numbers.ts';
import type { Cell, Note, SeedColumn, SeedTable } from './seed.ts';

const NULLS = new Set(['', 'NULL', '\\N']);
/** These mean "no value" among numbers, dates and booleans. Among words they are words. */
const GAPS = /^(?:#?n\/?a|null|none|nan|[-–—])$/i;
const WITH_UNIT = /^[-(]?(?:[$€£¥] ?-?[\d.,]+|[\d.,]+ ?[$€£¥%])\)?$|^\([\d.,]+\)$|^[\d.,]+-$/;
const SAMPLE = 200;

/** A column's cells without their padding. Those with no value are null. */
type Values = readonly Cell[];
type Reading = Omit<SeedColumn, 'name'> & { cells: Cell[] };

function readAll(values: Values, read: (text: string) => string | undefined): Cell[] | undefined {
  const cells: Cell[] = [];
  for (const value of values) {
    const cell = value === null ? null : read(value);
    if (cell === undefined) return undefined;
    cells.push(cell);
  }
  return cells;
}

function filled(cells: Values): string[] {
  return cells.filter((cell) => cell !== null);
}

function firstDifference(a: Values, b: Values): number {
  return a.findIndex((cell, row) => cell !== b[row]);
}

class Reader {
  #table: TextTable;
  #source: string;
  #note: Note;
  #values: Values[];
  /** Each column as numbers under each mark, where it can be read so. */
  #numbers: Record<Mark, Cell[] | undefined>[];

  constructor(table: TextTable, source: string, note: Note, isText: (column: number) => boolean) {
    this.#table = table;
    this.#source = source;
    this.#note = note;
    this.#values = table.columns.map((_, column) =>
      isText(column)
        ? []
        : table.rows.map((row) => {
            const value = String(row[column]).trim();
            return NULLS.has(value) || (value.length <= 4 && GAPS.test(value)) ? null : value;
          }),
    );
    this.#numbers = this.#values.map((values) => ({
      '.': readAll(values, (text) => readNumber(text, '.')),
      ',': readAll(values, (text) => readNumber(text, ',')),
    }));
  }

  read(column: number): Reading {
    const values = this.#values[column] as Values;
    const typed =
      values.some((value) => value !== null) &&
      (this.#asNumbers(column) ?? this.#asBooleans(values) ?? this.#asDates(column) ?? this.#noteDoubt(column));
    if (typed) {
      const gap = this.#table.rows.findIndex(
        (row, at) => values[at] === null && !NULLS.has(String(row[column]).trim()),
      );
      if (gap >= 0) this.#note(`${this.#place(column, gap)} is read as NULL.`);
      return typed;
    }
    const cells = this.#table.rows.map((row) => (NULLS.has(String(row[column])) ? null : String(row[column])));
    return { ...(cells.some((cell) => cell !== null) && { type: 'text' }), cells };
  }

  #place(column: number, row: number): string {
    const { columns, rows, lines } = this.#table;
    const value = JSON.stringify(clip(String(rows[row]?.[column]), 40));
    return `${this.#source}${lines ? `:${lines[row]}` : ''}: ${value} in column ${columns[column]}`;
  }

  /** The mark that the file's other numbers show. Failing that, a point is a point except among semicolons. */
  #markFor(value: string): Mark | undefined {
    const shown = (['.', ','] as const).filter((mark) =>
      this.#numbers.some((numbers) => numbers[mark] && !numbers[mark === '.' ? ',' : '.']),
    );
    if (shown.length === 1) return shown[0];
    return value.includes('.') && shown.length === 0 && this.#table.separator !== ';' ? '.' : undefined;
  }

  #asNumbers(column: number): Reading | undefined {
    const numbers = this.#numbers[column] as Record<Mark, Cell[] | undefined>;
    let cells = numbers['.'] ?? numbers[','];
    const row = numbers['.'] && numbers[','] ? firstDifference(numbers['.'], numbers[',']) : -1;
    if (row >= 0) {
      const mark = this.#markFor(String(this.#values[column]?.[row]));
      if (!mark) {
        throw new RunError(
          `${this.#place(column, row)} could be ${numbers['.']?.[row]} or ${numbers[',']?.[row]}. ` +
            'Save the file with decimal points and no thousands separators, or give the column the type text in a schema.',
        );
      }
      cells = numbers[mark];
    }
    // pandas writes whole numbers as 1.0 in a column that has a gap.
    const isWhole =
      !isMeasure(String(this.#table.columns[column])) && cells?.every((cell) => !cell || /^-?\d+(?:\.0)?$/.test(cell));
    if (isWhole) cells = cells?.map((cell) => (cell?.endsWith('.0') ? cell.slice(0, -2) : cell));
    const type = cells && numberType(filled(cells));
    return cells && type && { ...type, cells };
  }

  #asBooleans(values: Values): Reading | undefined {
    const cells = readAll(values, (text) => /^(?:true|false)$/i.exec(text)?.[0].toLowerCase());
    return cells && { type: 'boolean', cells };
  }

  #asDates(column: number): Reading | undefined {
    const values = this.#values[column] as Values;
    const dayFirst = readAll(values, (text) => readDate(text, 'day first'));
    const isIso = dayFirst && firstDifference(dayFirst, values) < 0;
    const monthFirst = isIso ? undefined : readAll(values, (text) => readDate(text, 'month first'));
    const row = dayFirst && monthFirst ? firstDifference(dayFirst, monthFirst) : -1;
    if (row >= 0) {
      this.#note(
        `${this.#place(column, row)} could be ${dayFirst?.[row]} or ${monthFirst?.[row]}, so the column stays text. Write dates as YYYY-MM-DD.`,
      );
      return undefined;
    }
    const cells = dayFirst ?? monthFirst;
    if (!cells?.some((cell) => cell?.includes(':'))) return cells && { type: 'date', cells };
    return { type: 'datetime', cells: cells.map((cell) => (cell?.length === 10 ? `${cell} 00:00:00` : cell)) };
  }

  /** Says why a column that looks like numbers or dates is text. */
  #noteDoubt(column: number): undefined {
    const values = this.#values[column] as Values;
    const sample = filled(values.slice(0, SAMPLE));
    const kinds: [string, (text: string) => unknown][] = [
      ['a plain number', (text) => readNumber(text, '.') || /^\d+$/.test(text)],
      ['a plain number', (text) => readNumber(text, ',') || /^\d+$/.test(text)],
      ['a date', (text) => readDate(text, 'day first') ?? readDate(text, 'month first')],
    ];
    for (const [kind, fits] of kinds) {
      const looksSo = sample.filter((text) => fits(text) || (kind !== 'a date' && WITH_UNIT.test(text))).length;
      if (looksSo * 2 <= sample.length) continue;
      const row = values.findIndex((value) => value !== null && !fits(value));
      if (row >= 0) this.#note(`${this.#place(column, row)} is not ${kind}, so the column stays text.`);
      break;
    }
    return undefined;
  }
}

/** `declared` are the columns that a schema gave this table. One that it calls text is left as it is written. */
export function tableOfText(
  table: TextTable,
  source: string,
  note: Note,
  declared: readonly SeedColumn[] = [],
): Pick<SeedTable, 'columns' | 'rows'> {
  const isText = (column: number): boolean =>
    declared.some(({ name, type }) => type === 'text' && sameName(name, String(table.columns[column])));
  const reader = new Reader(table, source, note, isText);
  const readings = table.columns.map((name, column) => ({ name, ...reader.read(column) }));
  const rows = table.rows.map((_, row) => readings.map(({ cells }) => cells[row] ?? null));
  const columns = readings.map(({ cells: _cells, ...column }) => widened(column));
  return { columns: withCountingId(columns, rows), rows };
}
