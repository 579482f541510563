// The side that speaks first: a manager with its requests, or an agent with its notifications.
import { randomInt } from 'node:crypto';
import type { Link } from '../../../kit/client.ts';
import { Expected, listenerFor } from '../../../kit/packet-client.ts';
import type { Address } from '../../../transport/address.ts';
import { connectUdp, type DatagramSocket, MAX_DATAGRAM_BYTES } from '../../../transport/udp.ts';
import { PeerFault } from '../../../wire/fault.ts';
import { OtherEngines } from './engines.ts';
import { NOTHING, readMessage, writeCommunityMessage, writeUserMessage } from './messages.ts';
import { isConfirmed, type Pdu } from './pdu.ts';
import { type EngineTime, REPORTS, type Report, STATISTICS, type User } from './usm.ts';

const EXPLANATIONS: Partial<Record<Report, string>> = {
  unknownUserName: 'it does not know the user',
  wrongDigest: 'the password or auth_protocol is wrong',
  decryptionError: 'priv_password or priv_protocol is wrong',
  unsupportedSecLevel: 'the user has no keys for that level of security',
};
/** An agent may first have to tell its engine, and then its time. */
const MAX_TRIES = 3;

export type Credentials =
  | { version: 'v1' | 'v2c'; community: string }
  /** `engine` is our own, which is the authoritative one for a trap. */
  | { version: 'v3'; user: User; engine(): EngineTime; context?: string };

interface Patience {
  ms: number;
  resendMs: number;
}

interface Heard {
  id: number;
  pdu: Pdu;
  engineId?: Buffer;
}

type Owner = Pick<Link, 'signal' | 'warn' | 'ended'>;

const newId = (): number => randomInt(1, 2 ** 31);

export class Session {
  #credentials: Credentials;
  #patience: Patience;
  #expected: Expected<Heard>;
  #socket: DatagramSocket | undefined;
  #engineId: Buffer | undefined;
  #clocks = new OtherEngines();

  private constructor(owner: Owner, credentials: Credentials, patience: Patience) {
    this.#credentials = credentials;
    this.#patience = patience;
    this.#expected = new Expected(owner);
  }

  static async open(owner: Owner, target: Address, credentials: Credentials, patience: Patience): Promise<Session> {
    const session = new Session(owner, credentials, patience);
    session.#socket = await connectUdp(
      target,
      listenerFor<Buffer, unknown>(owner, (data) => session.#hear(data)),
    );
    return session;
  }

  /** Gives the response, or undefined for a trap, which has none. */
  async send(fields: Omit<Pdu, 'id'>): Promise<Pdu | undefined> {
    const credentials = this.#credentials;
    const pdu = { ...fields, id: newId() };
    if (credentials.version !== 'v3') {
      const data = writeCommunityMessage({ ...credentials, pdu });
      return isConfirmed(pdu) ? (await this.#exchange(pdu.id, data)).pdu : void this.#sender(data)();
    }
    const { user, engine: own, context = '' } = credentials;
    const write = (id: number, engine: EngineTime): Buffer => {
      const header = {
        ...engine,
        id,
        level: user.level,
        isReportable: isConfirmed(pdu),
        userName: Buffer.from(user.name),
      };
      const contextEngine = (pdu.kind === 'Inform' ? own() : engine).engineId;
      return writeUserMessage(header, { contextEngine, context: Buffer.from(context), pdu }, user);
    };
    if (!isConfirmed(pdu)) return void this.#sender(write(newId(), own()))();
    for (let tries = 1; ; tries++) {
      this.#engineId ??= await this.#discover();
      const id = newId();
      const { pdu: reply } = await this.#exchange(id, write(id, this.#clocks.now(this.#engineId)));
      if (reply.kind === 'Response') return reply;
      const counter = reply.variables[0]?.oid;
      const reason = REPORTS.find((_, at) => counter === `${STATISTICS}.${at + 1}.0`);
      if (reason === 'unknownEngineID') this.#engineId = undefined;
      if (tries === MAX_TRIES || (reason !== 'unknownEngineID' && reason !== 'notInTimeWindow'))
        throw new Error((reason && EXPLANATIONS[reason]) ?? `it reports ${reason ?? counter ?? 'a fault'}`);
    }
  }

  async close(): Promise<void> {
    await this.#socket?.stop();
  }

  /** RFC 3414, 4. */
  async #discover(): Promise<Buffer> {
    const id = newId();
    const header = {
      id,
      level: 0,
      isReportable: true,
      engineId: NOTHING,
      boots: 0,
      time: 0,
      userName: NOTHING,
    } as const;
    const pdu: Pdu = { kind: 'GetRequest', id, status: 0, index: 0, variables: [] };
    const probe = writeUserMessage(header, { contextEngine: NOTHING, context: NOTHING, pdu }, undefined);
    return Buffer.from((await this.#exchange(id, probe)).engineId ?? NOTHING);
  }

  #sender(data: Buffer): () => void {
    if (data.length > MAX_DATAGRAM_BYTES) throw new Error('the message does not fit in a datagram');
    return () => this.#socket?.send(data, this.#socket.address);
  }

  async #exchange(id: number, data: Buffer): Promise<Heard> {
    const send = this.#sender(data);
    const heard = await this.#expected.next((one) => one.id === id, { ...this.#patience, send });
    const hint = this.#credentials.version === 'v3' ? '' : '. An agent is also silent when the community is wrong';
    if (!heard) throw new Error(`no response in ${this.#patience.ms / 1000} s${hint}`);
    return heard;
  }

  #hear(data: Buffer): void {
    const credentials = this.#credentials;
    const message = readMessage(data);
    if (message.version !== credentials.version) throw new PeerFault('a reply has another version');
    if (message.version !== 'v3') {
      if (message.pdu.kind === 'Response') this.#expected.offer({ id: message.pdu.id, pdu: message.pdu });
      return;
    }
    const { user } = credentials as Extract<Credentials, { version: 'v3' }>;
    const { id, level, engineId } = message;
    const isOurs = this.#engineId?.equals(engineId) && message.userName.toString() === user.name;
    if (level > user.level || (level > 0 && !(isOurs && message.isSignedBy(user))))
      throw new PeerFault('a reply is not authentic');
    const { pdu } = message.open(user);
    // Anyone can forge a report, but a response must be as well protected as its request.
    if (pdu.kind !== 'Report' && (pdu.kind !== 'Response' || level < user.level || !isOurs))
      throw new PeerFault('a reply is less protected than its request');
    if (level > 0 && !this.#clocks.isTimely(message) && pdu.kind !== 'Report')
      throw new PeerFault('a reply is out of date');
    this.#expected.offer({ id, pdu, engineId });
  }
}
