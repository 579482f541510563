// The command phase: what a peer may send once it has logged in.
import { decodeSql } from '../../../stores/data/sql-bytes.ts';
import { type Column, type MysqlSession, type Result, TYPE } from '../../../stores/mysql/contract.ts';
import { placeholderOffsets, splitStatements } from '../../../stores/mysql/statements.ts';
import { ByteReader } from '../../../wire/byte-reader.ts';
import { ByteWriter } from '../../../wire/byte-writer.ts';
import { answer, type Query } from './answers.ts';
import type { Claim, Login } from './login.ts';
import { CAN, DONE, errorPacket, failure, okPacket, type Packets, STATUS, statusOf } from './packets.ts';
import { PreparedStatements } from './prepared.ts';
import { columnPacket, resultSet } from './rows.ts';
import type { MysqlPeer } from './vocabulary.ts';

const COM = {
  QUIT: 1,
  INIT_DB: 2,
  QUERY: 3,
  FIELD_LIST: 4,
  STATISTICS: 9,
  PING: 14,
  CHANGE_USER: 17,
  STMT_PREPARE: 22,
  STMT_EXECUTE: 23,
  STMT_SEND_LONG_DATA: 24,
  STMT_CLOSE: 25,
  STMT_RESET: 26,
  SET_OPTION: 27,
  RESET_CONNECTION: 31,
} as const;
const PLACEHOLDER: Column = { name: '?', type: TYPE.VAR_STRING, length: 0, decimals: 0, flags: 0, binary: true };
const NO_STATEMENT = failure(1243, 'HY000', 'Unknown prepared statement handler');
const ONE_STATEMENT = failure(
  1064,
  '42000',
  'You have an error in your SQL syntax; only one statement may be sent here',
);

/** One logged-in connection. */
export class Commands {
  #peer: MysqlPeer;
  #packets: Packets;
  #login: Login;
  #user = '';
  #session: MysqlSession;
  #statements = new PreparedStatements();
  #isOpen = true;

  constructor(peer: MysqlPeer, packets: Packets, login: Login, user: string) {
    this.#peer = peer;
    this.#packets = packets;
    this.#login = login;
    this.#session = this.#newSession(user);
  }

  async run(database: string | undefined): Promise<void> {
    const close = (): void => this.#session.close();
    this.#peer.signal.addEventListener('abort', close);
    try {
      await this.#enter(database);
      while (this.#isOpen) {
        const packet = await this.#packets.read();
        if (!packet) return;
        await this.#command(new ByteReader(packet));
      }
    } finally {
      this.#peer.signal.removeEventListener('abort', close);
      close();
    }
  }

  #newSession(user: string): MysqlSession {
    const { id, remote, store, params } = this.#peer;
    this.#user = user;
    return store.session({
      connectionId: id,
      user,
      host: remote.host,
      foundRows: Boolean(this.#packets.flags & CAN.FOUND_ROWS),
      storeIsOn: () => this.#peer.storeIsOn,
      queryMs: params.query_timeout_secs * 1000,
      lockMs: params.lock_timeout_secs * 1000,
    });
  }

  async #enter(database: string | undefined): Promise<void> {
    const result = await this.#session.logIn(database);
    this.#isOpen = result.kind !== 'error';
    await this.#reply(result);
  }

  #startAfresh({ user, database }: Pick<Claim, 'user' | 'database'>): Promise<void> {
    this.#session.close();
    this.#session = this.#newSession(user);
    this.#statements = new PreparedStatements();
    return this.#enter(database);
  }

  async #command(reader: ByteReader): Promise<void> {
    const packets = this.#packets;
    const command = reader.u8();
    switch (command) {
      case COM.QUERY:
        return this.#query(decodeSql(reader.bytes(), this.#session.backslashEscapes));
      case COM.STMT_PREPARE:
        return this.#prepare(decodeSql(reader.bytes(), this.#session.backslashEscapes));
      case COM.STMT_EXECUTE:
      case COM.STMT_SEND_LONG_DATA:
      case COM.STMT_CLOSE:
      case COM.STMT_RESET:
        return this.#onStatement(command, reader);
      case COM.PING:
        return this.#reply(DONE);
      case COM.INIT_DB:
        return this.#reply(await this.#session.use(reader.bytes().toString()));
      case COM.FIELD_LIST:
        return this.#listFields(reader.terminated());
      case COM.STATISTICS:
        return packets.write(Buffer.from(`Uptime: ${Math.floor(process.uptime())}`));
      case COM.SET_OPTION:
        packets.flags = reader.little(2) ? packets.flags & ~CAN.MULTI_STATEMENTS : packets.flags | CAN.MULTI_STATEMENTS;
        return packets.write(packets.end(statusOf(this.#session)));
      case COM.RESET_CONNECTION:
        return this.#startAfresh({ user: this.#user, database: this.#session.database });
      case COM.CHANGE_USER: {
        const claim = this.#login.changeUser(reader.bytes());
        this.#isOpen = await this.#login.check(claim);
        return this.#isOpen ? this.#startAfresh(claim) : undefined;
      }
      case COM.QUIT:
        this.#isOpen = false;
        return;
      default:
        return this.#reply(failure(1047, '08S01', 'Unknown command'));
    }
  }

  async #query(text: string): Promise<void> {
    const statements = splitStatements(text, this.#session.backslashEscapes);
    if (statements.length === 0) return this.#reply(text.trim() ? DONE : failure(1065, '42000', 'Query was empty'));
    if (statements.length > 1 && !(this.#packets.flags & CAN.MULTI_STATEMENTS)) return this.#reply(ONE_STATEMENT);
    for (const [at, sql] of statements.entries()) {
      if (!(await this.#run({ sql }, at < statements.length - 1))) return;
    }
  }

  /** Whether the next statement may follow. */
  async #run(query: Query, hasMore: boolean): Promise<boolean> {
    const result = await answer(this.#peer, this.#session, this.#user, query);
    if (result === 'close' || this.#peer.signal.aborted) {
      this.#isOpen = false;
      return false;
    }
    await this.#reply(result, hasMore, query.params !== undefined);
    return result.kind !== 'error';
  }

  async #reply(result: Result, hasMore = false, binary = false): Promise<void> {
    const status = statusOf(this.#session) | (hasMore ? STATUS.MORE_RESULTS : 0);
    if (result.kind === 'rows') await this.#packets.send(resultSet(this.#packets, result, status, binary));
    else this.#packets.write(result.kind === 'done' ? okPacket(result, status) : errorPacket(result));
  }

  /** What the store cannot describe has no columns yet. A handler may still answer it, so its error waits until it is run. */
  async #columnsOf(sql: string): Promise<Column[]> {
    const session = this.#session;
    const columns = this.#peer.storeIsOn || session.isHousekeeping(sql) ? await session.describe(sql) : [];
    return Array.isArray(columns) ? columns : [];
  }

  async #prepare(text: string): Promise<void> {
    const { backslashEscapes } = this.#session;
    const [sql, second] = splitStatements(text, backslashEscapes);
    if (sql === undefined || second !== undefined) return this.#reply(ONE_STATEMENT);
    const statement = this.#statements.add(sql, placeholderOffsets(sql, backslashEscapes));
    if ('kind' in statement) return this.#reply(statement);
    const columns = await this.#columnsOf(sql);
    const { id, offsets } = statement;
    const head = new ByteWriter().u8(0).little(id, 4).little(columns.length, 2).little(offsets.length, 2).u8(0).u16(0);
    const end = this.#packets.endOfColumns(statusOf(this.#session));
    const lists = [offsets.map(() => PLACEHOLDER), columns].filter((list) => list.length > 0);
    await this.#packets.send([head.done(), ...lists.flatMap((list) => [...list.map(columnPacket), ...end])]);
  }

  async #onStatement(command: number, reader: ByteReader): Promise<void> {
    const statements = this.#statements;
    const statement = statements.named(reader);
    if (command === COM.STMT_CLOSE) return statement && statements.remove(statement);
    if (command === COM.STMT_SEND_LONG_DATA) return statement && statements.sendAhead(statement, reader);
    if (!statement) return this.#reply(NO_STATEMENT);
    if (command === COM.STMT_EXECUTE) {
      await this.#run({ ...statement, params: statements.parameters(statement, reader) }, false);
    } else {
      statements.reset(statement);
      await this.#reply(DONE);
    }
  }

  /** The command-line client completes names with this. Each column ends in its default, here NULL. */
  async #listFields(table: string): Promise<void> {
    const columns = await this.#columnsOf(`SELECT * FROM \`${table.replaceAll('`', '``')}\``);
    const listed = columns.map((column) => Buffer.concat([columnPacket(column), Buffer.of(0xfb)]));
    await this.#packets.send([...listed, this.#packets.end(statusOf(this.#session))]);
  }
}
