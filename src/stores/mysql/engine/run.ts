import type { Parameter } from '../contract.ts';
import { fail, SqlError } from '../errors.ts';
import { MAIN_DATABASE } from '../messages.ts';
import type { Expression, Query, TableName } from '../syntax/tree.ts';
import {
  type Context,
  type Field,
  newContext,
  type Relation,
  type Scope,
  type SessionState,
  sameName,
  type View,
  type Warning,
} from '../translate/context.ts';
import { translate } from '../translate/expression.ts';
import { type Projection, translateQuery } from '../translate/query.ts';
import { isKnown } from '../translate/terms.ts';
import type { Complain } from '../values/fit.ts';
import type { Typed, Value } from '../values/types.ts';
import { hasMode, settingOf } from '../variables.ts';
import type { Catalog, StoredView, Table } from './catalog.ts';
import { openInformation } from './information-schema.ts';
import { fieldsOf, orderSql } from './layout.ts';
import type { Sqlite } from './sqlite.ts';

export const INFORMATION_SCHEMA = 'information_schema';

/** One statement, as it runs on one of the two connections. */
export class Run {
  readonly sqlite: Sqlite;
  readonly catalog: Catalog;
  readonly session: SessionState;
  readonly context: Context;
  readonly warnings: Warning[] = [];
  readonly checksKeys: boolean;
  #isStrict = false;

  constructor(sqlite: Sqlite, catalog: Catalog, session: SessionState, params: readonly Parameter[]) {
    this.sqlite = sqlite;
    this.catalog = catalog;
    this.session = session;
    this.context = newContext(session, params, this.warnings, (name, alias) => this.#open(name, alias));
    this.checksKeys = settingOf(session.settings, 'foreign_key_checks') === true;
    sqlite.callbacks = this.context.callbacks;
  }

  /** Marks it as a write, where bad values fail unless `ignore` or sql_mode says otherwise. */
  writes(ignore: boolean): void {
    const { settings } = this.session;
    this.#isStrict = !ignore && hasMode(settings, /STRICT_|TRADITIONAL/);
    this.context.strict = this.#isStrict && hasMode(settings, /DIVISION_BY_ZERO|TRADITIONAL/);
  }

  complain: Complain = (code, message) =>
    this.#isStrict ? fail(code, message) : this.context.warn('Warning', code, message);

  scope(fields: Field[] = []): Scope {
    return { context: this.context, fields, clause: 'field list' };
  }

  query(query: Query): Projection {
    return translateQuery(this.scope(), query);
  }

  evaluate(tree: Expression, scope: Scope = this.scope()): Typed {
    const { callbacks, made } = this.context;
    const kept = callbacks.length;
    const term = translate(scope, tree);
    let value: Value = isKnown(term) ? term.value : null;
    if (term.sql)
      this.sqlite.each(`SELECT ${term.sql}`, ([first]) => {
        value = first ?? null;
      });
    callbacks.length = kept;
    this.context.made = made;
    return { value, type: term.type };
  }

  /** The catalog's name for a database that the session names, or for the one in use. */
  databaseOf(written: string | undefined): string {
    const name = written ?? this.session.database ?? fail(1046, 'No database selected');
    return this.catalog.database(name)?.name ?? (sameName(name, this.session.alias) ? MAIN_DATABASE : name);
  }

  existingDatabase(written: string | undefined): string {
    const name = this.databaseOf(written);
    if (sameName(name, INFORMATION_SCHEMA))
      fail(1044, `Access denied for user '${this.session.user}'@'%' to database '${name}'`);
    return this.catalog.database(name) ? name : fail(1049, `Unknown database '${this.shown(name)}'`);
  }

  /** The session's name for a database. */
  shown(database: string): string {
    const { alias } = this.session;
    return database === MAIN_DATABASE && alias && !this.catalog.database(alias) ? alias : database;
  }

  locate({ database, name }: TableName): Required<TableName> {
    return { database: this.databaseOf(database), name };
  }

  relation(name: TableName): Table | StoredView {
    const place = this.locate(name);
    const found = this.catalog.find(place);
    if (found) return found;
    if (sameName(place.database, INFORMATION_SCHEMA)) this.existingDatabase(place.database);
    const error = new SqlError(1146, `Table '${this.shown(place.database)}.${place.name}' doesn't exist`);
    if (!this.catalog.everHad(place) && this.catalog.database(place.database)) {
      error.missingTable = place.database === MAIN_DATABASE ? { name: place.name } : place;
    }
    throw error;
  }

  table(name: TableName): Table {
    const found = this.relation(name);
    return found.kind === 'table'
      ? found
      : fail(1288, `The target table ${found.name} is a view, and is not updatable`);
  }

  #open(name: TableName, alias: string): Relation | View {
    if (sameName(this.databaseOf(name.database), INFORMATION_SCHEMA)) return openInformation(this, name.name, alias);
    const found = this.relation(name);
    if (found.kind === 'view') return { query: found.query.tree, columns: found.columns, database: found.home };
    return {
      sql: `t${found.id} AS ${alias}`,
      order: orderSql(found, alias),
      fields: fieldsOf(found, alias, this.shown(found.database)),
    };
  }
}
