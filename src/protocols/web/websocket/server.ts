import type { Socket } from 'node:net';
import { z } from 'zod';
import { FieldError } from '../../../base/errors.ts';
import { after } from '../../../base/maybe-async.ts';
import { shellWord } from '../../../base/text.ts';
import { describeBytes } from '../../../kit/bytes.ts';
import { describeMessage, TOKEN } from '../../../kit/http-message.ts';
import { encodeReply, NOT_FOUND, REFUSALS } from '../../../kit/http-reply.ts';
import { describeTarget } from '../../../kit/http-request.ts';
import { httpParams, isHttps, overHttp } from '../../../kit/over-http.ts';
import type { Answer, Peer } from '../../../kit/peer.ts';
import { defineServer, limitsOf, type ParamsOf } from '../../../kit/server.ts';
import { checkServerTls } from '../../../kit/tls-params.ts';
import type { ActionOf, FieldsOf } from '../../../kit/vocabulary.ts';
import { formatAddress } from '../../../transport/address.ts';
import { Connection } from '../../../transport/connection.ts';
import type { HttpRequest, HttpResponse } from '../../../transport/http-server.ts';
import { acceptKey, Channel, CLOSE, closeOf, type Message } from './frames.ts';
import { describeBinary, describeText, perform, type Sending, sizeParams, subprotocol } from './messages.ts';
import { events, legacy, pushes } from './vocabulary.ts';

/** How long a peer has to answer our close frame. */
const CLOSING_MS = 2000;
/** How long a handler has to answer the news that a peer has left. */
const FAREWELL_MS = 10_000;
const PLAIN_TYPES = {
  broadcast_websocket_text: 'send_websocket_text',
  broadcast_websocket_binary: 'send_websocket_binary',
  broadcast_websocket_close: 'close_websocket',
} as const;

const params = {
  path: z.string().optional().describe('The one path that is served. Without it, every path is.'),
  subprotocols: z
    .array(subprotocol)
    .optional()
    .describe("Those that it speaks, best first. Without it, the peer's first is taken."),
  ...sizeParams,
  ...httpParams,
};

type SocketPeer = Peer<typeof events, ParamsOf<typeof params>>;
type Push = ActionOf<typeof pushes>;
type Broadcast = Extract<Push, { type: keyof typeof PLAIN_TYPES }>;
type Opened = FieldsOf<typeof events.websocket_connection_opened>;

function isBroadcast(step: { type: string }): step is Broadcast {
  return step.type in PLAIN_TYPES;
}

async function converse(peer: SocketPeer, stream: Connection, opened: Opened): Promise<void> {
  const channel = new Channel(stream, 'server', peer.params);
  const place = { path: opened.path, subprotocol: opened.subprotocol };
  let closing: NodeJS.Timeout | undefined;
  const send = (step: Push): void => {
    if (!isBroadcast(step)) perform(channel, step);
    else if ((step.connection_id ?? peer.id) === peer.id && (step.path ?? place.path) === place.path)
      perform(channel, { ...step, type: PLAIN_TYPES[step.type] } as Sending);
    if (channel.isClosing) closing ??= setTimeout(() => stream.close(), CLOSING_MS).unref();
  };
  const apply = (answer: Answer<Push | { type: 'wait_for_websocket_data' }>): void => {
    if (!answer.ok)
      send({
        type: 'close_websocket',
        code: answer.reason === 'overloaded' ? CLOSE.later : CLOSE.failed,
        reason: answer.reason,
      });
    for (const step of answer.ok ? answer.actions : []) {
      if (isBroadcast(step)) peer.pushToAll(step, step.but_sender);
      else if (step.type !== 'wait_for_websocket_data') send(step);
    }
  };
  // A peer that only listens shows with its pongs that it is still there. Our own writes show nothing.
  let [heardBytes, silences, isListening] = [0, 0, false];
  const pings = setInterval(() => {
    silences = isListening && stream.bytesRead === heardBytes ? silences + 1 : 0;
    heardBytes = stream.bytesRead;
    if (silences > 2) stream.destroy();
    else if (silences > 0) channel.send('ping', Buffer.alloc(0));
  }, limitsOf(peer.params).idleMs / 3).unref();
  const receive = (): Promise<Message | undefined> => {
    isListening = true;
    return channel.receive().finally(() => {
      isListening = false;
    });
  };
  let ending = { code: CLOSE.abnormal, reason: '' };
  try {
    peer.onPush(send);
    peer.onStop(() => channel.close(CLOSE.leaving));
    apply(await peer.ask('websocket_connection_opened', opened));
    for (let message = await receive(); message; message = await receive()) {
      const { kind, payload } = message;
      const options = { store: () => [], bytes: payload.length };
      if (kind === 'close') {
        ending = closeOf(payload);
        break;
      }
      if (channel.isClosing) continue;
      if (kind === 'text')
        apply(await peer.ask('websocket_text_message', () => ({ ...describeText(payload), ...place }), options));
      if (kind === 'binary')
        apply(await peer.ask('websocket_binary_message', () => ({ ...describeBinary(payload), ...place }), options));
      if (kind === 'ping' && peer.isHandled('websocket_ping')) {
        const { data, encoding } = describeBytes(payload);
        apply(await peer.ask('websocket_ping', { payload: data, encoding }));
      }
    }
  } finally {
    clearInterval(pings);
    clearTimeout(closing);
    // The peer may be gone already, which must not cancel the question about its leaving.
    const late = new AbortController();
    const timer = setTimeout(() => late.abort(), FAREWELL_MS).unref();
    void after(peer.ask('websocket_close', { ...ending, ...place }, { signal: late.signal }), (answer) => {
      clearTimeout(timer);
      if (answer.ok) apply(answer);
    });
  }
}

/** The refusal of a request that is no valid handshake (RFC 6455, 4.2.1). */
function problemWith({ method, headers, mayTakeOver }: HttpRequest): HttpResponse | undefined {
  if (!mayTakeOver || headers.upgrade?.toLowerCase() !== 'websocket' || headers['sec-websocket-version'] !== '13') {
    const response = encodeReply({ status: 426, body: 'This is a WebSocket server.\n' });
    return { ...response, headers: { ...response.headers, Upgrade: 'websocket', 'Sec-WebSocket-Version': '13' } };
  }
  if (method === 'GET' && /^[A-Za-z\d+/]{22}==$/.test(headers['sec-websocket-key'] ?? '')) return undefined;
  return encodeReply({ status: 400, body: 'Bad handshake\n' });
}

async function respond(peer: SocketPeer, request: HttpRequest): Promise<HttpResponse> {
  const { path, query } = describeTarget(request.url);
  if ((peer.params.path ?? path) !== path) return encodeReply(NOT_FOUND);
  const problem = problemWith(request);
  if (problem) return problem;
  const { headers } = describeMessage(request.headers, request.body);
  const offered = (headers['sec-websocket-protocol'] ?? '')
    .split(',')
    .map((name) => name.trim())
    .filter((name) => TOKEN.test(name));
  const from = { path, query, client_ip: peer.remote.host, client_port: peer.remote.port };
  let chosen = (peer.params.subprotocols ?? offered).find((name) => offered.includes(name));
  if (peer.isHandled('websocket_handshake')) {
    const answer = await peer.ask(
      'websocket_handshake',
      { ...from, subprotocols: offered, origin: headers.origin, headers },
      {
        store: () => [{ type: 'accept_websocket' }],
        check(step) {
          if (step.type === 'accept_websocket' && step.subprotocol && !offered.includes(step.subprotocol))
            throw new FieldError(['subprotocol'], 'is not one that the peer offers');
        },
      },
    );
    if (!answer.ok) return encodeReply(REFUSALS[answer.reason]);
    const [step] = answer.actions;
    if (step?.type !== 'accept_websocket') return encodeReply({ status: step?.status_code ?? 403, body: step?.reason });
    chosen = step.subprotocol ?? chosen;
  }
  const takeOver = async (socket: Socket): Promise<void> => {
    const { idleMs } = limitsOf(peer.params);
    const stream = new Connection(socket, { firstByteMs: idleMs, idleMs });
    socket.resume();
    await converse(peer, stream, { ...from, subprotocol: chosen }).finally(() => stream.close());
  };
  const accept = acceptKey(String(headers['sec-websocket-key']));
  return {
    status: 101,
    headers: {
      Upgrade: 'websocket',
      Connection: 'Upgrade',
      'Sec-WebSocket-Accept': accept,
      ...(chosen && { 'Sec-WebSocket-Protocol': chosen }),
    },
    body: request.body,
    takeOver,
  };
}

const scheme = (given: ParamsOf<typeof params>): string => (isHttps(given) ? 'wss' : 'ws');

export default defineServer({
  port: (given) => (isHttps(given) ? 443 : 80),
  params,
  checkParams: checkServerTls,
  timeouts: [30, 120],
  events,
  pushes,
  legacy,
  listeners: [overHttp(respond, { takesOver: 'upgrade' })],
  scheme,
  tryWith: (address, given) =>
    `python3 -m websockets ${shellWord(`${scheme(given)}://${formatAddress(address)}${encodeURI(given.path ?? '/')}`)}`,
});
