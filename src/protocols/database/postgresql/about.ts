import { type About, rule } from '../../../kit/about.ts';

const QUERY = 'postgresql_query';
const run = (query: string): { type: string; query: string } => ({ type: 'execute_query', query });

export default {
  summary: 'PostgreSQL, with a real database behind it',
  keywords: ['psql', 'postgre'],
  aliases: { postgres: {}, pgsql: {} },
  supports: [
    'the simple and extended query protocols, with binary formats and row limits',
    'SCRAM-SHA-256 logins, and TLS',
    'transactions, savepoints, cursors, cancel requests, COPY in and out, LISTEN and NOTIFY',
    'a store that is PostgreSQL 19 (PGlite), so `\\d`, ORMs and migrations work',
    'the extensions btree_gin, btree_gist, citext, fuzzystrmatch, hstore, ltree, pg_trgm, pgcrypto, unaccent and uuid-ossp',
    "pg_dump's plain format as data",
  ],
  lacks: [
    'transactions that write at the same time: they take turns',
    'more than one database or login role: every name at login leads to the database `postgres`, as its owner `postgres`',
    "a superuser, and so any way to the server's files or programs",
    'advisory locks that keep another connection out',
    'encodings other than UTF-8 (also in `convert_to`), channel binding, GSSAPI, replication, two-phase commit and fast-path calls',
    'COPY and notifications in the client',
  ],
  notes: [
    "**Starting.** The store starts with the data, or else with the first query that reaches it. The very first start takes about seven seconds, and leaves an empty database of a few MB under `postgres` in netget's data folder, so that later ones take about two. With the store off it never starts.",
    '**Logins.** A name with a password in `users` logs in by SCRAM. A bare server, and a name whose password is null, is asked for none. With no `users`, a server whose store is off or that has a handler for `postgresql_login` asks for the password in clear text, so that the handler or the model sees it. `users: {"*": null}` admits anyone unasked.',
    '**Housekeeping** is no event: BEGIN, COMMIT, ROLLBACK, savepoints, SET, RESET, SHOW of a setting, DISCARD, DEALLOCATE, queries on `pg_type`, and a SELECT of nothing but `version()`, `current_schema()` and the like. A rule whose `match` singles out one of those that give rows makes it an event.',
    '**Handlers** come before the store. Their error fails the transaction as any other would. A column whose values do not fit its type is sent as text. With no answer, the peer gets 58000 `unavailable` or 53000 `overloaded`. Some drivers (asyncpg, pgx, postgres.js) ask for the columns of a statement before they give its parameters. That is an event too, with `describe_only`, once for each prepared statement. If the statement has no parameters, its answer also serves the first execution.',
    '**Turns.** The store has one connection. A transaction has it from its first write to its end, and so does one above READ COMMITTED, one that has used SET or a savepoint, and a connection with a cursor WITH HOLD. Others wait for `lock_timeout_secs`, and then get 55P03. A transaction that has only read steps aside, and its `now()` then moves on. Settings, prepared statements and temporary tables belong to their own connection, though the catalogs list the temporary tables of others, under names that start with `parked_by_server_`. `currval` and `lastval` are undefined once another connection has had a turn, and a setting that a function has changed goes back.',
    "**Stopping a query.** A cancel request, `query_timeout_secs` or a shorter `statement_timeout` gives 57014, by ending the store's process. Commits, settings and prepared statements are kept. As after any crash of PostgreSQL, temporary tables go, unlogged tables are emptied, and sequences skip some numbers.",
    '**Limits.** A message is 32 MB at most, a result 64 MB, and the data of one COPY 128 MB (54000). The process has 1.5 GB of memory (53200). Past `max_store_mb`, writes get 53100, and only then does the store vacuum by itself. A connection holds 10,000 prepared statements and as many portals. A mistake in a prepared statement shows when it is described or run, and not at Parse.',
    '**Data.** A name such as `Title` is folded to lower case, so that unquoted queries find it. A column with no type and no values is `integer` if it is `id` or ends in `_id`, `numeric` if it ends in price, cost or amount, and else `text`. In a dump, owners, grants and statements about databases are passed over. pg_dump refuses a server newer than itself, so dumping the store takes pg_dump 19, and `\\l` fails in a psql older than 17.',
  ],
  peers: { server: ['psql', 'node-postgres', 'psycopg', 'SQLAlchemy with Alembic'], client: ['PostgreSQL'] },
  examples: [
    {
      server: {
        sentence:
          'PostgreSQL server: "select name from alpha" gives the one row "first text". "delete from alpha" fails with "second text"',
        event_handlers: [
          rule(
            QUERY,
            { statement: 'select name from alpha' },
            { type: 'postgresql_query_response', columns: [{ name: 'name', type: 'text' }], rows: [['first text']] },
          ),
          rule(
            QUERY,
            { statement: 'delete from alpha' },
            { type: 'postgresql_error_response', message: 'second text' },
          ),
        ],
      },
      client: {
        sentence: 'select name from alpha, and then delete from alpha',
        steps: [run('SELECT name FROM alpha'), run('DELETE FROM alpha')],
      },
      prints: 'name\nfirst text\nERROR XX000: second text\n',
    },
    {
      server: { sentence: 'PostgreSQL server for a school of wizards', startup_params: { users: { gamma: 'delta' } } },
      client: {
        sentence: 'log in as gamma with the password delta, and select name from beta',
        startup_params: { user: 'gamma', password: 'delta' },
        steps: [run('SELECT name FROM beta')],
      },
    },
  ],
} satisfies About;
