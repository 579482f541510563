import { z } from 'zod';
import { loginGate, loginParams } from '../../../kit/login.ts';
import type { Peer } from '../../../kit/peer.ts';
import type { ParamsOf } from '../../../kit/server.ts';
import { queryFields, queryTraits, rowsAnswer, sqlParams } from '../../../kit/sql.ts';
import { startTlsParams } from '../../../kit/tls-params.ts';
import { type ActionOf, action, closeConnection, type FieldsOf, hidden, request } from '../../../kit/vocabulary.ts';
import type { MysqlStore } from '../../../stores/mysql/contract.ts';

export const NATIVE = 'mysql_native_password';
export const CACHING_SHA2 = 'caching_sha2_password';

export const params = {
  ...loginParams,
  auth_plugin: z
    .enum([NATIVE, CACHING_SHA2])
    .default(NATIVE)
    .describe('The login method that is proposed. A client may choose the other.'),
  ...sqlParams,
  ...startTlsParams,
};

const count = z.int().min(0).default(0);
const answers = {
  mysql_query_response: rowsAnswer,
  mysql_ok_response: action({
    about: 'Confirm a statement that gives no rows.',
    fields: { affected_rows: count, last_insert_id: count },
  }),
  mysql_error_response: action({
    about: 'Fail the statement.',
    fields: {
      error_code: z.int().min(1).max(65_534).default(1105).meta({ model: 'required' }),
      message: z.string(),
      sql_state: hidden(
        z
          .string()
          .regex(/^[\dA-Z]{5}$/, 'must be five digits or capital letters')
          .optional(),
      ).describe('The default follows from the code.'),
    },
  }),
  close_connection: closeConnection,
};

export const events = {
  mysql_query: request({
    about: 'A peer sends a statement.',
    fields: {
      ...queryFields,
      params: hidden(z.array(z.object({ index: z.int(), type: z.string(), value: z.string().nullable() }))).describe(
        "A prepared statement's parameters, as text. A blob is in hex.",
      ),
    },
    example: {
      query: 'SELECT * FROM alpha',
      query_rendered: 'SELECT * FROM alpha',
      statement: 'select * from alpha',
      database: 'shop',
      user: 'name',
      params: [],
    },
    answers,
    ...queryTraits,
  }),
  mysql_login: { ...loginGate, always: true },
};

export type QueryAnswer = ActionOf<typeof answers>;
export type QueryFields = FieldsOf<typeof events.mysql_query>;
export type MysqlPeer = Peer<typeof events, ParamsOf<typeof params>, MysqlStore>;
