import type { Connection, ConnectionOptions, FieldPacket, Query, QueryError, ResultSetHeader } from 'mysql2';
import { z } from 'zod';
import { codeOf } from '../../../base/errors.ts';
import { unlessAborted } from '../../../base/maybe-async.ts';
import { connected, defineClient, heard, type Link } from '../../../kit/client.ts';
import type { ParamsOf } from '../../../kit/server.ts';
import { sqlClientActions, sqlOf, tabSeparated } from '../../../kit/sql.ts';
import { clientTls, clientTlsParams } from '../../../kit/tls-params.ts';
import { hidden } from '../../../kit/vocabulary.ts';
import { formatAddress, isLoopback } from '../../../transport/address.ts';
import { connectTcp } from '../../../transport/tcp.ts';
import { contain } from '../../../wire/contain.ts';
import { TYPE_NAMES } from './rows.ts';

const MAX_RESULT_BYTES = 32 * 1024 * 1024;
const WATCH_MS = 50;
const NOT_MYSQL = 'the reply is not MySQL';

const params = {
  username: z.string().default('root'),
  password: z.string().optional(),
  database: z.string().optional(),
  use_tls: z.boolean().default(false).describe('Ask for TLS, and fail without it.'),
  ...clientTlsParams,
};

const events = {
  mysql_connected: connected,
  mysql_result_received: heard({
    about: 'The server answered a statement.',
    fields: {
      result: z.array(z.record(z.string(), z.unknown())).describe('The rows. A blob is in hex, after 0x.'),
      affected_rows: z.int().optional(),
      last_insert_id: hidden(z.union([z.int(), z.string()]).optional()),
      error: z.string().optional(),
      error_code: hidden(z.int().optional()),
    },
    example: { result: [{ name: 'alpha' }] },
  }),
};

type MysqlLink = Link<typeof events, ParamsOf<typeof params>>;
type Reply =
  { columns: string[]; types: string[]; rows: unknown[][] } | { done: ResultSetHeader } | { error: QueryError };

async function optionsFor({ target, params: given }: MysqlLink): Promise<ConnectionOptions> {
  const tls =
    given.use_tls &&
    (await (await import('../../../transport/tls.ts')).clientTlsOptions(target.host, clientTls(given)));
  return {
    host: given.server_name ?? target.host,
    user: given.username,
    password: given.password,
    database: given.database,
    ssl: tls ? { ca: tls.ca as string[], rejectUnauthorized: tls.rejectUnauthorized, verifyIdentity: true } : undefined,
    connectTimeout: given.reply_timeout_secs * 1000,
    // MySQL 8 wants the password under its RSA key. Across a network that key could be anyone's, so TLS is needed there.
    allowPublicKeyRetrieval: isLoopback(target.host),
    multipleStatements: true,
    rowsAsArray: true,
    dateStrings: true,
    jsonStrings: true,
    supportBigNumbers: true,
    // A server may not ask for our files, and its column names never become code.
    flags: ['-LOCAL_FILES'],
    disableEval: true,
  };
}

/** mysql2 reads past the end of a malformed packet, and passes on the runtime's complaint. */
function plainly(error: unknown): unknown {
  return error instanceof RangeError || error instanceof TypeError ? new Error(NOT_MYSQL, { cause: error }) : error;
}

/** Each statement's reply, up to the first error. It rejects if the connection is lost. */
function repliesTo(query: Query): Promise<Reply[]> {
  return new Promise((resolve, reject) => {
    const replies: Reply[] = [];
    let rows: unknown[][] = [];
    query.on('fields', (fields?: FieldPacket[]) => {
      rows = [];
      if (fields)
        replies.push({
          columns: fields.map(({ name }) => name),
          types: fields.map(({ columnType = 0 }) => TYPE_NAMES[columnType] ?? 'text'),
          rows,
        });
    });
    query.on('result', (row) => {
      if (Array.isArray(row))
        rows.push(row.map((cell) => (Buffer.isBuffer(cell) ? `0x${cell.toString('hex')}` : cell)));
      else replies.push({ done: row as unknown as ResultSetHeader });
    });
    query.on('error', (error: QueryError) => (error.fatal ? reject(error) : replies.push({ error })));
    query.on('end', () => resolve(replies));
  });
}

async function report(link: MysqlLink, reply: Reply): Promise<void> {
  const event = 'mysql_result_received';
  if ('error' in reply) {
    const { errno, sqlState, message } = reply.error;
    await link.report(
      event,
      { result: [], error: message, error_code: errno },
      `ERROR ${errno} (${sqlState}): ${message}\n`,
      () => [{ type: 'mysql_error_response', error_code: errno, sql_state: sqlState, message }],
    );
  } else if ('done' in reply) {
    const { affectedRows, insertId } = reply.done;
    const fields = { result: [], affected_rows: affectedRows, last_insert_id: insertId };
    await link.report(event, fields, `Query OK, ${affectedRows} row${affectedRows === 1 ? '' : 's'} affected\n`, () => [
      { type: 'mysql_ok_response', affected_rows: affectedRows, last_insert_id: insertId },
    ]);
  } else {
    const result = reply.rows.map((row) => Object.fromEntries(reply.columns.map((name, at) => [name, row[at]])));
    await link.report(event, { result }, tabSeparated(reply.columns, reply.rows), () => [
      {
        type: 'mysql_query_response',
        columns: reply.columns.map((name, at) => ({ name, type: reply.types[at] })),
        rows: reply.rows,
      },
    ]);
  }
}

export default defineClient({
  port: 3306,
  params,
  replySecs: 30,
  events,
  actions: sqlClientActions,
  forwarding: {
    event: 'mysql_query',
    step: ({ query_rendered }) => ({ type: 'execute_query', query: query_rendered }),
    params: ({ user, database }) => ({ username: user, ...(database ? { database } : {}) }),
  },
  async connect(link) {
    const [{ default: mysql }, options] = await Promise.all([import('mysql2'), optionsFor(link)]);
    // Given an address, mysql2 leaves Node to check the certificate against this field of the socket.
    const socket = Object.assign(await connectTcp(link.target, link.signal), { _host: options.host });
    const connection: Connection = mysql.createConnection({ ...options, stream: socket });
    const broken = new AbortController();
    const ended = AbortSignal.any([broken.signal, link.signal]);
    const secs = link.params.reply_timeout_secs;
    let isBusy = true;
    const fail = (error: Error): void => {
      broken.abort(error);
      if (isBusy || link.signal.aborted) return;
      link.ended(codeOf(error) === 'PROTOCOL_CONNECTION_LOST' ? undefined : plainly(error));
    };
    // mysql2 prints a warning past our log for each packet out of order. MySQL itself sends one, as it hangs up.
    let warnings = 0;
    connection.on('error', fail).on('warn', (warning) => {
      if (++warnings > 1) throw warning;
    });
    contain(connection, 'handlePacket', NOT_MYSQL, fail);

    async function within<T>(work: Promise<T>): Promise<T> {
      const [start, deadline] = [socket.bytesRead, Date.now() + secs * 1000];
      const watch = setInterval(() => {
        if (Date.now() > deadline) broken.abort(new Error(`no reply in ${secs} s`));
        if (socket.bytesRead - start > MAX_RESULT_BYTES)
          broken.abort(new Error(`the reply is over ${MAX_RESULT_BYTES} bytes`));
      }, WATCH_MS);
      isBusy = true;
      try {
        return await unlessAborted(work, ended);
      } catch (error) {
        socket.destroy();
        throw plainly(error);
      } finally {
        isBusy = false;
        clearInterval(watch);
      }
    }

    await within(
      new Promise<void>((resolve, reject) => connection.connect((error) => (error ? reject(error) : resolve()))),
    );
    void link.report('mysql_connected', { remote_addr: formatAddress(link.target) });
    return {
      async perform(step) {
        const values = step.type === 'execute_query' ? step.params : undefined;
        const query = values ? connection.execute(sqlOf(step), values as string[]) : connection.query(sqlOf(step));
        for (const reply of await within(repliesTo(query))) await report(link, reply);
      },
      close() {
        // A server counts a connection that ends without COM_QUIT as aborted.
        if (!isBusy && !ended.aborted) connection.end(() => {});
        socket.destroySoon();
      },
    };
  },
});
