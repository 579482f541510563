// One connection: its login, and its requests in order.
import { setMaxListeners } from 'node:events';
import type { Socket } from 'node:net';
import { peerAddress } from '../../../transport/address.ts';
import type { Connection } from '../../../transport/connection.ts';
import { ByteReader } from '../../../wire/byte-reader.ts';
import { ByteWriter } from '../../../wire/byte-writer.ts';
import { PeerFault } from '../../../wire/fault.ts';
import { APIS, type Api, type ApiName, requestHeader } from './apis.ts';
import type { Answers, Caller } from './caller.ts';
import { CODE } from './errors.ts';
import { fetching } from './fetch.ts';
import { coordinating } from './groups.ts';
import { encode, framed, int32 } from './layout.ts';
import { producing } from './produce.ts';
import { administering } from './topics.ts';
import type { KafkaPeer } from './vocabulary.ts';

const MAX_REQUEST_BYTES = 17 * 1024 * 1024;
const MAX_BYTES_BEFORE_LOGIN = 16 * 1024;
const MAX_ITEMS = 65_536;
const NAMES = new Map(Object.entries(APIS).map(([name, { key }]) => [key, name as ApiName]));
const BEFORE_LOGIN: readonly ApiName[] = ['ApiVersions', 'SaslHandshake', 'SaslAuthenticate'];

/** A version that we lack is answered in version 0, so that the client can choose again. */
function versionsReply(version: number): Buffer {
  const apis = Object.values(APIS).map(({ key, min, max }) => ({ key, min, max }));
  const { response, max } = APIS.ApiVersions;
  if (version > max || version < 0) return encode(response, { error: CODE.UNSUPPORTED_VERSION, apis }, 0);
  if (version < 3) return encode(response, { apis }, version);
  const writer = new ByteWriter().i16(CODE.NONE).varint(apis.length + 1);
  for (const api of apis) writer.i16(api.key).i16(api.min).i16(api.max).varint(0);
  return writer.i32(0).varint(0).done();
}

class Conversation {
  readonly caller: Caller;
  isTrusted: boolean;
  #demandsLogin: boolean;
  /** How the login's token comes, once a mechanism is agreed: as a request, or in a bare frame. */
  #awaited: 'request' | 'frame' | undefined;
  #answers: Answers<Exclude<ApiName, 'ApiVersions'>> = {
    ...producing,
    ...fetching,
    ...administering,
    ...coordinating,
    SaslHandshake: ({ mechanism }, _, version) => {
      if (mechanism === 'PLAIN') this.#awaited = version === 0 ? 'frame' : 'request';
      return { error: mechanism === 'PLAIN' ? CODE.NONE : CODE.UNSUPPORTED_SASL_MECHANISM, mechanisms: ['PLAIN'] };
    },
    SaslAuthenticate: async ({ token }) => {
      if (!this.#awaited) return { error: CODE.ILLEGAL_SASL_STATE };
      if (await this.#logIn(token)) return {};
      return { error: CODE.SASL_AUTHENTICATION_FAILED, message: 'The user name or the password is wrong.' };
    },
  };

  constructor(peer: KafkaPeer, stream: Connection) {
    const { localAddress, localPort } = stream.socket as Socket;
    const reached = peerAddress(localAddress, localPort);
    const { advertised_host: host = reached.host, advertised_port: port = reached.port, users } = peer.params;
    const gone = new AbortController();
    // Each member that is joining listens, and a client may start any number.
    setMaxListeners(0, gone.signal);
    void stream.untilInputEnds().then(() => gone.abort());
    const client = { client_id: '' };
    this.caller = {
      peer,
      advertised: { host, port },
      gone: gone.signal,
      readable: new Set(),
      client,
      isFinished: false,
    };
    this.#demandsLogin = users !== undefined || peer.isHandled('kafka_login');
    this.isTrusted = !this.#demandsLogin;
  }

  /** Gives the whole reply, if there is one. */
  async answer(frame: Buffer): Promise<Buffer | undefined> {
    if (this.#awaited === 'frame') return (await this.#logIn(frame)) ? framed() : undefined;
    const { caller } = this;
    const reader = new ByteReader(frame);
    const { key, version, correlationId, clientId } = requestHeader.read(reader, { version: 0, itemsLeft: 0 });
    const name = NAMES.get(key);
    const head = encode(int32, correlationId, 0);
    if (name === 'ApiVersions') return framed(head, versionsReply(version));
    if (!name || version < APIS[name].min || version > APIS[name].max)
      throw new PeerFault(`version ${version} of request ${name ?? key} is not among those that were advertised`);
    if (!this.isTrusted && !BEFORE_LOGIN.includes(name)) throw new PeerFault(`${name} came before a login`);
    if (clientId !== caller.client.client_id) caller.client = { ...caller.client, client_id: clientId };
    const { request, response } = APIS[name] as Api<unknown, unknown>;
    const reply = await this.#answers[name](
      request.read(reader, { version, itemsLeft: MAX_ITEMS }) as never,
      caller,
      version,
    );
    return reply && framed(head, encode(response, reply, version));
  }

  /** SASL PLAIN (RFC 4616). Nobody may act for another. */
  async #logIn(token: Buffer): Promise<boolean> {
    const { caller } = this;
    const [actingFor, username = '', password = '', ...more] = token.toString().split('\0');
    const isSound = username !== '' && more.length === 0 && (actingFor === '' || actingFor === username);
    const answer = isSound && this.#demandsLogin && (await caller.peer.ask('kafka_login', { username, password }));
    this.isTrusted = answer ? answer.ok && answer.actions[0]?.type === 'accept_login' : isSound;
    this.#awaited = undefined;
    caller.client = { ...caller.client, username };
    caller.isFinished = !this.isTrusted;
    return this.isTrusted;
  }
}

export async function serve(peer: KafkaPeer, stream: Connection): Promise<void> {
  const conversation = new Conversation(peer, stream);
  while (!conversation.caller.isFinished && !stream.closed) {
    const maxBytes = conversation.isTrusted ? MAX_REQUEST_BYTES : MAX_BYTES_BEFORE_LOGIN;
    const frame = await stream.readFrame({ lengthBytes: 4, maxBytes });
    if (!frame) return;
    const reply = await conversation.answer(frame);
    if (reply) await stream.send([reply]);
  }
}
