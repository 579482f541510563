// The simple and extended query protocols, from the first ReadyForQuery on.
import { frame, frameEnd, SqlError, writeList } from '../../../stores/postgres/frames.ts';
import type { Result } from '../../../stores/postgres/result.ts';
import { nextStatement, type Statement } from '../../../stores/postgres/statements.ts';
import { ByteReader } from '../../../wire/byte-reader.ts';
import { PeerFault } from '../../../wire/fault.ts';
import type { Canceller } from './cancel.ts';
import { Named, type Portal, type Prepared, readBind, readParse } from './prepared.ts';
import type { Description, Execution, StatementRunner } from './statement-runner.ts';
import { checkEncoding, commandComplete, type Message, rowDescription, type Wire } from './wire.ts';

const PARSE_COMPLETE = frame('1');
const BIND_COMPLETE = frame('2');
const CLOSE_COMPLETE = frame('3');
const NO_DATA = frame('n');
const EMPTY_QUERY = frame('I');
const SUSPENDED = frame('s');

/** PostgreSQL counts an error's position from the start of the whole query, in characters. */
function placed(error: unknown, before: string): unknown {
  if (error instanceof SqlError && error.fields.P) {
    const pairs = before.length - before.replace(/[\ud800-\udbff]/g, '').length;
    error.fields.P = String(Number(error.fields.P) + before.length - pairs);
  }
  return error;
}

export class Conversation {
  #wire: Wire;
  #runner: StatementRunner;
  #canceller: Canceller;
  #statements = new Named<Prepared>('prepared statement', { missing: '26000', taken: '42P05' });
  #portals = new Named<Portal>('portal', { missing: '34000', taken: '42P03' });
  /** After an error, the extended protocol ignores everything up to Sync. */
  #skipping = false;

  constructor(wire: Wire, runner: StatementRunner, canceller: Canceller) {
    this.#wire = wire;
    this.#runner = runner;
    this.#canceller = canceller;
  }

  async run(): Promise<void> {
    const wire = this.#wire;
    await this.#ready();
    for (let idle = true, message = await wire.read(); message && message.type !== 'X'; message = await wire.read()) {
      const { type } = message;
      if (idle) this.#canceller.renew();
      if (type === 'S') this.#skipping = false;
      idle = !this.#skipping && 'QSF'.includes(type);
      if (!this.#skipping) await this.#reporting(() => this.#handle(message as Message), !idle);
      if (idle) await this.#ready();
      else await wire.flushIfFull();
    }
  }

  async #reporting(work: () => Promise<void> | void, thenSkip: boolean): Promise<void> {
    try {
      await work();
    } catch (error) {
      if (!(error instanceof SqlError) || error.fatal) throw error;
      await this.#runner.session.fail();
      this.#wire.write(error.toFrame());
      this.#skipping = thenSkip;
      if (thenSkip) await this.#wire.flush();
    }
  }

  #handle({ type, body }: Message): Promise<void> | void {
    const wire = this.#wire;
    const reader = new ByteReader(body);
    switch (type) {
      case 'Q':
        return this.#simple(body);
      case 'P': {
        const [name, prepared] = readParse(body);
        this.#statements.add(name, prepared, body.length + prepared.types.length * 8);
        return wire.write(PARSE_COMPLETE);
      }
      case 'B':
        this.#portals.add(...readBind(body, this.#statements), body.length);
        return wire.write(BIND_COMPLETE);
      case 'D':
        return reader.bytes(1).toString() === 'S'
          ? this.#describeStatement(this.#statements.get(reader.terminated()))
          : this.#describePortal(reader.terminated());
      case 'E':
        return this.#execute(reader, false);
      case 'C':
        (reader.bytes(1).toString() === 'S' ? this.#statements : this.#portals).delete(reader.terminated());
        return wire.write(CLOSE_COMPLETE);
      case 'H':
        return wire.flush();
      case 'S':
        return this.#commit();
      case 'F':
        throw new SqlError('0A000', 'fast-path function calls are not supported; call the function in a query');
      default:
        // What is left of a COPY that failed is dropped.
        if (!'dcf'.includes(type)) throw new PeerFault(`invalid frontend message type ${type.charCodeAt(0)}`);
    }
  }

  async #ready(): Promise<void> {
    const { status } = this.#runner.session;
    if (status === 'I') this.#portals.clear();
    this.#wire.write(frame('Z', (body) => body.bytes(status)));
    await this.#wire.flush();
  }

  async #commit(): Promise<void> {
    this.#settle(await this.#runner.session.sync(this.#runner.limits));
  }

  #settle(result: Result): Result {
    for (const aside of result.asides ?? []) this.#wire.write(aside);
    if (result.error) throw result.error;
    return result;
  }

  async #run(execution: Execution): Promise<Result> {
    const deallocate = (name?: string): boolean => {
      if (name === undefined) this.#statements.clear();
      return name === undefined || this.#statements.delete(name);
    };
    return this.#settle(await this.#runner.execute(execution, deallocate));
  }

  async #simple(body: Buffer): Promise<void> {
    const wire = this.#wire;
    const sql = new ByteReader(body).terminated();
    checkEncoding(body, 0);
    let next = nextStatement(sql);
    if (!next) wire.write(EMPTY_QUERY);
    while (next && !wire.stream.closed) {
      const statement: Statement = next;
      next = nextStatement(sql, statement.end);
      const result = await this.#run({ statement, more: next !== undefined }).catch((error: unknown) => {
        throw placed(error, sql.slice(0, statement.start));
      });
      // Success is told only once the implicit transaction has committed.
      if (!next) await this.#commit();
      const { columns, rows, copied, tag = '' } = result;
      wire.write(columns && rowDescription(columns, []), rows, copied, commandComplete(tag));
      await wire.flushIfFull();
    }
  }

  async #description(prepared: Prepared): Promise<Description> {
    const { statement, types } = prepared;
    prepared.described ??= statement ? await this.#runner.describe(statement, types) : { parameterTypes: types };
    return prepared.described;
  }

  async #describeStatement(prepared: Prepared): Promise<void> {
    const { parameterTypes, columns } = await this.#description(prepared);
    const parameters = frame('t', (body) => writeList(body, parameterTypes, (oid) => body.i32(oid)));
    this.#wire.write(parameters, columns ? rowDescription(columns, []) : NO_DATA);
  }

  /** Drivers send Execute right after, and then one answer gives both the columns and the rows. */
  async #describePortal(name: string): Promise<void> {
    const cursor = this.#portals.has(name) ? undefined : await this.#runner.cursorColumns(name);
    if (cursor) return this.#wire.write(rowDescription(cursor, []));
    const portal = this.#portals.get(name);
    const next = await this.#wire.peek();
    if (next?.type === 'E' && new ByteReader(next.body).terminated() === name) {
      await this.#wire.read();
      return this.#execute(new ByteReader(next.body), true);
    }
    const { prepared, binding, result } = portal;
    const { columns } = result ?? (await this.#description(prepared));
    this.#wire.write(columns ? rowDescription(columns, binding.resultFormats) : NO_DATA);
  }

  async #execute(reader: ByteReader, describing: boolean): Promise<void> {
    const wire = this.#wire;
    const [name, maxRows] = [reader.terminated(), reader.i32()];
    const portal = this.#portals.get(name);
    const { prepared, binding } = portal;
    const { statement, described } = prepared;
    if (!statement) return wire.write(describing ? NO_DATA : undefined, EMPTY_QUERY);
    // The description has to come before a COPY's own messages.
    const isCopy = statement.verb === 'copy';
    if (describing && isCopy) wire.write(NO_DATA);
    const resumed = portal.result !== undefined;
    if (resumed) this.#runner.admit(statement);
    if (!portal.result) {
      const more = statement.stdinAt !== undefined || (await wire.peek())?.type !== 'S';
      portal.result = await this.#run({ statement, binding, described, more });
    }
    const { columns, rows = Buffer.alloc(0), copied, tag = '' } = portal.result;
    if (resumed && !columns) throw new SqlError('55000', `portal "${name}" cannot be run`);
    if (describing && !isCopy) wire.write(columns ? rowDescription(columns, binding.resultFormats) : NO_DATA);
    let end = maxRows > 0 || resumed ? portal.sent : rows.length;
    let count = 0;
    for (; end < rows.length && (maxRows <= 0 || count < maxRows); count++) end = frameEnd(rows, end);
    wire.write(rows.subarray(portal.sent, end), copied);
    portal.sent = end;
    if (end < rows.length) {
      if (!resumed) this.#portals.resize(name, rows.length);
      return wire.write(SUSPENDED);
    }
    portal.result = { columns, tag };
    portal.sent = 0;
    wire.write(commandComplete(resumed ? tag.replace(/^SELECT \d+$/, `SELECT ${count}`) : tag));
  }
}
