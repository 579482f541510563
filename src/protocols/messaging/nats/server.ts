import { randomBytes } from 'node:crypto';
import type { Socket } from 'node:net';
import { shellWord } from '../../../base/text.ts';
import { overTcp, type StartTls } from '../../../kit/over-tcp.ts';
import { servePipelined } from '../../../kit/pipelining.ts';
import { defineServer } from '../../../kit/server.ts';
import { checkServerTls } from '../../../kit/tls-params.ts';
import { type Subjects, subjectsKind } from '../../../stores/topics/subjects.ts';
import { formatAddress, peerAddress } from '../../../transport/address.ts';
import type { Connection } from '../../../transport/connection.ts';
import { Parser } from './codec.ts';
import { Conversation, errorLine } from './conversation.ts';
import { toPost } from './message.ts';
import { events, type NatsPeer, type Publish, params, pushes } from './vocabulary.ts';

const MAX_LINE_BYTES = 4096;
const MAX_UNANSWERED_PINGS = 2;
const SERVER_ID = `N${randomBytes(16).toString('hex').toUpperCase()}`;

function greeting(peer: NatsPeer, stream: Connection, demandsLogin: boolean): string {
  const { localAddress, localPort } = stream.socket as Socket;
  const info = {
    server_id: SERVER_ID,
    server_name: 'netget',
    version: '2.9.0',
    proto: 1,
    go: '',
    ...peerAddress(localAddress, localPort),
    headers: true,
    max_payload: peer.params.max_payload,
    client_id: peer.id,
    client_ip: peer.remote.host,
    ...(demandsLogin && { auth_required: true }),
    ...(peer.params.tls_enabled && { tls_required: true }),
  };
  return `INFO ${JSON.stringify(info)}\r\n`;
}

/** Any input counts as an answer, and so does the time that a handler takes. */
function startPinging(
  stream: Connection,
  conversation: Conversation,
  secs: number,
  isBusy: () => boolean,
): NodeJS.Timeout {
  let readBefore = 0;
  let unanswered = 0;
  return setInterval(() => {
    if (stream.bytesRead > readBefore || isBusy()) unanswered = 0;
    readBefore = stream.bytesRead;
    if (++unanswered > MAX_UNANSWERED_PINGS) conversation.cutOff('Stale Connection');
    else if (readBefore > 0) conversation.outbox.push('PING\r\n');
  }, secs * 1000).unref();
}

async function serve(peer: NatsPeer, stream: Connection, startTls: StartTls): Promise<void> {
  const demandsLogin = peer.params.users !== undefined || peer.isHandled('nats_login');
  const info = greeting(peer, stream, demandsLogin);
  if (peer.params.tls_enabled) await startTls(info);
  else stream.write(info);
  const conversation = new Conversation(peer, stream, demandsLogin);
  const parser = new Parser(MAX_LINE_BYTES, peer.params.max_payload);
  let isBusy = false;
  const pinger = startPinging(stream, conversation, peer.params.ping_interval_secs, () => isBusy);
  try {
    await servePipelined(stream, conversation.outbox, {
      next(inbox) {
        isBusy = false;
        return parser.next(inbox, conversation.vet);
      },
      answer(operation) {
        const reply = conversation.hear(operation);
        isBusy = typeof reply !== 'string';
        return reply;
      },
      complain: ({ message }) => errorLine(message),
      isFinished: () => conversation.isFinished,
    });
  } finally {
    clearInterval(pinger);
    conversation.end();
  }
}

export default defineServer({
  port: 4222,
  params,
  checkParams: checkServerTls,
  timeouts: [120, 604_800],
  events,
  pushes,
  broadcast: (action: Publish, subjects: Subjects) => subjects.publish(toPost(action)),
  store: subjectsKind,
  listeners: [overTcp(serve, { busy: errorLine('maximum connections exceeded'), tls: 'on request' })],
  tryWith(address, { tls_enabled, users }, { subject }) {
    const [user] = Object.keys(users ?? {});
    const login = user === undefined ? [] : ['--user', user, '--password', 'PASSWORD'];
    const server = `${tls_enabled ? 'tls' : 'nats'}://${formatAddress(address)}`;
    const errand =
      subject === undefined
        ? ['sub', '>']
        : ['request', String(subject).replace(/(?<=^|\.)[*>](?=$|\.)/g, 'name'), 'text'];
    return ['nats', '-s', server, ...login, ...errand].map(shellWord).join(' ');
  },
});
