// Results that are made in code. Those here describe the server, and need no database.
import type { Rows } from './contract.ts';
import { unsupported } from './errors.ts';
import type { Show } from './syntax/tree.ts';
import { condition, likeMatcher } from './translate/comparison.ts';
import type { Context, Term, Warning } from './translate/context.ts';
import { translate } from './translate/expression.ts';
import { isKnown } from './translate/terms.ts';
import { fold } from './values/convert.ts';
import { cellOf, columnOf } from './values/results.ts';
import { INT, TEXT, type Type } from './values/types.ts';
import { COLLATION, settingOf, VARIABLE_NAMES } from './variables.ts';

export type Entry = string | number | bigint | null | undefined;

export interface Listing {
  columns: { name: string; type: Type }[];
  rows: Entry[][];
}

/** `heading` has the columns' names with commas between. One that starts with # holds integers. */
export function listing(heading: string | string[], rows: Entry[][] = []): Listing {
  const names = typeof heading === 'string' ? heading.split(/,\s+/) : heading;
  return {
    rows,
    columns: names.map((name) => (name[0] === '#' ? { name: name.slice(1), type: INT } : { name, type: TEXT })),
  };
}

const CHARACTER_SETS: [name: string, about: string, collation: string, width: number][] = [
  ['ascii', 'US ASCII', 'ascii_general_ci', 1],
  ['binary', 'Binary pseudo charset', 'binary', 1],
  ['latin1', 'cp1252 West European', 'latin1_swedish_ci', 1],
  ['utf8mb3', 'UTF-8 Unicode', 'utf8mb3_general_ci', 3],
  ['utf8mb4', 'UTF-8 Unicode', COLLATION, 4],
];
const COLLATION_IDS = {
  ascii_general_ci: 11,
  binary: 63,
  latin1_swedish_ci: 8,
  utf8mb3_bin: 83,
  utf8mb3_general_ci: 33,
  [COLLATION]: 255,
  utf8mb4_0900_as_cs: 278,
  utf8mb4_0900_bin: 309,
  utf8mb4_bin: 46,
  utf8mb4_general_ci: 45,
  utf8mb4_unicode_ci: 224,
};

export const CHARACTER_SET_ROWS: Entry[][] = CHARACTER_SETS;
export const ENGINE_ROWS: Entry[][] = [['InnoDB', 'DEFAULT', 'SQLite behind a translation', 'YES', 'NO', 'YES']];
export const COLLATION_ROWS: Entry[][] = Object.entries(COLLATION_IDS).map(([name, id]) => {
  const isDefault = CHARACTER_SETS.some(([, , collation]) => collation === name);
  return [name, name.split('_')[0], id, isDefault ? 'Yes' : '', 'Yes', 0, 'NO PAD'];
});

const CHARACTER_COLUMNS = 'character_set_client, collation_connection, Database Collation';
const ROUTINES = listing(`Db, Name, Type, Definer, Modified, Created, Security_type, Comment, ${CHARACTER_COLUMNS}`);
const FIXED: Record<string, Listing> = {
  COLLATION: listing('Collation, Charset, #Id, Default, Compiled, #Sortlen, Pad_attribute', COLLATION_ROWS),
  'CHARACTER SET': listing('Charset, Description, Default collation, #Maxlen', CHARACTER_SET_ROWS),
  ENGINES: listing('Engine, Support, Comment, Transactions, XA, Savepoints', ENGINE_ROWS),
  PLUGINS: listing('Name, Status, Type, Library, License'),
  TRIGGERS: listing(`Trigger, Event, Table, Statement, Timing, Created, sql_mode, Definer, ${CHARACTER_COLUMNS}`),
  EVENTS: listing(
    'Db, Name, Definer, Time zone, Type, Execute at, Interval value, Interval field, Starts, Ends, Status',
  ),
  'PROCEDURE STATUS': ROUTINES,
  'FUNCTION STATUS': ROUTINES,
  'MASTER STATUS': listing('File, #Position, Binlog_Do_DB, Binlog_Ignore_DB, Executed_Gtid_Set'),
  'SLAVE STATUS': listing('Slave_IO_State, Master_Host'),
  'REPLICA STATUS': listing('Replica_IO_State, Source_Host'),
};

interface ServerFacts {
  warnings: Warning[];
  uptimeSecs: number;
  sessions(): { connectionId: number; user: string; host: string; database: string | undefined; busy: boolean }[];
}

export function serverListing({ what, global }: Show, { session }: Context, facts: ServerFacts): Listing | undefined {
  if (what === 'VARIABLES') {
    const settings = VARIABLE_NAMES.map(
      (name) => [name, settingOf(global ? session.globals : session.settings, name)] as const,
    );
    const shown = settings.map(([name, value]) => [
      name,
      typeof value === 'boolean' ? (value ? 'ON' : 'OFF') : String(value ?? ''),
    ]);
    return listing('Variable_name, Value', shown);
  }
  if (what === 'WARNINGS' || what === 'ERRORS') {
    return listing(
      'Level, #Code, Message',
      facts.warnings.filter(([level]) => what === 'WARNINGS' || level === 'Error'),
    );
  }
  if (what === 'STATUS') {
    return listing('Variable_name, Value', [
      ['Threads_connected', facts.sessions().length],
      ['Uptime', facts.uptimeSecs],
    ]);
  }
  if (what === 'PROCESSLIST') {
    const rows = facts
      .sessions()
      .map(({ connectionId, user, host, database, busy }) => [
        connectionId,
        user,
        host,
        database,
        busy ? 'Query' : 'Sleep',
        0,
        '',
      ]);
    return listing('#Id, User, Host, db, Command, #Time, State, Info', rows);
  }
  if (what !== 'GRANTS') return FIXED[what];
  return listing([`Grants for ${session.user}@%`], [[`GRANT ALL PRIVILEGES ON *.* TO \`${session.user}\`@\`%\``]]);
}

/** Applies a SHOW's LIKE or WHERE. */
export function shownRows(context: Context, { like, where }: Show, { columns, rows }: Listing): Rows {
  const matches = likeMatcher(like ?? '%', '\\', fold);
  const termsOf = (row: Entry[]): Term[] =>
    columns.map(({ type }, at) => {
      const entry = row[at] ?? null;
      return { type, value: entry === null ? null : type === INT ? BigInt(entry) : String(entry) };
    });
  const isWanted = (terms: Term[]): boolean => {
    if (!where) return matches(String(terms[0]?.value));
    const fields = columns.map(({ name }, at) => ({ name, term: terms[at] as Term }));
    const test = condition(context, translate({ context, fields, clause: 'where clause' }, where));
    return isKnown(test) ? test.value === 1n : unsupported('this condition in SHOW');
  };
  return {
    kind: 'rows',
    columns: columns.map(({ name, type }) => columnOf(name, type)),
    rows: rows
      .map(termsOf)
      .filter(isWanted)
      .map((terms) => terms.map(({ value = null, type }) => cellOf(value, type))),
  };
}
