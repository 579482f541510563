import { createHmac, randomBytes } from 'node:crypto';
import { own } from '../../../base/json.ts';
import type { MaybeAsync } from '../../../base/maybe-async.ts';
import { isSameProof } from '../../../base/proofs.ts';
import { shellWord } from '../../../base/text.ts';
import { answerCall, type Call, grpcParams, methodAt, overGrpc } from '../../../kit/grpc/serve.ts';
import { encodeReply } from '../../../kit/http-reply.ts';
import { describeTarget } from '../../../kit/http-request.ts';
import { loginParams } from '../../../kit/login.ts';
import { isHttps } from '../../../kit/over-http.ts';
import type { Peer } from '../../../kit/peer.ts';
import { defineServer, type ParamsOf } from '../../../kit/server.ts';
import { checkServerTls } from '../../../kit/tls-params.ts';
import { Refused } from '../../../stores/revisions/keyspace.ts';
import { type RevisionStore, revisionsKind } from '../../../stores/revisions/store.ts';
import { formatAddress } from '../../../transport/address.ts';
import { caPath } from '../../../transport/ca-files.ts';
import type { HttpRequest, HttpResponse } from '../../../transport/http-server.ts';
import { api, etcdError, headerAt, MEMBER_ID, type Operation } from './api.ts';
import { answerOperation } from './requests.ts';
import { events } from './vocabulary.ts';
import { serveWatches } from './watch.ts';

const VERSION = '3.5.21';
const MAX_TTL_SECS = 9_000_000_000n;
const PAGES = {
  '/version': { etcdserver: VERSION, etcdcluster: '3.5.0' },
  '/health': { health: 'true', reason: '' },
};
const OPERATIONS: Record<string, Operation['case']> = { Range: 'range', Put: 'put', DeleteRange: 'delete', Txn: 'txn' };

const params = { ...loginParams, ...grpcParams };

type EtcdPeer = Peer<typeof events, ParamsOf<typeof params>, RevisionStore>;
type Asked = { id: bigint; ttl: bigint; revision: bigint; keys: boolean; name: string; password: string };

/** An update makes a new one, so a change of `users` ends every login. Clients then log in again by themselves. */
const secrets = new WeakMap<object, Buffer>();

function tokenFor({ params: given }: EtcdPeer, nonce: string): string {
  const secret = secrets.get(given) ?? randomBytes(32);
  secrets.set(given, secret);
  return `${nonce}.${createHmac('sha256', secret).update(nonce).digest('hex')}`;
}

function needsLogin(peer: EtcdPeer): boolean {
  return peer.params.users !== undefined || peer.isHandled('etcd_login');
}

function checkToken(peer: EtcdPeer, token = ''): void {
  if (!token) throw etcdError('no user');
  if (!isSameProof(Buffer.from(token), Buffer.from(tokenFor(peer, token.split('.')[0] ?? ''))))
    throw etcdError('bad token');
}

/** The methods that are no read and no write. Each gives its response, without the header. */
const HOUSEKEEPING: Record<string, (peer: EtcdPeer, asked: Asked, origin: string) => MaybeAsync<object | void>> = {
  Compact: ({ store }, { revision }) => store.keys.compact(Number(revision)),
  LeaseGrant({ store }, { ttl, id }) {
    if (ttl > MAX_TTL_SECS) throw etcdError('long lease');
    const lease = store.grant(Math.max(1, Number(ttl)), id);
    return { id: lease.id, ttl: BigInt(lease.ttlSecs) };
  },
  LeaseRevoke: ({ store }, { id }) => store.revoke(id),
  LeaseKeepAlive({ store }, { id }) {
    const lease = store.leases.get(id);
    if (lease) store.renew(lease);
    return { id, ttl: BigInt(lease?.ttlSecs ?? 0) };
  },
  LeaseTimeToLive({ store }, { id, keys }) {
    const lease = store.leases.get(id);
    if (!lease) return { id, ttl: -1n };
    const ttl = BigInt(Math.max(0, Math.floor((lease.endsAt - performance.now()) / 1000)));
    return {
      id,
      ttl,
      grantedTtl: BigInt(lease.ttlSecs),
      keys: keys ? [...lease.keys].map((key) => Buffer.from(key, 'latin1')) : [],
    };
  },
  LeaseLeases: ({ store }) => ({ leases: [...store.leases.keys()].map((id) => ({ id })) }),
  MemberList: (_peer, _asked, origin) => ({ members: [{ id: MEMBER_ID, name: 'default', clientUrls: [origin] }] }),
  Status({ store: { keys } }) {
    const [size, index] = [BigInt(keys.bytes), BigInt(keys.revision)];
    return {
      version: VERSION,
      dbSize: size,
      dbSizeInUse: size,
      leader: MEMBER_ID,
      raftIndex: index,
      raftAppliedIndex: index,
      raftTerm: 2n,
    };
  },
  async Authenticate(peer, { name, password }) {
    if (!needsLogin(peer)) throw etcdError('no logins');
    const answer = await peer.ask('etcd_login', { username: name, password });
    if (!answer.ok || answer.actions[0]?.type !== 'accept_login') throw etcdError('bad login');
    return { token: tokenFor(peer, randomBytes(8).toString('hex')) };
  },
};

async function serve(peer: EtcdPeer, call: Call, origin: string): Promise<void> {
  const { name, methodKind } = call.method;
  if (name !== 'Authenticate' && name !== 'Status' && needsLogin(peer))
    checkToken(peer, call.metadata.token ?? call.metadata.authorization);
  if (name === 'Watch') return serveWatches(call, peer.store.keys);
  const kind = own(OPERATIONS, name);
  if (kind)
    return call.send(
      await answerOperation(peer, { case: kind, value: await call.request() } as Operation, call.signal),
    );
  for await (const asked of methodKind === 'unary' ? [await call.request<Asked>()] : call.requests<Asked>()) {
    const response = await own(HOUSEKEEPING, name)?.(peer, asked, origin);
    call.send({ header: headerAt(peer.store.keys.revision), ...response });
  }
}

function respond(peer: EtcdPeer, request: HttpRequest): MaybeAsync<HttpResponse> {
  const page = request.method === 'GET' && own<object>(PAGES, describeTarget(request.url).path);
  if (page) return encodeReply({ status: 200, body: page });
  const origin = `${isHttps(peer.params) ? 'https' : 'http'}://${request.headers.host}`;
  return answerCall(peer, request, methodAt(api.of(peer.params), request.url), (call) =>
    serve(peer, call, origin).catch((error: unknown) => {
      throw error instanceof Refused ? etcdError(error.problem) : error;
    }),
  );
}

export default defineServer({
  port: 2379,
  params,
  checkParams: checkServerTls,
  preparation: api,
  timeouts: [30, 600],
  events,
  store: revisionsKind,
  listeners: [overGrpc(respond)],
  tryWith(address, given, { key }) {
    const trust = !isHttps(given) ? [] : given.cert_path ? ['--insecure-skip-tls-verify'] : ['--cacert', caPath()];
    const login = given.users ? ['--user', String(Object.keys(given.users)[0])] : [];
    const endpoint = `${isHttps(given) ? 'https' : 'http'}://${formatAddress(address)}`;
    return ['etcdctl', '--endpoints', endpoint, ...trust, ...login, 'get', ...(key ? [String(key)] : ['--prefix', ''])]
      .map(shellWord)
      .join(' ');
  },
});
