// Prepared statements and portals. They live here and not in the store, so no other connection sees them, and a restart
// of the store loses none.
import { type Binding, readList, readValues, SqlError } from '../../../stores/postgres/frames.ts';
import type { Result } from '../../../stores/postgres/result.ts';
import { nextStatement, type Statement } from '../../../stores/postgres/statements.ts';
import { ByteReader } from '../../../wire/byte-reader.ts';
import type { Description } from './statement-runner.ts';
import { checkEncoding } from './wire.ts';

const MAX_PARAMETERS = 65_535;
const MAX_HELD = 10_000;
const MAX_HELD_BYTES = 128 * 1024 * 1024;

export interface Prepared {
  /** Absent for an empty query. */
  statement?: Statement;
  /** One for each parameter, and 0 where the peer left it open. */
  types: number[];
  described?: Description;
}

export interface Portal {
  prepared: Prepared;
  binding: Binding;
  /** Set once it has run. `sent` is how many bytes of its rows the peer has had. */
  result?: Result;
  sent: number;
}

/** Things by name, within a connection's limits. The unnamed one is replaced freely. */
export class Named<T> {
  #items = new Map<string, { item: T; bytes: number }>();
  #bytes = 0;
  #noun: string;
  #codes: { missing: string; taken: string };

  constructor(noun: string, codes: { missing: string; taken: string }) {
    this.#noun = noun;
    this.#codes = codes;
  }

  has(name: string): boolean {
    return this.#items.has(name);
  }

  get(name: string): T {
    const held = this.#items.get(name);
    if (!held) throw new SqlError(this.#codes.missing, `${this.#noun} "${name}" does not exist`);
    return held.item;
  }

  add(name: string, item: T, bytes: number): void {
    if (name === '') this.delete(name);
    if (this.#items.has(name)) throw new SqlError(this.#codes.taken, `${this.#noun} "${name}" already exists`);
    if (this.#items.size >= MAX_HELD || this.#bytes + bytes > MAX_HELD_BYTES)
      throw new SqlError('54000', `this connection holds too many ${this.#noun}s; close some`);
    this.#items.set(name, { item, bytes });
    this.#bytes += bytes;
  }

  /** Counts the item as this size from now on. */
  resize(name: string, bytes: number): void {
    const item = this.get(name);
    this.delete(name);
    this.add(name, item, bytes);
  }

  delete(name: string): boolean {
    this.#bytes -= this.#items.get(name)?.bytes ?? 0;
    return this.#items.delete(name);
  }

  clear(): void {
    this.#items.clear();
    this.#bytes = 0;
  }
}

export function readParse(body: Buffer): [name: string, prepared: Prepared] {
  const reader = new ByteReader(body);
  const [name, sql] = [reader.terminated(), reader.terminated()];
  checkEncoding(body, body.indexOf(0) + 1);
  const given = readList(reader, () => reader.i32());
  const statement = nextStatement(sql);
  if (statement && nextStatement(sql, statement.end))
    throw new SqlError('42601', 'cannot insert multiple commands into a prepared statement');
  const length = Math.max(given.length, statement?.parameterCount ?? 0);
  if (length > MAX_PARAMETERS) throw new SqlError('54000', `a statement can have ${MAX_PARAMETERS} parameters at most`);
  return [name, { statement, types: Array.from({ length }, (_, at) => given[at] ?? 0) }];
}

export function readBind(body: Buffer, statements: Named<Prepared>): [name: string, portal: Portal] {
  const reader = new ByteReader(body);
  const [name, source] = [reader.terminated(), reader.terminated()];
  const formats = readList(reader, () => reader.u16());
  const values = readValues(reader);
  const resultFormats = readList(reader, () => reader.u16());
  const prepared = statements.get(source);
  const types = prepared.described?.parameterTypes ?? prepared.types;
  if (values.length !== types.length) {
    const counts = `${values.length} parameters, but prepared statement "${source}" requires ${types.length}`;
    throw new SqlError('08P01', `bind message supplies ${counts}`);
  }
  if (formats.length > 1 && formats.length !== values.length)
    throw new SqlError('08P01', `bind message has ${formats.length} parameter formats but ${values.length} parameters`);
  if ([...formats, ...resultFormats].some((format) => format > 1))
    throw new SqlError('22023', 'unsupported format code');
  return [name, { prepared, binding: { types, formats, values, resultFormats }, sent: 0 }];
}
