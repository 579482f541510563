import pg from 'pg';
import { afterAll, beforeAll, onTestFinished } from 'vitest';
import { documentOf } from '../../src/engine/document.ts';
import { Engine } from '../../src/engine/engine.ts';
import { journalLine } from '../../src/engine/journal.ts';
import { testLog } from './engine.ts';

/** One server for all the tests of a file or a group, since its store is slow to start. */
export function sharedPostgres(fields = {}) {
  const { log } = testLog();
  const rig = { port: 0, journal: [] };
  const onOpen = ({ address }) => {
    rig.port = address.port;
  };
  const engine = new Engine({ log, print() {}, onOpen });
  engine.journal.listen((exchange) => rig.journal.push(journalLine(exchange, log.secrets)));
  beforeAll(() => engine.apply(documentOf([{ type: 'open_server', protocol: 'postgresql', port: 0, ...fields }])));
  afterAll(() => engine.close());
  return rig;
}

/** A node-postgres connection that lasts for the current test. */
export async function connectPg(port, options = {}) {
  const client = new pg.Client({ host: '127.0.0.1', port, user: 'ada', database: 'library', ...options });
  client.on('error', () => {});
  onTestFinished(() => client.end());
  await client.connect();
  const rows = async (text, values) => (await client.query({ text, values, rowMode: 'array' })).rows;
  return Object.assign(client, {
    rows,
    value: async (text, values) => (await rows(text, values))[0][0],
    /** The SQLSTATE of a query that has to fail. */
    failure: (text, values) =>
      client.query(text, values).then(
        () => 'no error',
        (error) => error.code ?? error.message,
      ),
  });
}
