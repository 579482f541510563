// Between results and the actions that stand for them.
import { cellText, journalRows } from '../../../kit/sql.ts';
import { COPY_DONE, type Column, formatAt, frame, writeValues } from '../../../stores/postgres/frames.ts';
import { cellsOf, type Result } from '../../../stores/postgres/result.ts';
import { decode, encode, nameOf, oidOf, TEXT } from './types.ts';
import type { QueryAnswer } from './vocabulary.ts';
import { copyResponse } from './wire.ts';

const JOURNAL_ROWS = 20;
const JOURNAL_CELL_BYTES = 1024;
const COPY_ESCAPES: Record<string, string> = { '\\': '\\\\', '\t': '\\t', '\n': '\\n', '\r': '\\r' };

export interface Table {
  columns: readonly { name: string; type: string }[];
  rows: readonly (readonly unknown[])[];
}

/** An answer that does not have the columns that the peer was told of. */
export class Misfit extends Error {}

export function namedColumns(columns: readonly Column[]): { name: string; type: string }[] {
  return columns.map(({ name, oid }) => ({ name, type: nameOf(oid) }));
}

/** A column whose values are not all of its type goes as text, since a driver would fail on them. */
export function columnsOf({ columns, rows }: Table): Column[] {
  return columns.map(({ name, type }, at) => {
    const oid = oidOf(type);
    const fits = (text: string | null): boolean => text === null || encode(oid, text, 0) !== undefined;
    return { name, oid: oid === TEXT || rows.every((row) => fits(cellText(row[at]))) ? oid : TEXT };
  });
}

export function dataRows(table: Table, columns: readonly Column[], formats: readonly number[]): Buffer {
  if (columns.length !== table.columns.length)
    throw new Misfit(`it has ${table.columns.length} columns, and the driver was told of ${columns.length}`);
  const value = (row: readonly unknown[], { name, oid }: Column, at: number): Buffer | null => {
    const text = cellText(row[at]);
    const bytes = text === null ? null : encode(oid, text, formatAt(formats, at));
    if (bytes === undefined) throw new Misfit(`a value of ${JSON.stringify(name)} cannot be sent as ${nameOf(oid)}`);
    return bytes;
  };
  const values = (row: readonly unknown[]): (Buffer | null)[] => columns.map((column, at) => value(row, column, at));
  return Buffer.concat(table.rows.map((row) => frame('D', (body) => writeValues(body, values(row)))));
}

/** The messages of a COPY TO STDOUT in text format. */
export function copyRows({ columns, rows }: Table): Buffer {
  const cell = (value: unknown): string =>
    cellText(value)?.replace(/[\\\t\n\r]/g, (character) => String(COPY_ESCAPES[character])) ?? '\\N';
  const lines = rows.map((row) => frame('d', (body) => body.bytes(`${row.map(cell).join('\t')}\n`)));
  return Buffer.concat([copyResponse('H', columns.length, 0), ...lines, COPY_DONE]);
}

/** What the journal keeps of a store's result. */
export function actionFor(result: Result, formats: readonly number[]): QueryAnswer {
  const { error, columns, tag = 'OK' } = result;
  if (error) {
    const message = String(journalRows([[error.message]])[0]?.[0]);
    return { type: 'postgresql_error_response', code: error.code, message, severity: 'ERROR' };
  }
  if (!columns) return { type: 'postgresql_ok_response', tag };
  const texts = cellsOf(result, JOURNAL_ROWS).map((row) =>
    row.map(
      (cell, at) =>
        cell && decode(Number(columns[at]?.oid), cell.subarray(0, JOURNAL_CELL_BYTES), formatAt(formats, at)),
    ),
  );
  return { type: 'postgresql_query_response', columns: namedColumns(columns), rows: journalRows(texts) };
}
