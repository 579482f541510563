import { z } from 'zod';
import { loginGate, loginParams } from '../../../kit/login.ts';
import type { Peer } from '../../../kit/peer.ts';
import type { ParamsOf } from '../../../kit/server.ts';
import { queryFields, queryTraits, rowsAnswer, sqlParams } from '../../../kit/sql.ts';
import { startTlsParams } from '../../../kit/tls-params.ts';
import { type ActionOf, action, closeConnection, hidden, request } from '../../../kit/vocabulary.ts';
import type { PostgresStore } from '../../../stores/postgres/store.ts';

export const params = { ...loginParams, ...sqlParams, ...startTlsParams };

const answers = {
  postgresql_query_response: rowsAnswer,
  postgresql_ok_response: action({
    about: 'Answer a statement that gives no rows.',
    fields: { tag: z.string().min(1).max(64).describe('Such as INSERT 0 1, UPDATE 2 or CREATE TABLE.') },
  }),
  postgresql_error_response: action({
    about: 'Fail the statement.',
    fields: {
      message: z.string(),
      code: z
        .string()
        .regex(/^[0-9A-Z]{5}$/, 'must be an SQLSTATE: five digits or capital letters')
        .default('XX000')
        .describe('An SQLSTATE, such as 42P01.'),
      severity: hidden(z.enum(['ERROR', 'FATAL', 'PANIC']).default('ERROR')).describe(
        'FATAL and PANIC also close the connection.',
      ),
      detail: hidden(z.string().optional()),
      hint: hidden(z.string().optional()),
    },
  }),
  close_connection: { ...closeConnection, hidden: true },
};

export const events = {
  postgresql_login: { ...loginGate, always: true },
  postgresql_query: request({
    about: 'A peer sent an SQL statement.',
    fields: {
      ...queryFields,
      parameters: hidden(z.array(z.string().nullable())).describe('The values of $1, $2 and so on, as text.'),
      parameter_types: hidden(z.array(z.string())).describe('Their types. One that the driver left open is unknown.'),
      describe_only: z
        .boolean()
        .optional()
        .describe('The driver asks which columns the statement has, before it gives any parameters.'),
      columns: z
        .array(z.object({ name: z.string(), type: z.string() }))
        .optional()
        .describe('The columns that the driver was told of, which the answer must have.'),
    },
    example: {
      query: 'SELECT name FROM things WHERE id = $1',
      query_rendered: "SELECT name FROM things WHERE id = '1'",
      statement: "select name from things where id = '1'",
      database: 'postgres',
      user: 'name',
      parameters: ['1'],
      parameter_types: ['unknown'],
    },
    answers,
    ...queryTraits,
    scripted: ['statement', 'parameters'],
    brief: (event) => ({ ...queryTraits.brief(event), ...(event.columns ? { columns: event.columns } : {}) }),
  }),
};

export type QueryAnswer = ActionOf<typeof answers>;
export type PostgresPeer = Peer<typeof events, ParamsOf<typeof params>, PostgresStore>;
