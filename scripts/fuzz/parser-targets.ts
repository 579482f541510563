// The parsers that no protocol's examples reach.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { compileMatch, matches } from '../../src/answer/match.ts';
import { compileTemplate } from '../../src/answer/template.ts';
import { RunError, UsageError } from '../../src/base/errors.ts';
import { isFields, tryJson } from '../../src/base/json.ts';
import { formatYaml } from '../../src/base/syntax.ts';
import { formatDocument, parseDocument } from '../../src/engine/document.ts';
import { loadSchema } from '../../src/kit/grpc/schema.ts';
import type { EventSpec } from '../../src/kit/vocabulary.ts';
import { exampleActions } from '../../src/manual/protocol-page.ts';
import { replyIn } from '../../src/model/reply.ts';
import { findProtocol, loadServer, PROTOCOLS } from '../../src/protocols/registry.ts';
import { readData } from '../../src/stores/data/read.ts';
import { tablesInScript } from '../../src/stores/data/script-tables.ts';
import { quoteWord, splitLine } from '../../src/stores/keys/command-line.ts';
import { COMMANDS, runAtOnce } from '../../src/stores/keys/commands/table.ts';
import { fromText } from '../../src/stores/keys/reply.ts';
import { KeyStore } from '../../src/stores/keys/store.ts';
import { splitStatements as splitMysql } from '../../src/stores/mysql/statements.ts';
import { mysqlStore } from '../../src/stores/mysql/store.ts';
import { nextStatement } from '../../src/stores/postgres/statements.ts';
import { splitStatements as splitSqlite } from '../../src/stores/sql/statements.ts';
import { readProxyHeader } from '../../src/transport/proxy-protocol.ts';
import { KeyDecoder } from '../../src/tui/keys.ts';
import { PeerFault } from '../../src/wire/fault.ts';
import { parseXml, writeXml } from '../../src/wire/xml.ts';
import { IDENTITY_TARGETS } from './identity-targets.ts';
import { EDGE_NUMBERS, mutate, mutateText } from './mutate.ts';
import * as samples from './samples.ts';
import { keystrokes, sftpPackets, shellLines } from './shell-targets.ts';
import { Stage } from './stage.ts';
import { type Session, SLIP, showBytes, type Target } from './target.ts';
import { ZONE_TARGETS } from './zone-targets.ts';

const STORE_BYTES = 16 * 1024 * 1024;
/** The YAML library takes seconds over long runs of errors, and that is not what is under test. */
const MAX_YAML_LENGTH = 8192;
const MYSQL_SCENES = new URL('../../test/interop/mysql-scenes.sql', import.meta.url);
const PROTOS = ['shop/v1/shop', 'common/money'].map(
  (name) => new URL(`../../test/interop/protos/${name}.proto`, import.meta.url),
);
const EVENT = { method: 'GET', path: '/a"<b>\\', query: { n: '4' }, headers: { host: 'alpha' }, body: 'x\n' };

/** These two errors are how the product refuses an operator's input. */
async function mayRefuse(work: () => unknown): Promise<void> {
  try {
    await work();
  } catch (error) {
    if (!(error instanceof UsageError || error instanceof RunError) || SLIP.test(error.message)) throw error;
  }
}

function overText(corpus: readonly string[], parse: (text: string) => unknown, maxLength?: number): Session {
  return {
    next(dice) {
      const input = mutateText(corpus, dice).slice(0, maxLength);
      return { input, run: () => mayRefuse(() => parse(input)) };
    },
  };
}

async function httpRequest(): Promise<EventSpec> {
  return (await loadServer(findProtocol('http').entry)).events.http_request as EventSpec;
}

/** A document is checked and never applied, so a mutated address is never reached. */
async function documents(folder: string): Promise<Session> {
  const { engine } = new Stage(folder);
  const corpus: string[] = [];
  for (const entry of PROTOCOLS) {
    for (const example of (await entry.about()).default.examples) {
      // A script costs a thread, and its parser is not ours.
      if (example.server.event_handlers?.some(({ handler }) => handler.type === 'script')) continue;
      const actions = exampleActions(entry.name, example, 4000);
      corpus.push(formatDocument(actions), await formatYaml({ actions }));
    }
  }
  const check = async (text: string): Promise<void> => (await engine.check(await parseDocument(text, 'doc'))).discard();
  return { ...overText(corpus, check, MAX_YAML_LENGTH), close: () => engine.close() };
}

async function templates(): Promise<Session> {
  const spec = await httpRequest();
  return overText(samples.TEMPLATES, (text) =>
    compileTemplate({ type: 'a', plain: text, json: text, html: text }, spec, { json: 'json', html: 'html' }).render(
      EVENT,
    ),
  );
}

async function rules(): Promise<Session> {
  const spec = await httpRequest();
  return overText(samples.MATCHES, async (text) => {
    const match = tryJson(text);
    // A document that nests deeper than this is refused before its rules are read.
    if (isFields(match) && text.split('{').length < 64) matches(await compileMatch(match, spec), EVENT);
  });
}

async function dataFiles(folder: string): Promise<Session> {
  return {
    next(dice) {
      const [ending, texts] = dice.pick(Object.entries(samples.DATA_FILES));
      const corpus = texts.map((text) => Buffer.from(text));
      const bytes = mutate(dice.pick(corpus), corpus, dice).subarray(
        0,
        ending === 'yaml' ? MAX_YAML_LENGTH : undefined,
      );
      const name = `data.${ending}`;
      async function run(): Promise<void> {
        writeFileSync(join(folder, name), bytes);
        await mayRefuse(() => readData(name, 'tables', folder, () => {}));
        await mayRefuse(async () => new KeyStore(STORE_BYTES).fill(await readData(name, 'keys', folder, () => {})));
      }
      return { input: `${name}: ${showBytes(bytes)}`, run };
    },
  };
}

function runRedisScript(text: string): Promise<void> {
  return new KeyStore(STORE_BYTES).fill([{ kind: 'script', source: 'script', text }]);
}

/** Any command, with words that are options, keys of each type and numbers at the edges. */
async function redisCommands(): Promise<Session> {
  const words = samples.REDIS_SCRIPT.flatMap((line) => splitLine(line)?.slice(1) ?? []);
  const keys = ['s', 'n', 'l', 'h', 't', 'z', 'none'];
  return {
    next(dice) {
      const command = dice.pick([...COMMANDS.values()]);
      const count = Math.abs(command.arity) - 1 + (command.arity < 0 ? dice.below(5) : 0);
      const pool = (at: number): string[] =>
        at === 0 && dice.below(4) ? keys : dice.pick([words, keys, EDGE_NUMBERS]);
      const args = Array.from({ length: count }, (_, at) => dice.pick(pool(at)));
      async function run(): Promise<void> {
        const store = new KeyStore(STORE_BYTES);
        await store.fill([{ kind: 'script', source: 'script', text: samples.REDIS_SCRIPT.join('\n') }]);
        runAtOnce(store.main, command, args.map(fromText));
        if (!(store.usedBytes >= 0)) throw new Error(`the store holds ${store.usedBytes} bytes`);
      }
      return { input: [command.name, ...args.map(quoteWord)].join(' '), run };
    },
  };
}

/** Statements run on the store, so this reaches the translator and the functions as well as the parser. */
async function mysqlSql(): Promise<Session> {
  const corpus = readFileSync(MYSQL_SCENES, 'utf8')
    .split('\n')
    .filter((line) => line && !line.startsWith('--'));
  const store = mysqlStore.create({ maxBytes: STORE_BYTES, warn() {} });
  await store.fill([]);
  const limits = { queryMs: 5000, lockMs: 1000 };
  const peer = { connectionId: 1, user: 'root', host: 'localhost', foundRows: false, storeIsOn: () => true };
  const session = store.session({ ...peer, ...limits });
  await session.logIn(undefined);
  for (const sql of ['create database fuzz', 'use fuzz', ...corpus]) if (!/^drop/i.test(sql)) await session.query(sql);
  return {
    ...overText(corpus, async (text) => {
      for (const sql of splitMysql(text, true).slice(0, 4)) {
        const result = await session.query(sql);
        if (result?.kind === 'error' && SLIP.test(result.message)) throw new Error(result.message);
      }
    }),
    close: () => store.close(),
  };
}

function splitSql(text: string): void {
  for (let at = 0, next = nextStatement(text); next; at = next.end, next = nextStatement(text, at))
    if (next.end <= at) throw new Error(`the splitter is stuck at ${at}`);
  splitSqlite(text);
  tablesInScript(text);
}

async function proxyHeaders(): Promise<Session> {
  const corpus = samples.PROXY_HEADERS.map((text) => Buffer.from(text, 'latin1'));
  return {
    next(dice) {
      const bytes = mutate(dice.pick(corpus), corpus, dice);
      function run(): void {
        try {
          if ((readProxyHeader(bytes)?.length ?? 0) > bytes.length) throw new Error('the header outruns its input');
        } catch (error) {
          if (!(error instanceof PeerFault)) throw error;
        }
      }
      return { input: showBytes(bytes), run };
    },
  };
}

function decodeKeys(text: string): void {
  const decoder = new KeyDecoder();
  decoder.decode(text);
  decoder.flush();
}

function rewriteXml(text: string): void {
  try {
    writeXml(parseXml(text));
  } catch (error) {
    if (!(error instanceof PeerFault)) throw error;
  }
}

export const PARSER_TARGETS: Target[] = Object.entries({
  documents,
  templates,
  rules,
  'data-files': dataFiles,
  'mysql-sql': mysqlSql,
  'sql-splitting': async () => overText(samples.POSTGRES_SQL, splitSql),
  'redis-scripts': async () => overText([samples.REDIS_SCRIPT.join('\n')], runRedisScript),
  'redis-commands': redisCommands,
  'model-replies': async () =>
    overText(samples.MODEL_REPLIES, (text) => [replyIn(text, { kind: 'json' }), replyIn(text, 'code')]),
  xml: async () => overText(samples.XML, rewriteXml),
  ...IDENTITY_TARGETS,
  ...ZONE_TARGETS,
  proto: async () =>
    overText(
      PROTOS.map((file) => readFileSync(file, 'utf8').replace('common.Money', 'Query')),
      (text) => loadSchema({ name: 'a.proto', text }, false),
    ),
  'shell-lines': shellLines,
  'shell-keys': keystrokes,
  'sftp-packets': sftpPackets,
  'proxy-headers': proxyHeaders,
  'key-presses': async () => overText(samples.KEY_PRESSES, decodeKeys),
}).map(([name, open]) => ({ name, open }));
