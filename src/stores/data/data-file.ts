// One data file's bytes, as a script, a table of text or a JSON value.
import { readFile, stat } from 'node:fs/promises';
import { gunzipSync } from 'node:zlib';
import { messageOf, RunError } from '../../base/errors.ts';
import { fileProblem } from '../../base/files.ts';
import { parseYaml, SyntaxFault } from '../../base/syntax.ts';
import { formatSize } from '../../base/text.ts';
import { parseDelimited, type TextTable } from '../files/delimited.ts';
import { parseJsonData } from '../files/json-table.ts';
import { decodeSaved } from '../files/saved-text.ts';
import { isJson, withoutFence } from '../files/table.ts';
import { STORE_LIMITS } from '../files/table-size.ts';
import { decodeSql } from './sql-bytes.ts';

const MAX_FILE_BYTES = 256_000_000;
const BINARY_FORMATS: [signature: string, advice: string][] = [
  ['PGDMP', 'a pg_dump archive. Dump it as plain SQL, with pg_dump -Fp'],
  ['SQLite format 3\0', 'a SQLite database. Export its tables as CSV'],
  ['REDIS00', 'a Redis snapshot. Write the keys as JSON, or as commands'],
];
const SQL_OPENING = /^\s*(?:-- |\/\*|(?:create|insert|drop)\s+(?:table|into|database)\b)/i;

export type DataFile = { script: string; isSql: boolean } | { table: TextTable } | { value: unknown };

async function bytesOf(path: string, name: string): Promise<Buffer> {
  try {
    const found = await stat(path);
    if (!found.isFile()) throw new Error('it is not a regular file');
    if (found.size > MAX_FILE_BYTES) throw new Error(`it is over ${formatSize(MAX_FILE_BYTES)}`);
    const bytes = await readFile(path);
    return bytes[0] === 0x1f && bytes[1] === 0x8b ? gunzipSync(bytes, { maxOutputLength: MAX_FILE_BYTES }) : bytes;
  } catch (error) {
    throw new RunError(`Cannot read ${name}: ${fileProblem(error)}.`);
  }
}

function textOf(bytes: Buffer, name: string): string {
  const start = bytes.toString('latin1', 0, 4096);
  const [, advice] = BINARY_FORMATS.find(([signature]) => start.startsWith(signature)) ?? [];
  if (advice) throw new RunError(`${name} is ${advice}.`);
  const mayHoldBytes = /^-- (?:MySQL|MariaDB) dump/m.test(start) && !/SET NAMES latin1/.test(start);
  return mayHoldBytes && /` (?:\w*blob|\w*binary|bit)\b/.test(bytes.toString('latin1'))
    ? decodeSql(bytes).replace(/^\ufeff/, '')
    : withoutFence(decodeSaved(bytes, name));
}

async function yamlValue(text: string, name: string): Promise<unknown> {
  try {
    return (await parseYaml(text)).value;
  } catch (error) {
    if (error instanceof RangeError) throw new RunError(`${name} nests too deeply.`);
    if (!(error instanceof SyntaxFault)) throw new RunError(`${name}: ${messageOf(error)}.`);
    throw new RunError(`${name}:${text.slice(0, error.offset).split('\n').length}: ${error.message}.`);
  }
}

/** `textIsScript` says what a file with no telling ending or opening is. */
export async function readDataFile(path: string, name: string, textIsScript: boolean): Promise<DataFile> {
  return dataInText(textOf(await bytesOf(path, name), name), name, textIsScript);
}

export async function dataInText(text: string, name: string, textIsScript: boolean): Promise<DataFile> {
  if (!text.trim()) throw new RunError(`${name} is empty.`);
  const plainName = name.replace(/\.gz$/i, '');
  if (/\.ya?ml$/i.test(plainName)) return { value: await yamlValue(text, name) };
  if (isJson(text, plainName)) return { value: parseJsonData(text, plainName) };
  if (!/\.[ct]sv$/i.test(plainName)) {
    const isSql = /\.sql$/i.test(plainName) || SQL_OPENING.test(text);
    if (isSql || textIsScript) return { script: text, isSql };
  }
  return { table: parseDelimited(text, plainName, STORE_LIMITS) };
}
