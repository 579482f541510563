import type { Column, Done, Failure, MysqlSession, Parameter, Result, SessionOptions } from '../contract.ts';
import { fail, failure, failureOf, unsupported } from '../errors.ts';
import { serverListing, shownRows } from '../listings.ts';
import { done, type Reply, type Work } from '../messages.ts';
import type { Control, Expression, Statement } from '../syntax/tree.ts';
import { type Context, newContext, type SessionState, type Warning } from '../translate/context.ts';

import { isKnown } from '../translate/terms.ts';
import { cellOf, columnOf } from '../values/results.ts';
import { INT, type Typed } from '../values/types.ts';
import { assignment, dialectOf } from '../variables.ts';
import { firstWord, isHousekeeping, isQuick, loneItems, parseLocal, quickTerm } from './housekeeping.ts';
import type { Member, Shared } from './shared.ts';
import { Transactions } from './transactions.ts';
import { callWaiting, releaseNamedLocks, WAITING_FUNCTION } from './waiting.ts';

const MAX_VARIABLE_BYTES = 1_000_000;
const ALLOWANCE = 50_000_000;
const VARIABLE_OVERHEAD = 256;
const WRITES = /^(INSERT|REPLACE|UPDATE|DELETE)$/;
const USES_ROWS = /^(SELECT|WITH|INSERT|REPLACE|UPDATE|DELETE|\()$/;

/** DO gives no rows. And only a use of rows misses a table: DESCRIBE and the like ask whether there is one. */
function asAnswerTo(word: string, result: Result): Result {
  if (result.kind === 'rows' && word === 'DO') return done();
  return result.kind === 'error' && result.missingTable && !USES_ROWS.test(word)
    ? failure(result.code, result.message)
    : result;
}

export class Session implements MysqlSession, Member {
  readonly state: SessionState;
  #shared: Shared;
  #options: SessionOptions;
  #transactions: Transactions;
  #warnings: Warning[] = [];
  #cancel = new AbortController();
  #current: Promise<unknown> | undefined;
  #isClosed = false;

  /** A session that loads data has no limit on a query's time. */
  constructor(shared: Shared, options: SessionOptions, isLoading = false) {
    const { connectionId, user, host, foundRows, lockMs, queryMs } = options;
    this.#shared = shared;
    this.#options = options;
    this.state = {
      ...{ connectionId, user, host, database: undefined, lastInsertId: 0n, rowCount: -1, foundRows: 0 },
      ...{
        settings: { ...shared.globals },
        globals: shared.globals,
        userVariables: new Map(),
        countsMatches: foundRows,
      },
    };
    this.#transactions = new Transactions(shared, this.state, { lockMs, queryMs: isLoading ? undefined : queryMs });
    if (!isLoading) shared.sessions.add(this);
  }

  get database(): string | undefined {
    return this.state.database;
  }

  get inTransaction(): boolean {
    return this.#transactions.isOpen;
  }

  get autocommit(): boolean {
    return this.#transactions.autocommit;
  }

  get backslashEscapes(): boolean {
    return dialectOf(this.state.settings).backslashEscapes;
  }

  get busy(): boolean {
    return this.#current !== undefined;
  }

  isHousekeeping(sql: string): boolean {
    try {
      const parsed = parseLocal(sql, dialectOf(this.state.settings));
      return parsed !== undefined && isHousekeeping(parsed.statement, this.#options.storeIsOn());
    } catch {
      return false;
    }
  }

  async query(sql: string, params: readonly Parameter[] = []): Promise<Result> {
    const warnings: Warning[] = [];
    const dialect = dialectOf(this.state.settings);
    const word = firstWord(sql, dialect);
    const result = await this.#track(word, async () => {
      const statement = parseLocal(sql, dialect)?.statement;
      const local = statement && (await this.#answerLocally(statement, this.#context(params, warnings)));
      if (local) return local;
      const reply = await this.perform({ kind: 'statement', sql, params }, WRITES.test(word));
      warnings.push(...(reply.warnings ?? []));
      for (const [name, value] of reply.values ?? []) this.#setUserVariable(name, value);
      return reply.result;
    });
    if (result.kind === 'error') warnings.push(['Error', result.code, result.message]);
    if (word !== 'SHOW' || result.kind === 'error') this.#warnings = warnings;
    this.state.rowCount = result.kind === 'done' ? result.affectedRows : -1;
    return result.kind === 'done' && warnings.length > 0 ? { ...result, warnings: warnings.length } : result;
  }

  async describe(sql: string): Promise<Column[] | Failure> {
    const dialect = dialectOf(this.state.settings);
    const result = await this.#track(firstWord(sql, dialect), async () => {
      const statement = parseLocal(sql, dialect)?.statement;
      if (statement && statement.kind !== 'query' && statement.kind !== 'show') return done();
      const local = statement && (await this.#answerLocally(statement, this.#context([], []), true));
      if (local || !this.#options.storeIsOn()) return local ?? done();
      return (await this.perform({ kind: 'statement', sql, params: [], describes: true }, false)).result;
    });
    return result.kind === 'error' ? result : result.kind === 'rows' ? result.columns : [];
  }

  async logIn(name: string | undefined): Promise<Done | Failure> {
    const { databases } = this.#shared;
    if (name) return this.#choose(name, true);
    this.state.database = this.#options.storeIsOn() ? databases.find(databases.main) : undefined;
    return done();
  }

  async use(database: string): Promise<Done | Failure> {
    return this.#choose(database, false);
  }

  interrupt(): void {
    if (this.busy) this.#cancel.abort('kill');
  }

  close(): void {
    void this.finish();
  }

  /** Closes, and resolves once its transaction and its locks are gone. */
  async finish(): Promise<void> {
    this.#isClosed = true;
    this.#shared.sessions.delete(this);
    this.#cancel.abort();
    await this.#current;
    releaseNamedLocks(this.#shared, this);
    await this.#transactions.close();
  }

  async perform(work: Work, writes: boolean): Promise<Reply> {
    const reply = await this.#transactions.perform(work, writes);
    const { state } = this;
    Object.assign(state, reply.changes);
    const { databases } = this.#shared;
    if (reply.databases && state.database && !databases.choose(state.database, false)) state.database = undefined;
    if (reply.databases && state.alias && !databases.isAlias(state.alias)) state.alias = undefined;
    return reply;
  }

  async #track(word: string, work: () => Promise<Result>): Promise<Result> {
    if (this.#isClosed) return failure(1053, 'The connection is closed');
    if (this.#cancel.signal.aborted) this.#cancel = new AbortController();
    this.#transactions.signal = this.#cancel.signal;
    const current = work().catch(failureOf);
    this.#current = current;
    const result = await current;
    this.#current = undefined;
    return asAnswerTo(word, result);
  }

  #choose(name: string, isLogin: boolean): Done | Failure {
    const choice = this.#options.storeIsOn()
      ? this.#shared.databases.choose(name, isLogin)
      : { database: name, alias: name };
    if (!choice) return failure(1049, `Unknown database '${name.slice(0, 192)}'`);
    Object.assign(this.state, choice);
    return done();
  }

  #context(params: readonly Parameter[], warnings: Warning[]): Context {
    return { ...newContext(this.state, params, warnings, () => unsupported('a table here')), allowance: ALLOWANCE };
  }

  async #evaluate(context: Context, tree: Expression): Promise<Typed> {
    const term = quickTerm(context, tree);
    if (term && isKnown(term)) return { value: term.value, type: term.type };
    if (!this.#options.storeIsOn()) unsupported('this expression while the store is off');
    const { result, values } = await this.perform({ kind: 'evaluate', tree, params: context.params }, false);
    return result.kind === 'error' ? fail(result.code, result.message) : (values?.[0]?.[1] as Typed);
  }

  /** Undefined for a statement that needs the process. */
  async #answerLocally(statement: Statement, context: Context, onlyDescribes = false): Promise<Result | undefined> {
    const shared = this.#shared;
    if (statement.kind === 'show') {
      const sessions = () => [...shared.sessions].map(({ state, busy }) => ({ ...state, busy }));
      const uptimeSecs = Math.floor((Date.now() - shared.startedAt) / 1000);
      const listing = serverListing(statement, context, { warnings: this.#warnings, uptimeSecs, sessions });
      return listing && (!statement.where || isQuick(statement.where, true))
        ? shownRows(context, statement, listing)
        : undefined;
    }
    if (statement.kind !== 'query') return this.#control(statement as Control, context);
    const items = loneItems(statement) ?? [];
    const waits = (tree: Expression): boolean => tree.kind === 'call' && WAITING_FUNCTION.test(tree.name);
    if (!isHousekeeping(statement, false) && !items.some(({ value }) => waits(value))) return undefined;
    const values: Typed[] = [];
    for (const { value: tree } of items) {
      if (tree.kind !== 'call' || !waits(tree)) {
        values.push(await this.#evaluate(context, tree));
        continue;
      }
      const args: Typed[] = [];
      for (const arg of onlyDescribes ? [] : tree.args) args.push(await this.#evaluate(context, arg));
      const waiter = { owner: this, signal: this.#cancel.signal, queryMs: this.#options.queryMs };
      values.push({ type: INT, value: onlyDescribes ? null : await callWaiting(shared, waiter, tree.name, args) });
    }
    const columns = values.map(({ type }, at) => columnOf(items[at]?.name ?? '', type));
    return { kind: 'rows', columns, rows: [values.map(({ value, type }) => cellOf(value, type))] };
  }

  async #control(statement: Control, context: Context): Promise<Result> {
    const transactions = this.#transactions;
    if (statement.kind === 'use') return this.#choose(statement.name, false);
    if (statement.kind === 'set') await this.#set(statement, context);
    else if (statement.kind === 'begin') await transactions.begin(statement.readOnly);
    else if (statement.kind === 'lock') await transactions.lockTables();
    else if (statement.kind === 'unlock') await transactions.unlockTables();
    else if (statement.kind === 'kill') {
      const target = [...this.#shared.sessions].find(({ state }) => state.connectionId === statement.id);
      (target ?? fail(1094, `Unknown thread id: ${statement.id}`)).interrupt();
    } else if ('name' in statement) await transactions.savepoint(statement.kind, statement.name);
    else if ('chain' in statement) {
      await transactions.end(statement.kind === 'commit' ? 'COMMIT' : 'ROLLBACK');
      if (statement.chain) await transactions.begin();
    }
    return done();
  }

  async #set({ assignments }: Control & { kind: 'set' }, context: Context): Promise<void> {
    for (const { variable, value: tree } of assignments) {
      const { scope, name } = variable;
      const value = tree.kind === 'default' && scope !== 'user' ? undefined : await this.#evaluate(context, tree);
      if (scope === 'user') this.#setUserVariable(name, value as Typed);
      else if (name.startsWith('next_transaction_'))
        Object.assign(this.#transactions.next, assignment(name.slice('next_'.length), value));
      else {
        const change = assignment(name, value);
        if (scope === 'session' && change.autocommit === true && !this.autocommit)
          await this.#transactions.end('COMMIT');
        Object.assign(scope === 'global' ? this.#shared.globals : this.state.settings, change);
      }
    }
  }

  #setUserVariable(name: string, given: Typed): void {
    const variables = new Map(this.state.userVariables).set(name, {
      value: given.value,
      type: { ...given.type, declared: undefined },
    });
    let bytes = 0;
    for (const [key, { value }] of variables) {
      bytes +=
        VARIABLE_OVERHEAD + key.length + (typeof value === 'string' || value instanceof Uint8Array ? value.length : 0);
    }
    if (bytes > MAX_VARIABLE_BYTES) fail(1105, `A session's user variables hold at most ${MAX_VARIABLE_BYTES} bytes`);
    this.state.userVariables = variables;
  }
}
