import type { Missing } from '../../../kit/peer.ts';
import { missingTable, plainStatement } from '../../../kit/sql.ts';
import type { FieldsOf } from '../../../kit/vocabulary.ts';
import { cancelled } from '../../../stores/postgres/child.ts';
import { type Binding, type Column, SqlError } from '../../../stores/postgres/frames.ts';
import type { Attempt } from '../../../stores/postgres/session.ts';
import type { Statement } from '../../../stores/postgres/statements.ts';
import type { Login } from './login.ts';
import { parameterTexts, rendered } from './parameters.ts';
import { actionFor, namedColumns } from './rows.ts';
import { nameOf } from './types.ts';
import type { events, PostgresPeer, QueryAnswer } from './vocabulary.ts';

const USES_TABLES = /^(?:select|insert|update|delete|with|table|\()$/;
const REFUSALS = { overloaded: '53000', unavailable: '58000' };

/** A handler's or the model's answer, other than a failure. */
export type Written = Extract<QueryAnswer, { type: 'postgresql_query_response' | 'postgresql_ok_response' }>;

/** A handler closes the connection. */
export class HangUp extends Error {}

interface QueryQuestion {
  statement: Statement;
  binding: Binding;
  describeOnly?: boolean;
  columns?: readonly Column[];
  fromStore(): Promise<Attempt>;
}

function missingIn({ store }: PostgresPeer, { verb }: Statement, attempt?: Attempt): Missing | undefined {
  const name =
    attempt?.undone && /^relation "(?:public\.)?([^.]+)" does not exist$/.exec(`${attempt.error?.message}`)?.[1];
  return name && USES_TABLES.test(verb) && !store.mayHaveHad(name) ? missingTable(store, name) : undefined;
}

export function queryFieldsOf(
  query: string,
  binding: Binding,
  { user, database }: Login,
): FieldsOf<typeof events.postgresql_query> {
  const parameters = parameterTexts(binding);
  const query_rendered = rendered(query, parameters, binding.types);
  return {
    query,
    query_rendered,
    statement: plainStatement(query_rendered),
    database,
    user,
    parameters,
    parameter_types: binding.types.map(nameOf),
  };
}

/** Gives the store's whole result, or what was written in its place. Any other outcome is thrown. */
export async function askQuery(
  peer: PostgresPeer,
  login: Login,
  { statement, binding, describeOnly, columns, fromStore }: QueryQuestion,
  signal: AbortSignal | undefined,
): Promise<Attempt | Written> {
  const { text } = statement;
  let attempt: Attempt | undefined;
  let summary: QueryAnswer | undefined;
  let fault: unknown;
  const answer = await peer.ask(
    'postgresql_query',
    () =>
      Object.assign(
        queryFieldsOf(text, binding, login),
        describeOnly && { describe_only: true },
        columns && { columns: namedColumns(columns) },
      ),
    {
      signal,
      bytes: binding.values.reduce((sum, value) => sum + (value?.length ?? 0), text.length) * 3,
      async store() {
        // The answer chain takes no rejection, so a fault waits until it is done.
        attempt = await fromStore().catch((error: unknown) => {
          if (error instanceof SqlError) return { error };
          fault = error;
          return { error: new SqlError('08P01', 'the connection failed') };
        });
        summary = actionFor(attempt, binding.resultFormats);
        return [summary];
      },
      missing: () => missingIn(peer, statement, attempt),
    },
  );
  if (fault) throw fault;
  const [action] = answer.ok ? answer.actions : [];
  if (attempt && action === summary) return attempt;
  if (!action) {
    const reason = answer.ok ? 'unavailable' : answer.reason;
    throw signal?.aborted ? cancelled() : new SqlError(REFUSALS[reason], reason);
  }
  if (action.type === 'close_connection') throw new HangUp();
  if (action.type !== 'postgresql_error_response') return action;
  const { code, message, severity, detail, hint } = action;
  throw new SqlError(code, message, { S: severity, ...(detail && { D: detail }), ...(hint && { H: hint }) });
}
