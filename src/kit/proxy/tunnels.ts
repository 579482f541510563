// A tunnel that a peer asks a proxy for: it is joined to its host, denied, or answered in that host's place.
import { once } from 'node:events';
import type { Socket } from 'node:net';
import { codeOf, messageOf } from '../../base/errors.ts';
import { formatAddress, type Target } from '../../transport/address.ts';
import type { Identity } from '../../transport/ca-files.ts';
import { MAX_ISSUED } from '../../transport/certificates-by-name.ts';
import { Connection } from '../../transport/connection.ts';
import { httpService } from '../../transport/http-server.ts';
import { connectTcp } from '../../transport/tcp.ts';
import { PeerFault } from '../../wire/fault.ts';
import { emptyMessage } from '../http-message.ts';
import type { Peer, Refusal } from '../peer.ts';
import { limitsOf } from '../server.ts';
import { issueFor } from '../tls-params.ts';
import { answerRequest, isReachable } from './requests.ts';
import { type ProxyPeer, tunnel } from './vocabulary.ts';

const TLS_HANDSHAKE = 0x16;

export type Verdict =
  | {
      /** Serves the tunnel to its end, once the peer has been told that it is open. */ run(
        stream: Connection,
      ): Promise<void>;
    }
  | { refused: Refusal | 'denied' | 'unreachable' | 'closed port'; reason?: string };

/** What the tunnels of one server share. */
interface Interception {
  serve: ReturnType<typeof httpService>;
  identities: Map<string, Promise<Identity>>;
}

const interceptions = new WeakMap<object, Interception>();

function interceptionOf({ params }: ProxyPeer): Interception {
  const known = interceptions.get(params) ?? {
    serve: httpService({ limits: limitsOf(params), maxBodyBytes: params.max_body_bytes, isTapped: true }),
    identities: new Map(),
  };
  interceptions.set(params, known);
  return known;
}

function identityFor({ identities }: Interception, host: string): Promise<Identity> {
  const identity = identities.get(host) ?? issueFor({ validity_days: 30 }, host.slice(0, 64), [host]);
  identity.catch(() => identities.delete(host));
  identities.set(host, identity);
  if (identities.size > MAX_ISSUED) identities.delete(identities.keys().next().value as string);
  return identity;
}

/** TLS is ended here, with a certificate for the host from the local CA. */
async function intercept(
  peer: ProxyPeer,
  target: Target,
  username: string | undefined,
  stream: Connection,
): Promise<void> {
  const first = await stream.read();
  if (!first) return;
  const shared = interceptionOf(peer);
  const isTls = first[0] === TLS_HANDSHAKE;
  const wrap =
    isTls &&
    (await import('../../transport/tls.ts')).tlsWrap(await identityFor(shared, target.host), (message) =>
      peer.warn(message),
    );
  const plain = stream.release(first);
  if (!plain) return;
  const socket = (wrap ? wrap(plain).on('error', () => {}) : plain) as Socket;
  const origin = { ...target, scheme: isTls ? 'https' : 'http' };
  shared.serve(socket, {
    respond: (request) => answerRequest(peer, origin, request, username),
    fault: (error) =>
      peer.warn(error instanceof PeerFault ? error.message : `a request in a tunnel failed: ${messageOf(error)}`),
  });
  socket.resume();
  await once(plain, 'close').catch(() => {});
}

async function* inputOf(stream: Connection, peer: ProxyPeer): AsyncGenerator<Buffer> {
  for (let chunk = await stream.read(); chunk; chunk = await stream.read()) {
    peer.stir();
    yield chunk;
  }
}

async function join(peer: ProxyPeer, target: Target): Promise<Verdict> {
  let socket: Socket;
  try {
    socket = await connectTcp(target, peer.signal);
  } catch (error) {
    if (!peer.signal.aborted) peer.warn(`cannot reach ${formatAddress(target)}: ${messageOf(error)}`);
    return { refused: codeOf(error) === 'ECONNREFUSED' ? 'closed port' : 'unreachable' };
  }
  const far = new Connection(socket.setTimeout(limitsOf(peer.params).idleMs, () => socket.destroy()));
  peer.signal.addEventListener('abort', () => far.destroy());
  return {
    async run(near) {
      void far.send(inputOf(near, peer)).then(() => socket.end());
      await near.send(inputOf(far, peer));
      far.destroy();
    },
  };
}

/** A tunnel is kept here when handlers are waiting for what it carries. */
function claimed(
  peer: ProxyPeer,
  { host }: Target,
  isAnyHost: boolean,
): [{ type: 'answer_tunnel' | 'intercept_http' }] | undefined {
  const isAbout = (event: 'proxy_request' | 'tunnel_opened' | 'tunnel_data_received'): boolean =>
    peer.rulesAbout(event, 'host', host).length > 0 ||
    (isAnyHost && (event === 'proxy_request' ? peer.namedInRules(event, 'path').length > 0 : peer.isHandled(event)));
  if (isAbout('tunnel_opened') || isAbout('tunnel_data_received')) return [{ type: 'answer_tunnel' }];
  return isAbout('proxy_request') ? [{ type: 'intercept_http' }] : undefined;
}

export async function openTunnel(peer: ProxyPeer, target: Target, username?: string): Promise<Verdict> {
  const { host, port } = target;
  const fields = {
    method: 'CONNECT',
    host,
    port,
    path: '',
    query_string: '',
    query: {},
    url: formatAddress(target),
    username,
    ...emptyMessage,
  };
  const answer = await peer.ask('proxy_request', fields, {
    store: () =>
      claimed(peer, target, !peer.mayReach(target)) ?? [
        { type: isReachable(peer, target) ? 'allow_target' : 'deny_target' },
      ],
    remembered: () => claimed(peer, target, false),
  });
  if (!answer.ok) return { refused: answer.reason };
  const [step] = answer.actions;
  if (step?.type === 'send_http_response' || step?.type === 'intercept_http')
    return { run: (stream) => intercept(peer, target, username, stream) };
  if (step?.type === 'answer_tunnel')
    return { run: (stream) => tunnel.serve(peer as unknown as Peer, stream, { host, port }) };
  if (step?.type === 'allow_target' && isReachable(peer, target)) return join(peer, target);
  return { refused: 'denied', reason: step?.type === 'deny_target' ? step.reason : undefined };
}
