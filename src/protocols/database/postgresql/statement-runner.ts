// What becomes of one statement: a command about the connection, housekeeping, or an event.
import { plainStatement } from '../../../kit/sql.ts';
import { type Binding, type Column, SqlError, UNBOUND } from '../../../stores/postgres/frames.ts';
import type { Result } from '../../../stores/postgres/result.ts';
import type { Attempt, Limits, Session } from '../../../stores/postgres/session.ts';
import { quoteName, type Statement } from '../../../stores/postgres/statements.ts';
import type { Canceller } from './cancel.ts';
import { copyTarget, receiveCopy } from './copy.ts';
import { type Chore, choreIn, type Facts } from './housekeeping.ts';
import type { Login } from './login.ts';
import { guessTypes, parameterTexts } from './parameters.ts';
import { askQuery, queryFieldsOf, type Written } from './query-event.ts';
import { columnsOf, copyRows, dataRows, Misfit, type Table } from './rows.ts';
import { commandIn, inFailedTransaction, leavesFailure, ROLLBACK_TO } from './session-commands.ts';
import type { PostgresPeer } from './vocabulary.ts';
import type { Wire } from './wire.ts';

const MAX_CHORE_LENGTH = 20_000;
const CHANGES_SESSION = /^(?:begin|start|commit|end|rollback|abort|savepoint|release|set|reset|discard)$/;
const COUNTED: Record<string, string> = { insert: 'INSERT 0', update: 'UPDATE', delete: 'DELETE', merge: 'MERGE' };

/** What a peer has been told of a prepared statement. */
export interface Description {
  columns?: Column[];
  parameterTypes: number[];
  /** With no parameters to come, the answer that gave the columns serves the first execution too. */
  written?: Written;
}

export interface Execution {
  statement: Statement;
  binding?: Binding;
  described?: Description;
  /** More statements may follow in the same implicit transaction. */
  more: boolean;
}

const shapeOf = (columns: readonly Column[] = []): string => columns.map(({ oid }) => oid).join();

export class StatementRunner {
  readonly session: Session;
  #peer: PostgresPeer;
  #wire: Wire;
  #login: Login;
  #canceller: Canceller;

  constructor(peer: PostgresPeer, wire: Wire, login: Login, session: Session, canceller: Canceller) {
    this.session = session;
    this.#peer = peer;
    this.#wire = wire;
    this.#login = login;
    this.#canceller = canceller;
  }

  get limits(): Limits {
    const { query_timeout_secs, lock_timeout_secs } = this.#peer.params;
    return { signal: this.#canceller.signal, queryMs: query_timeout_secs * 1000, lockMs: lock_timeout_secs * 1000 };
  }

  async describe(statement: Statement, types: readonly number[]): Promise<Description> {
    this.admit(statement);
    const guessed = { parameterTypes: guessTypes(statement, types) };
    if (commandIn(statement) || ROLLBACK_TO.test(statement.outline) || statement.verb === 'copy') return guessed;
    const chore = this.#choreIn(statement);
    if (chore && !this.#peer.storeIsOn)
      return { ...guessed, columns: chore.columns && columnsOf({ columns: chore.columns, rows: [] }) };
    const fromStore = (): Promise<Attempt> => this.session.describe(statement.text, types, this.limits);
    const question = { statement, binding: { ...UNBOUND, types }, describeOnly: true, fromStore };
    const answer = chore ? await fromStore() : await askQuery(this.#peer, this.#login, question, this.limits.signal);
    if (!('type' in answer)) {
      if (answer.error) throw answer.error;
      return { columns: answer.columns, parameterTypes: answer.parameterTypes ?? [] };
    }
    const columns = answer.type === 'postgresql_query_response' ? columnsOf(answer) : undefined;
    return { ...guessed, columns, written: types.length === 0 ? answer : undefined };
  }

  /** A cursor from DECLARE is a portal too, and psycopg asks for its description. */
  async cursorColumns(name: string): Promise<Column[] | undefined> {
    if (!this.#peer.storeIsOn || name === '') return undefined;
    return (await this.session.describe(`FETCH 0 FROM ${quoteName(name)}`, [], this.limits)).columns;
  }

  async execute(execution: Execution, deallocate: (name?: string) => boolean): Promise<Result> {
    const { statement, binding = UNBOUND, described } = execution;
    const { session, limits } = this;
    this.admit(statement);
    await this.#relay(statement, binding);
    const commanded = await commandIn(statement)?.({ session, limits, deallocate });
    if (commanded) return commanded;
    const fromStore = (): Promise<Attempt> => this.#fromStore(execution);
    const chore = this.#choreIn(statement);
    if (chore && this.#peer.storeIsOn) return fromStore();
    if (chore) {
      if (session.status === 'E') session.status = 'T';
      const done = chore.perform(parameterTexts(binding));
      return Array.isArray(done.rows) ? this.#fromTable(done as Table, execution) : (done as Result);
    }
    const question = { statement, binding, columns: described?.columns, fromStore };
    const answer = described?.written ?? (await askQuery(this.#peer, this.#login, question, limits.signal));
    if (described) described.written = undefined;
    if (!('type' in answer)) return answer;
    if (statement.stdinAt !== undefined) await receiveCopy(this.#wire, statement, 0);
    if (answer.type === 'postgresql_query_response') return this.#fromTable(answer, execution);
    return { tag: answer.tag.replace(/^INSERT (\d+)$/i, 'INSERT 0 $1') };
  }

  admit(statement: Statement): void {
    if (this.session.status === 'E' && !leavesFailure(statement)) throw inFailedTransaction();
  }

  /** A proxy's upstream must begin, end and set what our side does. */
  async #relay(statement: Statement, binding: Binding): Promise<void> {
    const peer = this.#peer;
    if (!CHANGES_SESSION.test(statement.verb) || !peer.forwardsAll('postgresql_query')) return;
    if (!commandIn(statement) && !this.#choreIn(statement)) return;
    const commits = /^(?:commit|end)$/.test(statement.verb);
    // A handler may have failed a statement that the upstream never saw.
    const text = commits && this.session.status === 'E' ? 'ROLLBACK' : statement.text;
    const answer = await peer.relay('postgresql_query', queryFieldsOf(text, binding, this.#login));
    const [action] = answer.ok ? answer.actions : [];
    if (answer.ok && action?.type !== 'postgresql_error_response') return;
    if (commits) this.session.status = 'I';
    throw action?.type === 'postgresql_error_response'
      ? new SqlError(action.code, action.message)
      : new SqlError('58000', 'unavailable');
  }

  /** A rule that is written for such a statement makes it an event after all. */
  #choreIn(statement: Statement): Chore | undefined {
    const peer = this.#peer;
    const { text } = statement;
    const facts: Facts = { ...this.#login, id: peer.id, current: this.session.state.settings };
    const chore = choreIn(statement, facts);
    if (!chore?.columns || text.length > MAX_CHORE_LENGTH) return chore;
    const singledOut = (field: string, value: string): boolean =>
      peer.rulesAbout('postgresql_query', field, value).length > 0;
    return singledOut('statement', plainStatement(text)) || singledOut('query', text) ? undefined : chore;
  }

  async #fromStore({ statement, binding, described, more }: Execution): Promise<Attempt> {
    const { session, limits } = this;
    if (/^(?:create|drop) database /.test(statement.outline))
      return { error: new SqlError('0A000', 'this server has one database, and every name leads to it') };
    let copyData: Buffer | undefined;
    if (statement.stdinAt !== undefined) {
      const target = await session.describe(copyTarget(statement), [], limits);
      delete target.error?.fields.P;
      if (target.error) return target;
      copyData = await receiveCopy(this.#wire, statement, target.columns?.length ?? 0);
    }
    // A write stays undecided until its columns are known to be those that the peer expects.
    const checked = described?.columns !== undefined && statement.verb !== 'select';
    const result = await session.run({ statement, binding, copyData, more: more || checked }, limits);
    if (result.error || !described || shapeOf(described.columns) === shapeOf(result.columns)) return result;
    // Drivers know this routine's name, and prepare the statement again.
    return { error: new SqlError('0A000', 'cached plan must not change result type', { R: 'RevalidateCachedQuery' }) };
  }

  #fromTable(table: Table, { statement, binding = UNBOUND, described }: Execution): Result {
    const { verb, outline } = statement;
    const count = table.rows.length;
    if (verb === 'copy') {
      if (statement.stdinAt !== undefined) return { tag: `COPY ${count}` };
      if (/\bto stdout$/.test(outline)) return { copied: copyRows(table), tag: `COPY ${count}` };
      throw new SqlError('0A000', 'without the store, only COPY TO STDOUT with no options gives rows');
    }
    const tag = verb === 'show' ? 'SHOW' : `${Object.hasOwn(COUNTED, verb) ? COUNTED[verb] : 'SELECT'} ${count}`;
    const columns = described ? described.columns : columnsOf(table);
    try {
      return { columns, rows: columns && dataRows(table, columns, binding.resultFormats), tag };
    } catch (error) {
      if (!(error instanceof Misfit)) throw error;
      this.#peer.warn(`an answer was not sent: ${error.message}`);
      throw new SqlError('58000', 'unavailable');
    }
  }
}
