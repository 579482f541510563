import Papa from 'papaparse';
import { RunError } from '../../base/errors.ts';
import { checkTableSize, type TableLimits } from './table-size.ts';

/** In a tie the earlier wins, since commas also occur in numbers and prose. */
const SEPARATORS = ['\t', ';', '|', ','];
const SAMPLE_ROWS = 200;
const SAMPLE_LENGTH = 256_000;
const MAX_TITLE_ROWS = 20;

export interface TextTable {
  columns: string[];
  rows: string[][];
  /** The line of the file on which each row starts. */
  lines?: number[];
  separator?: string;
}

interface Row {
  cells: string[];
  line: number;
  /** How many cells there are up to the last that holds something. */
  extent: number;
  hasBadQuote: boolean;
}

function isFilled(cell: string | undefined): boolean {
  return Boolean(cell?.trim());
}

function split(text: string, delimiter: string, firstLine: number, maxRows: number): Row[] {
  const rows: Row[] = [];
  let line = firstLine;
  Papa.parse<string[]>(text, {
    delimiter,
    newline: '\n',
    step({ data: cells, errors }, parser) {
      const extent = cells.findLastIndex(isFilled) + 1;
      const hasBadQuote = errors.length > 0;
      // A run of blank rows is kept as one.
      if (extent > 0 || hasBadQuote || rows.at(-1)?.extent) rows.push({ cells, line, extent, hasBadQuote });
      line++;
      for (const cell of cells) if (cell.includes('\n')) line += cell.split('\n').length - 1;
      if (rows.length >= maxRows) parser.abort();
    },
  });
  return rows;
}

/** The separator that gives the most rows one same width, or undefined for a table of one column. */
function separatorOf(text: string, name: string): string | undefined {
  const scores = SEPARATORS.map((separator) => {
    const rows = split(text.slice(0, SAMPLE_LENGTH), separator, 1, SAMPLE_ROWS).filter(({ extent }) => extent > 0);
    const counts = new Map<number, number>();
    for (const { cells, hasBadQuote } of rows) {
      if (cells.length > 1 && !hasBadQuote) counts.set(cells.length, (counts.get(cells.length) ?? 0) + 1);
    }
    const [width, agreeing] = [...counts].sort((a, b) => b[1] - a[1] || b[0] - a[0])[0] ?? [0, 0];
    // Under a first row of one cell, a few rows with a comma are values and not a table with a title.
    const body = rows.slice(
      Math.max(
        0,
        rows.findIndex(({ cells }) => cells.length > 1),
      ),
    );
    const splitRows = body.filter(({ cells }) => cells.length > 1).length;
    const isTable = body.length === rows.length || (splitRows > 1 && splitRows * 3 > body.length * 2);
    return { separator, width, agreeing: isTable ? agreeing : 0, splitRows };
  }).filter(({ agreeing }) => agreeing > 0);
  const named = scores.find(({ separator }) => separator === '\t' && /\.tsv$/i.test(name));
  scores.sort((a, b) => b.splitRows - a.splitRows || b.agreeing - a.agreeing || b.width - a.width);
  return (named ?? scores[0])?.separator;
}

/** Where the header is: below any rows of one cell, and below short rows that a blank row sets apart from it. */
function headerIndex(rows: readonly Row[]): number {
  const top = rows.slice(0, MAX_TITLE_ROWS);
  const first = top.findIndex(({ extent }) => extent > 1);
  if (first < 0) return rows.findIndex(({ extent }) => extent > 0);
  // In two columns, a padded title looks just like a header with one name missing. Taking it as that loses no row.
  const above = top[first - 1];
  if (above?.extent === 1 && above.cells.length === 2 && top[first]?.cells.length === 2) return first - 1;
  const gap = top.findIndex(({ extent }, index) => index > first && extent === 0);
  const below = gap < 0 ? undefined : top[gap + 1];
  const isHeader =
    below?.cells.slice(0, below.extent).every((cell) => /\p{L}/u.test(cell)) &&
    top.slice(0, gap).every(({ extent }) => extent < below.extent);
  return isHeader ? gap + 1 : first;
}

/** Where a header is typed as `a, b`, the spaces are layout, and they would hide a cell's opening quote. */
function withoutPadding(text: string, separator: string): string {
  const top = split(text.slice(0, SAMPLE_LENGTH), separator, 1, MAX_TITLE_ROWS);
  const names = top[headerIndex(top)]?.cells.slice(1).filter(isFilled) ?? [];
  if (!names[0]?.startsWith(' ')) return text;
  const escaped = `\\u${separator.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return text.replace(new RegExp(`(^|${escaped}) *((?:"[^"]*")*)`, 'gm'), '$1$2');
}

function columnNames(cells: readonly string[]): string[] {
  const names = new Set<string>();
  for (const [index, cell] of cells.entries()) {
    let name = cell.trim() || `column_${index + 1}`;
    while (names.has(name)) name += `_${index + 1}`;
    names.add(name);
  }
  return [...names];
}

/** CSV or TSV. Cells stay text. Only blank rows and a title above the header are left out. */
export function parseDelimited(saved: string, name: string, limits: TableLimits): TextTable {
  // Ctrl+Z ends some DOS files.
  const whole = (saved.endsWith('\x1a') ? saved.slice(0, -1) : saved).replace(/\r+\n|\r/g, '\n');
  const declared = /^"?sep=([^\n"])"?[,;\t]*\n/i.exec(whole);
  const text = whole.slice(declared?.[0].length ?? 0);
  // No text file holds a NUL, so with that each row is one cell.
  const separator = declared?.[1] ?? separatorOf(text, name) ?? '\0';
  const rows = split(withoutPadding(text, separator), separator, declared ? 2 : 1, limits.rows + 1);
  if (rows.length > limits.rows) throw new RunError(`${name} has over ${limits.rows} rows. Split it up.`);
  const broken = rows.find(({ hasBadQuote }) => hasBadQuote);
  if (broken) {
    throw new RunError(`${name}:${broken.line}: a quoted cell is not closed properly. Write a quote inside one as "".`);
  }
  const start = headerIndex(rows);
  const header = rows[start];
  if (!header) throw new RunError(`${name} is empty. A table needs a header row.`);
  const body = rows.slice(start + 1).filter(({ extent }) => extent > 0);
  const long = body.find(({ extent }) => extent > header.cells.length);
  if (long) {
    throw new RunError(
      `${name}:${long.line}: this row has ${long.extent} cells, and the header on line ${header.line} has ` +
        `${header.cells.length}. Put quotes around a cell that holds the separator.`,
    );
  }
  checkTableSize(body.length, header.cells.length, name, limits);
  const kept = [...header.cells.keys()].filter(
    (index) => isFilled(header.cells[index]) || body.some(({ cells }) => isFilled(cells[index])),
  );
  return {
    columns: columnNames(kept.map((index) => header.cells[index] ?? '')),
    rows: body.map(({ cells }) => kept.map((index) => cells[index] ?? '')),
    lines: body.map(({ line }) => line),
    separator,
  };
}
