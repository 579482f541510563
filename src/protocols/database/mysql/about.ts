import { type About, rule } from '../../../kit/about.ts';

const QUERY = 'mysql_query';

export default {
  summary: 'An SQL server whose writes later reads can see',
  keywords: ['my sql'],
  aliases: { mariadb: {} },
  supports: [
    'mysql_native_password and caching_sha2_password logins, and TLS on request',
    'text and prepared statements with every binary parameter type, several statements in one query, and COM_CHANGE_USER',
    'transactions, SHOW, DESCRIBE, information_schema and server variables, from a [store](../services/stores.md)',
    'packets of up to 16 MB, and 16,382 prepared statements a connection',
  ],
  lacks: [
    'compression, replication, cursors and LOAD DATA LOCAL',
    'character sets: text is UTF-8, whatever a client asks for',
    'the SQL that the [dialect page](../services/mysql-dialect.md) lists',
  ],
  notes: [
    'Each statement is one event, and a prepared one is an event each time that it runs. An error in a prepared statement comes when it runs, since a handler may answer it. SET, USE, BEGIN, COMMIT, ROLLBACK and queries of variables are answered in code, and reach no handler.',
    "A handler's column goes as text if one of its values does not fit its type. When nothing answers, the peer gets error 1105.",
    'The native login sends only a proof, so `password` in `mysql_login` is empty. With `auth_plugin: caching_sha2_password` and no `users`, a handler or the model is given the password itself.',
  ],
  peers: { server: ['mariadb', 'mysql2', 'PyMySQL'], client: ['MariaDB'] },
  examples: [
    {
      server: {
        sentence:
          'MySQL server: "select name from alpha" gives one row, beta. Any insert into gamma fails with "first text"',
        event_handlers: [
          rule(
            QUERY,
            { statement: 'select name from alpha' },
            { type: 'mysql_query_response', columns: [{ name: 'name', type: 'text' }], rows: [['beta']] },
          ),
          rule(
            QUERY,
            { statement: { $glob: 'insert into gamma*' } },
            { type: 'mysql_error_response', error_code: 1105, message: 'first text' },
          ),
        ],
      },
      client: {
        sentence: 'run SELECT name FROM alpha, and then add a row to gamma with the id 7',
        steps: [
          { type: 'execute_query', query: 'SELECT name FROM alpha' },
          { type: 'execute_query', query: 'INSERT INTO gamma (id) VALUES (7)' },
        ],
      },
      prints: 'name\nbeta\nERROR 1105 (HY000): first text\n',
    },
    {
      server: {
        sentence: 'MySQL server that pretends to be the database of a zoo',
        startup_params: { users: { '*': null } },
      },
      client: { sentence: 'list the tables', steps: [{ type: 'execute_query', query: 'SHOW TABLES' }] },
    },
  ],
} satisfies About;
