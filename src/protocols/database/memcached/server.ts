import { z } from 'zod';
import { after, type MaybeAsync } from '../../../base/maybe-async.ts';
import { shellWord } from '../../../base/text.ts';
import { describeBytes, toBytes } from '../../../kit/bytes.ts';
import { missingKey } from '../../../kit/missing-key.ts';
import { overTcp } from '../../../kit/over-tcp.ts';
import type { Peer } from '../../../kit/peer.ts';
import { Outbox, servePipelined } from '../../../kit/pipelining.ts';
import { defineServer, type ParamsOf } from '../../../kit/server.ts';
import { checkServerTls, serverTlsParams } from '../../../kit/tls-params.ts';
import type { FieldsOf } from '../../../kit/vocabulary.ts';
import { type Bytes, detached, fromText, toText } from '../../../stores/keys/reply.ts';
import { type KeyStore, keysKind } from '../../../stores/keys/store.ts';
import type { Connection } from '../../../transport/connection.ts';
import { type Cache, cacheOf, type Result, VERSION } from './cache.ts';
import {
  BinaryRequest,
  encodeItem,
  isError,
  RETRIEVAL,
  type Request,
  RequestParser,
  STORAGE,
  TOO_LARGE,
  unsigned,
} from './codec.ts';
import { type Answering, events } from './vocabulary.ts';

const EVENT = 'memcached_command';
const SHOWN_BYTES = 1024;
const UNAVAILABLE = 'SERVER_ERROR unavailable';
const HOUSEKEEPING = new Map([
  ['version', `VERSION ${VERSION}`],
  ['verbosity', 'OK'],
  ['', 'ERROR'],
]);

const params = {
  tls_enabled: z.boolean().default(false).describe('Speak TLS from the first byte.'),
  ...serverTlsParams,
};
type CachePeer = Peer<typeof events, ParamsOf<typeof params>, KeyStore>;

function describe({ line, name, key, value, flags, exptime }: Request): FieldsOf<typeof events.memcached_command> {
  const bytes = value === undefined ? undefined : describeBytes(Buffer.from(value, 'latin1'));
  return {
    command: toText(line),
    name: toText(name),
    ...(key !== undefined && { key: toText(key) }),
    ...(bytes && { value: bytes.data, encoding: bytes.encoding, flags }),
    ...(exptime !== undefined && { exptime }),
  };
}

/** How the journal shows the store's result. */
function toAction(result: Result): Answering {
  if (result === null || result === 'NOT_FOUND') return { type: 'memcached_not_found' };
  if (typeof result !== 'string')
    return { type: 'memcached_value', value: toText(detached(result.value.slice(0, SHOWN_BYTES))) };
  if (isError(result)) return { type: 'memcached_error', message: result };
  if (/^\d/.test(result)) return { type: 'memcached_value', value: result };
  if (!result.endsWith('END')) return { type: 'memcached_status', status: result as 'OK' };
  const stats = [...result.matchAll(/^STAT (\S+) (.*)/gm)].map(([, name, value]) => [name, value]);
  return { type: 'memcached_stats', stats: Object.fromEntries(stats) };
}

/** Undefined for an action that the peer could not read as a reply to this command. */
function fromAction(action: Answering | undefined, name: string): Result | undefined {
  const oneLine = (text: string): Bytes => fromText(text).replace(/[\r\n]/g, ' ');
  const retrieves = RETRIEVAL.test(name);
  const counts = name === 'incr' || name === 'decr';
  switch (action?.type) {
    case 'memcached_error':
      return oneLine(isError(action.message) ? action.message : `SERVER_ERROR ${action.message}`);
    case 'memcached_not_found':
      return retrieves ? null : STORAGE.test(name) && name !== 'cas' ? 'NOT_STORED' : 'NOT_FOUND';
    case 'memcached_status':
      return retrieves || counts || name === 'stats' ? undefined : action.status;
    case 'memcached_stats': {
      const lines = Object.entries(action.stats).map(([key, text]) =>
        oneLine(`STAT ${key.replaceAll(' ', '_')} ${text}`),
      );
      return name === 'stats' ? [...lines, 'END'].join('\r\n') : undefined;
    }
    case 'memcached_value':
      if (name === 'version') return oneLine(`VERSION ${action.value}`);
      if (!retrieves) return counts ? unsigned(action.value, 64n)?.toString() : undefined;
      return { value: toBytes(action.value, action.encoding).toString('latin1'), flags: action.flags ?? 0, cas: 1 };
    default:
      return undefined;
  }
}

/** Undefined closes the connection. */
function resultOf(peer: CachePeer, cache: Cache, request: Request): MaybeAsync<Result | undefined> {
  const { name, line, key = '', problem } = request;
  if (problem) return problem === TOO_LARGE ? cache.refuse(request, problem) : problem;
  if (name === 'quit') return undefined;
  const routine = HOUSEKEEPING.get(name);
  if (routine && peer.rulesAbout(EVENT, 'name', name).length + peer.rulesAbout(EVENT, 'command', line).length === 0)
    return routine;
  const retrieves = RETRIEVAL.test(name);
  let stored: Result | undefined;
  let passed = false;
  const asked = peer.ask(EVENT, () => describe(request), {
    store() {
      stored = routine ?? cache.run(request);
      passed = stored === undefined;
      return stored === undefined ? undefined : [toAction(stored)];
    },
    missing: () => (retrieves ? missingKey(peer.store.main, [key], 'string') : undefined),
    alsoAs: retrieves && name !== 'get' ? { name: 'get' } : undefined,
    bytes: line.length + (request.value?.length ?? 0),
  });
  return after(asked, (answer) => {
    const found = stored;
    // The journal keeps this closure, which must not keep a large value.
    stored = undefined;
    if (!answer.ok) return passed && answer.reason === 'unavailable' ? 'ERROR' : `SERVER_ERROR ${answer.reason}`;
    const [action] = answer.actions;
    if (found !== undefined || action?.type === 'close_connection') return found;
    const result = fromAction(action, name);
    if (result === undefined && action) peer.warn(`${action.type} is no reply to ${toText(name.slice(0, 32))}`);
    return result === undefined ? UNAVAILABLE : result;
  });
}

async function serve(peer: CachePeer, stream: Connection): Promise<void> {
  const cache = cacheOf(peer.store);
  const parser = new RequestParser();
  let finished = false;
  const toWire = ({ name, key = '', more, noreply }: Request, result: Result | undefined): Bytes => {
    finished = result === undefined;
    if (result === undefined || noreply) return '';
    if (typeof result !== 'string')
      return (result ? encodeItem(key, result, name.length === 4) : '') + (more ? '' : 'END\r\n');
    parser.dropKeys();
    return `${result}\r\n`;
  };
  cache.counts.total_connections++;
  cache.counts.curr_connections++;
  try {
    await servePipelined(stream, new Outbox(stream), {
      next: (inbox) => parser.next(inbox),
      answer: (request) => after(resultOf(peer, cache, request), (result) => toWire(request, result)),
      complain: (fault) => (fault instanceof BinaryRequest ? fault.refusal : `CLIENT_ERROR ${fault.message}\r\n`),
      isFinished: () => finished,
    });
  } finally {
    cache.counts.curr_connections--;
  }
}

export default defineServer({
  port: 11_211,
  params,
  checkParams: checkServerTls,
  timeouts: [300, 28_800],
  events,
  store: keysKind,
  listeners: [overTcp(serve, { busy: 'ERROR Too many open connections\r\n', tls: 'at once' })],
  tryWith({ host, port }, { tls_enabled }, { key }) {
    const lines = shellWord(key === undefined ? 'stats' : `get ${key}`);
    const client = tls_enabled ? `openssl s_client -quiet -connect ${host}:${port}` : `nc ${host} ${port}`;
    return `printf '%s\\r\\n' ${lines} quit | ${client}`;
  },
});
