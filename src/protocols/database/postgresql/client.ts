import { Socket } from 'node:net';
import type { ClientConfig, DatabaseError, QueryArrayResult } from 'pg';
import { z } from 'zod';
import type { Fields } from '../../../base/json.ts';
import { unlessAborted } from '../../../base/maybe-async.ts';
import { isStealthy } from '../../../base/stealth.ts';
import { defineClient, heard, type Link } from '../../../kit/client.ts';
import type { ParamsOf } from '../../../kit/server.ts';
import { sqlClientActions, sqlOf, tabSeparated } from '../../../kit/sql.ts';
import { clientTls, clientTlsParams } from '../../../kit/tls-params.ts';
import { type Action, hidden } from '../../../kit/vocabulary.ts';
import { formatAddress } from '../../../transport/address.ts';
import { contain } from '../../../wire/contain.ts';
import { ReplyCheck } from './reply-check.ts';
import { nameOf } from './types.ts';

const MAX_RESULT_BYTES = 32 * 1024 * 1024;
const WATCH_MS = 50;

const params = {
  user: z.string().min(1).default('postgres'),
  password: z.string().optional(),
  database: z.string().min(1).default('postgres'),
  use_tls: z.boolean().default(false).describe('Ask for TLS, and fail without it.'),
  ...clientTlsParams,
};

const events = {
  postgresql_connected: heard({
    about: 'The client has logged in.',
    fields: { remote_addr: z.string(), database: z.string(), user: z.string() },
    example: { remote_addr: '127.0.0.1:5432', database: 'postgres', user: 'name' },
    opening: true,
  }),
  postgresql_query_result: heard({
    about: 'The server answered a statement.',
    fields: {
      query: z.string(),
      rows: z
        .array(z.record(z.string(), z.unknown()))
        .describe('Booleans, and numbers that JSON holds exactly, are themselves. All else is text.'),
      row_count: z.int().describe('The rows that were given or changed.'),
      error: z.string().optional(),
      error_code: hidden(z.string().optional()).describe('The SQLSTATE.'),
    },
    example: { query: 'SELECT name FROM things', rows: [{ name: 'alpha' }], row_count: 1 },
  }),
};

type PostgresLink = Link<typeof events, ParamsOf<typeof params>>;

async function configFor({ target, params: given }: PostgresLink): Promise<ClientConfig> {
  const tls =
    given.use_tls &&
    (await (await import('../../../transport/tls.ts')).clientTlsOptions(target.host, clientTls(given)));
  return {
    host: target.host,
    port: target.port,
    user: given.user,
    database: given.database,
    // Given no password, pg would send the one in PGPASSWORD or ~/.pgpass to whatever server this is.
    password: () => given.password ?? '',
    application_name: isStealthy() ? undefined : 'netget',
    ssl: tls,
    types: { getTypeParser: () => String },
  };
}

function jsonValue(text: string | null | undefined, oid: number): unknown {
  if (typeof text !== 'string') return null;
  const type = nameOf(oid);
  if (type === 'bool') return text === 't';
  const number = Number(text);
  if (type.startsWith('float')) return Number.isFinite(number) ? number : text;
  return type.startsWith('int') && Number.isSafeInteger(number) ? number : text;
}

function asAnswer({ fields, rows, command, rowCount }: QueryArrayResult): Action {
  const columns = fields.map(({ name, dataTypeID }) => ({ name, type: nameOf(dataTypeID) }));
  if (columns.length > 0) return { type: 'postgresql_query_response', columns, rows };
  return {
    type: 'postgresql_ok_response',
    tag: [command, command === 'INSERT' ? 0 : null, rowCount].filter((part) => part !== null).join(' '),
  };
}

/** A statement that is only to be described must not run. A query is asked for no rows, and any other has none. */
function forwarded({ query, parameters, describe_only }: Fields): Action {
  if (!describe_only) return { type: 'execute_query', query, params: parameters };
  const isQuery = /^\s*(?:select|values|table|with|\()/i.test(String(query));
  const count = Math.max(0, ...(String(query).match(/(?<=\$)\d{1,4}/g) ?? []).map(Number));
  const probe = `SELECT * FROM (${String(query).replace(/;\s*$/, '')}\n) AS described LIMIT 0`;
  return {
    type: 'execute_query',
    ...(isQuery ? { query: probe, params: Array(count).fill(null) } : { query: 'SELECT' }),
  };
}

async function report(link: PostgresLink, query: string, result: QueryArrayResult): Promise<void> {
  const { fields, command, rowCount } = result;
  const rows = result.rows.map((row) =>
    Object.fromEntries(fields.map(({ name, dataTypeID }, at) => [name, jsonValue(row[at], dataTypeID)])),
  );
  const names = fields.map(({ name }) => name);
  const printed = names.length > 0 ? tabSeparated(names, result.rows) : `${command ?? ''} ${rowCount ?? ''}`.trim();
  const fieldsOfEvent = { query, rows, row_count: rowCount ?? rows.length };
  await link.report('postgresql_query_result', fieldsOfEvent, names.length > 0 ? printed : `${printed}\n`, () => [
    asAnswer(result),
  ]);
}

export default defineClient({
  port: 5432,
  params,
  replySecs: 30,
  events,
  actions: sqlClientActions,
  forwarding: { event: 'postgresql_query', step: forwarded, params: ({ database, user }) => ({ database, user }) },
  async connect(link) {
    const [{ default: pg }, config] = await Promise.all([import('pg'), configFor(link)]);
    const socket = new Socket();
    socket.once('connect', () => link.target.tap?.connection(socket, true));
    const client = new pg.Client({ ...config, stream: () => socket });
    const broken = new AbortController();
    const ended = AbortSignal.any([broken.signal, link.signal]);
    const secs = link.params.reply_timeout_secs;
    let deadline: number | undefined;
    let heardBefore = 0;
    // pg keeps whatever arrives until a message is whole, so the limit holds between replies too.
    const watch = setInterval(() => {
      if (deadline && Date.now() > deadline) fail(new Error(`no reply in ${secs} s`));
      if (socket.bytesRead - heardBefore > MAX_RESULT_BYTES)
        fail(new Error(`the reply is over ${MAX_RESULT_BYTES} bytes`));
    }, WATCH_MS).unref();
    socket.on('close', () => clearInterval(watch));

    function fail(error: Error): void {
      if (ended.aborted) return;
      broken.abort(error);
      socket.destroy();
      // pg reports even an orderly hang-up as an error.
      if (!deadline) link.ended(/^Connection terminated/.test(error.message) ? undefined : error);
    }

    const isSqlError = (error: unknown): error is DatabaseError =>
      error instanceof pg.DatabaseError && error.severity !== 'FATAL' && error.severity !== 'PANIC';

    async function within<T>(work: Promise<T>): Promise<T> {
      deadline = Date.now() + secs * 1000;
      heardBefore = socket.bytesRead;
      try {
        return await unlessAborted(work, ended);
      } finally {
        deadline = undefined;
      }
    }

    function guard(): void {
      const check = new ReplyCheck();
      const stream = client.connection.stream.prependListener('data', (chunk: Buffer) => check.add(chunk));
      contain(stream, 'emit', 'the reply is not PostgreSQL', fail);
    }

    if (config.ssl) client.connection.on('sslconnect', guard);
    else guard();
    client.on('error', fail);
    await within(client.connect()).catch((error: unknown) => {
      broken.abort(error);
      socket.destroy();
      if (link.params.password || !/client password must be/.test(String(error))) throw error;
      throw new Error('the server wants a password; set the startup parameter password');
    });
    const { user, database } = link.params;
    void link.report('postgresql_connected', { remote_addr: formatAddress(link.target), database, user });
    return {
      async perform(step) {
        const query = sqlOf(step);
        const values = step.type === 'execute_query' ? step.params : undefined;
        try {
          const results = await within(client.query({ text: query, values, rowMode: 'array' }));
          for (const result of [results].flat()) await report(link, query, result);
        } catch (error) {
          if (!isSqlError(error)) throw error;
          const fields = { query, rows: [], row_count: 0, error: error.message, error_code: error.code };
          await link.report('postgresql_query_result', fields, `ERROR ${error.code}: ${error.message}\n`, () => [
            {
              type: 'postgresql_error_response',
              code: error.code,
              message: error.message,
              detail: error.detail,
              hint: error.hint,
            },
          ]);
        }
      },
      async close() {
        // A server logs a connection that ends without Terminate as lost.
        const timer = setTimeout(() => socket.destroy(), deadline ? 0 : 1000);
        await client.end().catch(() => {});
        clearTimeout(timer);
        socket.destroy();
      },
    };
  },
});
