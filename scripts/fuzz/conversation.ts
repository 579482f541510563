// What an example's client and server really say to each other, and a raw peer that says it again.
import { createSocket, type Socket as UdpSocket } from 'node:dgram';
import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect as connectTls } from 'node:tls';
import type { Server } from '../../src/engine/server.ts';
import type { Example } from '../../src/kit/about.ts';
import type { Action } from '../../src/kit/vocabulary.ts';
import { exampleActions } from '../../src/manual/protocol-page.ts';
import { findProtocol } from '../../src/protocols/registry.ts';
import { HOST, openEndpoint, speaksTls } from './endpoint.ts';
import type { Stage } from './stage.ts';

const HEARING_MS = 10_000;

export interface Turn {
  from: 'client' | 'server';
  bytes: Buffer;
  /** It raised a request that a handler answered, as a greeting, a login or a farewell does not. */
  asks?: boolean;
}

/** One connection, or one source of datagrams. */
export interface Conversation {
  over: 'stream' | 'datagrams';
  turns: Turn[];
}

export function saidBy(from: Turn['from'], turns: readonly Turn[]): Buffer[] {
  return turns.filter((turn) => turn.from === from).map(({ bytes }) => bytes);
}

/** `tcp` is the connection under `socket`, which differs from it where there is TLS. */
export function dial(server: Server): { socket: Socket; tcp: Socket; closed: Promise<void> } {
  const tcp = connect({ host: HOST, port: server.address.port, noDelay: true }).on('error', () => {});
  const socket = speaksTls(server) ? connectTls({ socket: tcp, rejectUnauthorized: false }).on('error', () => {}) : tcp;
  return { socket, tcp, closed: new Promise((resolve) => socket.on('close', () => resolve())) };
}

/** Says `messages` and half-closes. It gives all that the server sent, once that has hung up. */
export async function sayOnStream(server: Server, messages: readonly Buffer[]): Promise<Buffer> {
  const { socket, closed } = dial(server);
  const heard: Buffer[] = [];
  socket.on('data', (chunk) => heard.push(chunk)).end(Buffer.concat(messages));
  await closed;
  return Buffer.concat(heard);
}

/** Sends `messages` from a new source. With `waitMs` it gives the first reply, which is empty if none comes. */
export async function sayInDatagrams(server: Server, messages: readonly Buffer[], waitMs = 0): Promise<Buffer> {
  const socket = createSocket('udp4');
  let timer: NodeJS.Timeout | undefined;
  const reply = new Promise<Buffer>((resolve) => {
    socket.once('message', resolve);
    timer = setTimeout(resolve, waitMs, Buffer.alloc(0));
  });
  try {
    await once(socket.bind(0, HOST), 'listening');
    for (const message of messages) await new Promise((sent) => socket.send(message, server.address.port, HOST, sent));
    return await reply;
  } finally {
    clearTimeout(timer);
    socket.close();
  }
}

/** Says the client's part unchanged, and gives what comes back. */
export function replay(server: Server, { over, turns }: Conversation, waitMs: number): Promise<Buffer> {
  const messages = saidBy('client', turns);
  return over === 'stream' ? sayOnStream(server, messages) : sayInDatagrams(server, messages, waitMs);
}

/** Runs the example's client against `server`, through a relay that takes notes. */
export async function record(stage: Stage, server: Server, example: Example): Promise<Conversation[]> {
  if (!example.client)
    return [{ over: 'stream', turns: [{ from: 'client', bytes: Buffer.from(example.input ?? '') }] }];
  const conversations: Conversation[] = [];
  let latest: Turn | undefined;
  const begin = (over: Conversation['over']): ((from: Turn['from'], bytes: Buffer) => void) => {
    const turns: Turn[] = [];
    conversations.push({ over, turns });
    return (from, bytes) => {
      const last = turns.at(-1);
      if (over === 'stream' && last?.from === from) last.bytes = Buffer.concat([last.bytes, bytes]);
      else turns.push({ from, bytes });
      if (from === 'client') latest = turns.at(-1);
    };
  };
  const unlisten = stage.engine.journal.listen(({ question, outcome }) => {
    const handled = outcome.by === 'rule' || outcome.by === 'script';
    if (latest && handled && question.owner.id === server.id && question.spec.kind === 'request') latest.asks = true;
  });
  const sources = new Map<number, { socket: UdpSocket; note: ReturnType<typeof begin> }>();
  const streams: Socket[] = [];
  const relay = await openEndpoint(server, {
    stream(client) {
      const note = begin('stream');
      const { socket } = dial(server);
      streams.push(socket);
      client.on('data', (bytes) => note('client', bytes)).pipe(socket);
      socket.on('data', (bytes) => note('server', bytes)).pipe(client);
    },
    datagram(message, { port }, reply) {
      const source = sources.get(port) ?? { socket: createSocket('udp4').bind(0, HOST), note: begin('datagrams') };
      if (!sources.has(port)) source.socket.on('message', (bytes) => source.note('server', bytes)).on('message', reply);
      sources.set(port, source);
      source.note('client', message);
      source.socket.send(message, server.address.port, HOST);
    },
  });
  try {
    const failure = await stage.talk(exampleActions(server.protocol, example, relay.port)[1] as Action);
    if (failure) throw new Error(`The example "${example.server.sentence}" does not run: ${failure}`);
    // A client that waits for no reply is done before the server has heard it.
    const { neverReplies } = (await findProtocol(server.protocol).entry.about()).default;
    for (let waited = 0; neverReplies && !latest?.asks && waited < HEARING_MS; waited += 5) await sleep(5);
    return conversations;
  } finally {
    unlisten();
    await relay.close();
    for (const socket of streams) socket.destroy();
    for (const { socket } of sources.values()) socket.close();
  }
}
