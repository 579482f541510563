// A connection's prepared statements, and their parameters' binary forms.
import { isUtf8 } from 'node:buffer';
import { type Failure, MAX_PACKET_BYTES, type Parameter, TYPE } from '../../../stores/mysql/contract.ts';
import { ByteReader } from '../../../wire/byte-reader.ts';
import { OverLimit, PeerFault } from '../../../wire/fault.ts';
import { failure, takeString } from './packets.ts';
import { INTEGER_WIDTHS } from './rows.ts';

/** mysql2 keeps up to 16,000 on a connection before it closes any. */
const MAX_STATEMENTS = 16_382;
const MAX_SQL_LENGTH = 16 * 1024 * 1024;
const MAX_PARAMETERS = 0xffff;
const UNSIGNED = 0x8000;
const OLD_DECIMAL = 0;
const FIRST_BLOB = 249;
/** MariaDB's connectors name the statement that they have just prepared so. */
const LAST_ID = 0xffffffff;

interface Statement {
  id: number;
  sql: string;
  /** Where each `?` is. */
  offsets: number[];
  /** A client sends them once, and again when they change. */
  types?: number[];
  /** Parameters that were sent ahead, in parts. */
  sent: Map<number, Buffer[]>;
}

function two(number: number): string {
  return String(number).padStart(2, '0');
}

function clock(hours: number, fields: ByteReader): string {
  const time = `${two(hours)}:${two(fields.u8())}:${two(fields.u8())}`;
  const fraction = fields.little(4);
  return fraction ? `${time}.${String(fraction).padStart(6, '0')}` : time;
}

/** A date or a time leaves out its trailing fields when they are zero. */
function takePadded(reader: ByteReader): ByteReader {
  return new ByteReader(Buffer.concat([reader.bytes(reader.u8())], 12));
}

function stringParameter(type: number, bytes: Buffer): Parameter {
  if ((type >= FIRST_BLOB && type <= TYPE.BLOB) || !isUtf8(bytes))
    return { type: 'blob', value: Uint8Array.from(bytes) };
  const value = bytes.toString();
  const isDecimal = (type === TYPE.NEWDECIMAL || type === OLD_DECIMAL) && /^[-+]?\d{0,65}\.?\d{1,65}$/.test(value);
  return { type: isDecimal ? 'decimal' : 'text', value };
}

function takeParameter(reader: ByteReader, flaggedType: number): Parameter {
  const type = flaggedType & 0xff;
  const width = INTEGER_WIDTHS[type];
  if (type === TYPE.NULL) return null;
  if (width) {
    const bits = Buffer.concat([reader.bytes(width)], 8).readBigUInt64LE();
    return { type: 'integer', value: String(flaggedType & UNSIGNED ? bits : BigInt.asIntN(width * 8, bits)) };
  }
  if (type === TYPE.FLOAT || type === TYPE.DOUBLE) {
    const value = type === TYPE.FLOAT ? reader.bytes(4).readFloatLE() : reader.bytes(8).readDoubleLE();
    return Number.isFinite(value) ? { type: 'double', value: String(value) } : null;
  }
  if (type === TYPE.TIME) {
    const fields = takePadded(reader);
    return { type: 'time', value: `${fields.u8() ? '-' : ''}${clock(fields.little(4) * 24 + fields.u8(), fields)}` };
  }
  if (type === TYPE.DATE || type === TYPE.DATETIME || type === TYPE.TIMESTAMP) {
    const fields = takePadded(reader);
    const day = `${String(fields.little(2)).padStart(4, '0')}-${two(fields.u8())}-${two(fields.u8())}`;
    return type === TYPE.DATE
      ? { type: 'date', value: day }
      : { type: 'datetime', value: `${day} ${clock(fields.u8(), fields)}` };
  }
  return stringParameter(type, takeString(reader));
}

export class PreparedStatements {
  #byId = new Map<number, Statement>();
  #lastId = 0;
  #sqlLength = 0;
  #sentBytes = 0;

  add(sql: string, offsets: number[]): Statement | Failure {
    if (offsets.length > MAX_PARAMETERS)
      return failure(1390, 'HY000', 'Prepared statement contains too many placeholders');
    if (this.#byId.size >= MAX_STATEMENTS || this.#sqlLength + sql.length > MAX_SQL_LENGTH) {
      return failure(1461, '42000', "Can't create more than max_prepared_stmt_count statements");
    }
    const statement = { id: ++this.#lastId, sql, offsets, sent: new Map() };
    this.#sqlLength += sql.length;
    this.#byId.set(statement.id, statement);
    return statement;
  }

  /** The statement whose id comes next in `reader`. */
  named(reader: ByteReader): Statement | undefined {
    const id = reader.little(4);
    return this.#byId.get(id === LAST_ID ? this.#lastId : id);
  }

  remove(statement: Statement): void {
    this.reset(statement);
    this.#sqlLength -= statement.sql.length;
    this.#byId.delete(statement.id);
  }

  reset(statement: Statement): void {
    for (const parts of statement.sent.values()) for (const part of parts) this.#sentBytes -= part.length + 64;
    statement.sent.clear();
  }

  /** COM_STMT_SEND_LONG_DATA. Each part is charged for its bookkeeping too. */
  sendAhead(statement: Statement, reader: ByteReader): void {
    const index = reader.little(2);
    const part = reader.bytes();
    this.#sentBytes += part.length + 64;
    if (this.#sentBytes > MAX_PACKET_BYTES) throw new OverLimit(`parameters are over ${MAX_PACKET_BYTES} bytes`);
    if (!statement.sent.get(index)?.push(part)) statement.sent.set(index, [part]);
  }

  /** The rest of COM_STMT_EXECUTE. A request for a cursor is passed over, and clients then take the rows at once. */
  parameters(statement: Statement, reader: ByteReader): Parameter[] {
    const { offsets, sent } = statement;
    if (offsets.length === 0) return [];
    reader.bytes(5);
    const nulls = reader.bytes((offsets.length + 7) >> 3);
    if (reader.u8()) statement.types = offsets.map(() => reader.little(2));
    if (!statement.types) throw new PeerFault('a statement is run before its parameters have types');
    const parameters = statement.types.map((type, at) => {
      const parts = sent.get(at);
      if (parts) return stringParameter(type & 0xff, Buffer.concat(parts));
      return Number(nulls[at >> 3]) & (1 << (at & 7)) ? null : takeParameter(reader, type);
    });
    this.reset(statement);
    return parameters;
  }
}
