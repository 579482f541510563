import { SERVER_VERSION } from '../../contract.ts';
import { unsupported } from '../../errors.ts';
import { refuseFiles } from '../../syntax/queries.ts';
import { INT, TEXT, type Type, UNSIGNED, type Value } from '../../values/types.ts';
import type { SessionState } from '../context.ts';
import { type Definition, type Definitions, reading } from './definition.ts';

const fact = (type: Type, read: (session: SessionState) => Value): Definition => [
  0,
  0,
  (_, { session }) => ({ type, value: read(session) }),
];

export const SESSION: Definitions = {
  VERSION: fact(TEXT, () => SERVER_VERSION),
  'DATABASE, SCHEMA': fact(TEXT, ({ database }) => database ?? null),
  'USER, SESSION_USER, SYSTEM_USER': fact(TEXT, ({ user, host }) => `${user}@${host}`),
  CURRENT_USER: fact(TEXT, ({ user }) => `${user}@%`),
  CONNECTION_ID: fact(UNSIGNED, ({ connectionId }) => BigInt(connectionId)),
  ROW_COUNT: fact(INT, ({ rowCount }) => BigInt(rowCount)),
  FOUND_ROWS: fact(INT, ({ foundRows }) => BigInt(foundRows)),
  LAST_INSERT_ID: [
    0,
    1,
    (args, context) => {
      if (args.length === 0) return { type: UNSIGNED, value: context.session.lastInsertId };
      const choose = (id: bigint): bigint => {
        context.chosenId = id;
        return id;
      };
      return { ...reading(args, ['integer'], UNSIGNED, choose), volatile: true };
    },
  ],
  'GET_LOCK, RELEASE_LOCK, IS_FREE_LOCK, IS_USED_LOCK': [
    1,
    2,
    () => unsupported('a named lock anywhere but alone in a SELECT'),
  ],
  SLEEP: [
    1,
    1,
    (args) => ({
      ...reading(args, ['double'], INT, (seconds) => {
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, Math.max(0, seconds) * 1000);
        return 0n;
      }),
      volatile: true,
    }),
  ],
  LOAD_FILE: [1, 1, refuseFiles],
};
