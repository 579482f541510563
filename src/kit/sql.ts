// The vocabulary that SQL servers and clients share.
import { z } from 'zod';
import type { Fields } from '../base/json.ts';
import { clip } from '../base/text.ts';
import { cellOf } from '../stores/data/columns.ts';
import type { Store } from '../stores/store.ts';
import type { Missing } from './peer.ts';
import { action, hidden, Invalid } from './vocabulary.ts';

const MAX_COLUMNS = 1600;
const JOURNAL_ROWS = 20;
const JOURNAL_CELL_LENGTH = 200;

export const sqlParams = {
  query_timeout_secs: z
    .number()
    .positive()
    .max(3600)
    .default(10)
    .describe('A statement that the store runs for longer is stopped.'),
  lock_timeout_secs: z
    .number()
    .positive()
    .max(3600)
    .default(10)
    .describe("How long a statement waits for another connection's transaction."),
};

/** A query as rules compare it, whatever a driver's case, spacing and quoting of names. */
export function plainStatement(query: string): string {
  return query.replace(/[`"]/g, '').replace(/\s+/g, ' ').trim().replace(/ ?;$/, '').toLowerCase();
}

/** The fields and traits of a query event. A protocol adds its parameters and its answers. */
export const queryFields = {
  query: z.string().describe('One statement, as it was sent.'),
  query_rendered: hidden(z.string()).describe(
    'The same, with its parameters written in. For reading, never for running.',
  ),
  statement: hidden(z.string()).describe(
    'query_rendered in lower case, with single spaces and no quotes around names. A rule for it ignores all three.',
  ),
  database: hidden(z.string()),
  user: hidden(z.string()),
};
export const queryTraits = {
  one: true,
  keys: ['statement'] as const,
  normalize: { statement: plainStatement },
  meaning: ({ query_rendered }: Fields): Fields => ({ query_rendered }),
  brief: ({ query_rendered }: Fields): Fields => ({ query: query_rendered }),
};

const column = z.union([
  z.strictObject({ name: z.string().max(256), type: z.string().max(64).default('text').meta({ model: 'required' }) }),
  z
    .string()
    .max(256)
    .transform((name) => ({ name, type: 'text' })),
]);

export const rowsAnswer = action({
  about: 'Answer with rows. A column type is an SQL name, such as text or int.',
  fields: {
    columns: z.array(column).min(1).max(MAX_COLUMNS),
    rows: z.array(z.array(z.unknown())).describe('Each a list with one value a column.'),
  },
  check({ columns, rows }) {
    const at = rows.findIndex((row) => row.length !== columns.length);
    if (at >= 0) throw new Invalid(['rows', at], `must hold ${columns.length} values, one for each column`);
  },
});

/** A value in a handler's row, as text. */
export const cellText: (value: unknown) => string | null = cellOf;

/** The start of a store's result, which is all that the journal keeps of it. */
export function journalRows(rows: readonly (readonly (string | Uint8Array | null)[])[]): (string | null)[][] {
  const shown = (cell: string | Uint8Array): string =>
    typeof cell === 'string' ? cell : `0x${Buffer.from(cell.subarray(0, JOURNAL_CELL_LENGTH)).toString('hex')}`;
  return rows
    .slice(0, JOURNAL_ROWS)
    .map((row) => row.map((cell) => (cell === null ? null : clip(shown(cell), JOURNAL_CELL_LENGTH))));
}

const inventedTable = z
  .object({
    columns: z.array(z.string().min(1).max(64)).min(1).max(16),
    rows: z.array(z.array(z.string())).max(10),
  })
  .refine(({ columns, rows }) => rows.every((row) => row.length === columns.length), 'a row needs one value a column');

/** A table that a query names and the store has never had. */
export function missingTable(store: Store, name: string, database?: string): Missing {
  return {
    what: `the table ${JSON.stringify(name)}, with every column that the query uses, and a few rows`,
    schema: inventedTable,
    async keep(invented) {
      const { tableOfText } = await import('../stores/data/text-table.ts');
      const table = tableOfText(invented as z.output<typeof inventedTable>, 'the model', () => {});
      await store.fill([{ kind: 'table', source: 'the model', database, name, ...table, onlyIfAbsent: true }]);
    },
  };
}

export const sqlClientActions = {
  execute_query: action({
    about: 'Run SQL.',
    fields: {
      query: z.string().min(1),
      params: hidden(z.array(z.unknown()).optional()).describe('Values for its placeholders.'),
    },
  }),
  begin_transaction: action({ about: 'Begin a transaction.' }),
  commit_transaction: action({ about: 'Commit it.' }),
  rollback_transaction: action({ about: 'Roll it back.' }),
};

const TRANSACTION_SQL: Record<string, string> = {
  begin_transaction: 'BEGIN',
  commit_transaction: 'COMMIT',
  rollback_transaction: 'ROLLBACK',
};

export function sqlOf(step: { type: string; query?: string }): string {
  return step.query ?? String(TRANSACTION_SQL[step.type]);
}

/** A client's result, as the mysql command prints it to a pipe. */
export function tabSeparated(columns: readonly string[], rows: readonly (readonly unknown[])[]): string {
  const cell = (value: unknown): string =>
    (cellText(value) ?? 'NULL').replace(/[\\\t\n]/g, (character) => JSON.stringify(character).slice(1, -1));
  return [columns, ...rows].map((row) => `${row.map(cell).join('\t')}\n`).join('');
}
