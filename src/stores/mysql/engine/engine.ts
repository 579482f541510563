import { join } from 'node:path';
import type { Result } from '../contract.ts';
import { fail, failureOf } from '../errors.ts';
import { shownRows } from '../listings.ts';
import { done, type ProcessSetup, type Reply, type Request, type Work } from '../messages.ts';
import { parse } from '../syntax/parse.ts';
import type { Definition, Statement } from '../syntax/tree.ts';
import { dialectOf } from '../variables.ts';
import { Catalog } from './catalog.ts';
import { runDefinition } from './definitions.ts';
import { runInsert } from './insert.ts';
import { Run } from './run.ts';
import { seedRows, seedTable } from './seed.ts';
import { resultColumn, runSelect } from './select.ts';
import { catalogListing } from './show.ts';
import { Sqlite } from './sqlite.ts';
import { runDelete, runUpdate } from './update.ts';

const isDefinition = (statement: Statement): statement is Definition =>
  /^(create|alter|drop|rename|truncate)/.test(statement.kind);

/** The session that holds the write lock has one connection, and all others read commits through the second. */
export class Engine {
  #writer: Sqlite;
  #reader: Sqlite;
  #catalog: Catalog;

  constructor({ folder, maxBytes }: ProcessSetup) {
    const path = join(folder, 'store.db');
    this.#writer = new Sqlite(path, maxBytes);
    this.#catalog = new Catalog(this.#writer);
    this.#reader = new Sqlite(path, maxBytes);
  }

  answer(request: Request): Reply {
    const { work, session, holdsLock, transaction } = request;
    const run = new Run(
      holdsLock ? this.#writer : this.#reader,
      this.#catalog,
      session,
      'params' in work ? work.params : [],
    );
    let reply: Reply;
    try {
      if (transaction?.written && !this.#writer.inTransaction)
        fail(
          1213,
          'The transaction was rolled back, as the store restarted to stop a query; try restarting transaction',
        );
      // Whatever the last holder of the lock left open is not this one's.
      if (holdsLock && !transaction?.written && this.#writer.inTransaction) this.#writer.exec('ROLLBACK');
      reply = this.#work(run, work, request);
      if (run.context.chosenId !== undefined) reply.changes = { ...reply.changes, lastInsertId: run.context.chosenId };
    } catch (error) {
      reply = { result: failureOf(error) };
    }
    return { ...reply, warnings: run.warnings, written: holdsLock && this.#writer.inTransaction };
  }

  #work(run: Run, work: Work, request: Request): Reply {
    switch (work.kind) {
      case 'statement':
        return this.#statement(run, work, request);
      case 'evaluate':
        return { result: done(), values: [['', run.evaluate(work.tree)]] };
      case 'control':
        this.#writer.exec(work.sql);
        return { result: done() };
      case 'seedTable':
        return this.#define(() => {
          const isWanted = seedTable(run, work.name, work.columns, work.onlyIfAbsent);
          if (isWanted) seedRows(run, work.name, work.columns, work.rows, 0);
          return { result: done(), count: Number(isWanted) };
        });
      case 'seedRows':
        this.#write(request, () => seedRows(run, work.name, work.columns, work.rows, work.firstRow));
        return { result: done() };
      default:
        return this.#inserts(work.statements, request);
    }
  }

  #statement(run: Run, { sql, params, describes }: Work & { kind: 'statement' }, request: Request): Reply {
    const { statement, parameters, locks } = parse(sql, dialectOf(run.session.settings));
    if (statement.kind === 'show') return { result: shownRows(run.context, statement, catalogListing(run, statement)) };
    if (describes) return { result: describe(run, statement) };
    if (parameters !== params.length) {
      if (params.length === 0) fail(1064, "You have an error in your SQL syntax near '?'");
      fail(1210, 'Incorrect arguments to mysqld_stmt_execute');
    }
    if (statement.kind === 'query' && !(locks && request.transaction && !request.holdsLock))
      return runSelect(run, statement);
    if (statement.kind === 'nothing') return { result: done() };
    if (isDefinition(statement) && request.transaction) return { result: done(), needs: 'commit' };
    if (!request.holdsLock) return { result: done(), needs: 'lock' };
    if (isDefinition(statement)) return this.#define(() => ({ result: runDefinition(run, statement) }));
    const write = (): Result => {
      if (statement.kind === 'insert') return runInsert(run, statement);
      if (statement.kind === 'update') return runUpdate(run, statement);
      return statement.kind === 'delete'
        ? runDelete(run, statement)
        : fail(1153, 'The statement is too long for its kind');
    };
    return { result: this.#write(request, write) };
  }

  #inserts(statements: string[], request: Request): Reply {
    const session = { ...request.session };
    let count = 0;
    try {
      this.#write(request, () => {
        for (const sql of statements) {
          const run = new Run(this.#writer, this.#catalog, session, []);
          const { statement } = parse(sql, dialectOf(session.settings));
          if (statement.kind === 'insert') runInsert(run, statement);
          session.lastInsertId = run.context.chosenId ?? session.lastInsertId;
          count++;
        }
      });
      return { result: done(), count, changes: { lastInsertId: session.lastInsertId } };
    } catch (error) {
      return { result: failureOf(error), count };
    }
  }

  #write<T>({ transaction }: Partial<Request>, work: () => T): T {
    if (transaction && !this.#writer.inTransaction) {
      this.#writer.exec(['BEGIN', ...transaction.savepoints.map((name) => `SAVEPOINT ${name}`)].join('; '));
    }
    return this.#writer.atomically(() => {
      const result = work();
      this.#catalog.saveCounters();
      return result;
    });
  }

  #define(work: () => Reply): Reply {
    try {
      return { ...this.#write({}, work), databases: this.#catalog.databases().map(({ name }) => name) };
    } catch (error) {
      this.#catalog.reload();
      throw error;
    }
  }
}

function describe(run: Run, statement: Statement): Result {
  if (statement.kind === 'insert') run.table(statement.table);
  if (statement.kind !== 'query' || (statement.body.kind === 'select' && statement.body.into)) return done();
  return { kind: 'rows', columns: run.query(statement).fields.map(resultColumn), rows: [] };
}
