// One TLS connection: its handshake, and the circuits on it (tor-spec, "Negotiating and initializing channels").
import { randomBytes } from 'node:crypto';
import type { Session } from '../../../kit/peer.ts';
import type { Address } from '../../../transport/address.ts';
import type { Connection } from '../../../transport/connection.ts';
import { ipBytes } from '../../../wire/addresses.ts';
import { PeerFault } from '../../../wire/fault.ts';
import { decode, u16, u32 } from '../../../wire/layout.ts';
import { Circuit, Stream } from './circuit.ts';
import { descriptorOf } from './descriptor.ts';
import { type Agreement, answerFast, answerNtor } from './handshakes.ts';
import type { RelayIdentity } from './identity.ts';
import type { RelayMessage } from './onion-layer.ts';
import {
  authChallenge,
  BODY_BYTES,
  CELL,
  create2,
  created2,
  DESTROY_REASON,
  END_REASON,
  netinfo,
  versions,
} from './packets.ts';
import { serveDirectory, serveTarget } from './streams.ts';
import type { TorPeer } from './vocabulary.ts';

const LINK_VERSIONS = [4, 5];
const ED25519_AUTHENTICATION = 3;
const MAX_CIRCUITS = 64;
const MAX_STREAMS = 16;

interface Cell {
  id: number;
  command: number;
  body: Buffer;
}

function hasOwnLength(command: number): boolean {
  return command === CELL.VERSIONS || command >= CELL.VPADDING;
}

export class RelayLink {
  #peer: TorPeer;
  #connection: Connection;
  #identity: RelayIdentity;
  #local: Address;
  #circuits = new Map<number, Circuit>();
  #streams = 0;

  constructor(peer: TorPeer, connection: Connection, identity: RelayIdentity, local: Address) {
    this.#peer = peer;
    this.#connection = connection;
    this.#identity = identity;
    this.#local = local;
  }

  async serve(): Promise<void> {
    if (!(await this.#greet())) return;
    let isOpen = false;
    try {
      for (let cell = await this.#read(4); cell; cell = await this.#read(4)) {
        const { id, command, body } = cell;
        if (command === CELL.NETINFO) isOpen = true;
        else if (command === CELL.RELAY || command === CELL.RELAY_EARLY) this.#relay(id, body);
        else if (command === CELL.DESTROY) this.#forget(id);
        else if ([CELL.CREATE, CELL.CREATE_FAST, CELL.CREATE2].includes(command)) {
          if (!isOpen) throw new PeerFault('a circuit is asked for before NETINFO');
          await this.#create(cell);
        }
      }
    } finally {
      for (const id of this.#circuits.keys()) this.#forget(id);
    }
  }

  async #read(idBytes: number): Promise<Cell | undefined> {
    const head = await this.#connection.readExactly(idBytes + 1);
    if (!head) return undefined;
    const command = head.readUInt8(idBytes);
    const body = await (hasOwnLength(command)
      ? this.#connection.readFrame({ lengthBytes: 2, maxBytes: 0xffff })
      : this.#connection.readExactly(BODY_BYTES));
    return body && { id: head.readUIntBE(0, idBytes), command, body };
  }

  #send(id: number, command: number, body: Buffer): void {
    const framed = hasOwnLength(command) ? [u16.build(body.length), body] : [Buffer.concat([body], BODY_BYTES)];
    // Circuit ids have two bytes until the versions are agreed.
    const width = command === CELL.VERSIONS ? u16 : u32;
    this.#connection.write(Buffer.concat([width.build(id), Buffer.of(command), ...framed]));
  }

  async #greet(): Promise<boolean> {
    const first = await this.#read(2);
    if (!first) return false;
    if (first.command !== CELL.VERSIONS) throw new PeerFault('a link must start with VERSIONS');
    if (!decode(versions, first.body).some((version) => LINK_VERSIONS.includes(version)))
      throw new PeerFault('the peer has neither link version 4 nor 5');
    const addressOf = ({ host }: Address) => ({ type: host.includes(':') ? 6 : 4, value: ipBytes(host) });
    const time = Math.floor(Date.now() / 1000);
    this.#send(0, CELL.VERSIONS, versions.build(LINK_VERSIONS));
    this.#send(0, CELL.CERTS, this.#identity.certs);
    this.#send(
      0,
      CELL.AUTH_CHALLENGE,
      authChallenge.build({ challenge: randomBytes(32), methods: [ED25519_AUTHENTICATION] }),
    );
    this.#send(
      0,
      CELL.NETINFO,
      netinfo.build({ time, theirs: addressOf(this.#peer.remote), ours: [addressOf(this.#local)] }),
    );
    return true;
  }

  async #create({ id, command, body }: Cell): Promise<void> {
    if (id === 0 || this.#circuits.has(id)) throw new PeerFault('a circuit id is zero or in use');
    if (this.#circuits.size >= MAX_CIRCUITS)
      return this.#destroy(id, 'RESOURCELIMIT', `a link has at most ${MAX_CIRCUITS}`);
    const handshake = command === CELL.CREATE_FAST ? 'fast' : 'ntor';
    const asked = command === CELL.CREATE2 ? decode(create2, body) : undefined;
    let agreed: Agreement | undefined;
    if (handshake === 'fast') agreed = answerFast(body);
    else if (asked?.type === 'ntor') agreed = answerNtor(asked.data, this.#identity);
    if (!agreed) return this.#destroy(id, 'PROTOCOL', "it is neither CREATE_FAST nor ntor with this run's keys");
    if (handshake === 'fast') this.#send(id, CELL.CREATED_FAST, agreed.reply);
    else this.#send(id, CELL.CREATED2, created2.build(agreed.reply));
    const carrier = {
      send: (cell: Buffer) => this.#send(id, CELL.RELAY, cell),
      drained: () => this.#connection.drained(),
    };
    this.#circuits.set(id, new Circuit(id, agreed.keys, carrier));
    await this.#peer.ask('tor_circuit_created', { circuit_id: id, handshake });
  }

  #relay(id: number, body: Buffer): void {
    // Cells may cross a DESTROY on their way.
    const circuit = this.#circuits.get(id);
    const message = circuit?.receive(body);
    if (!circuit || !message) return;
    const { command } = message;
    if (command === 'EXTEND' || command === 'EXTEND2') this.#destroy(id, 'CONNECTFAILED', 'this relay extends none');
    else if (command === 'RESOLVE') circuit.send('END', message.stream, Buffer.of(END_REASON.EXITPOLICY));
    else if (command === 'BEGIN' || command === 'BEGIN_DIR') this.#begin(circuit, message);
  }

  #begin(circuit: Circuit, { command, stream: id, data }: RelayMessage): void {
    if (id === 0 || circuit.streams.has(id)) throw new PeerFault('a stream id is zero or in use');
    const stream = new Stream(circuit, id);
    if (this.#streams >= MAX_STREAMS) {
      stream.end('RESOURCELIMIT');
      return;
    }
    this.#streams++;
    const asker: Pick<TorPeer, 'ask'> = {
      ask: (...question) => this.#connection.answering(Promise.resolve(this.#peer.ask(...question))),
    };
    const served =
      command === 'BEGIN'
        ? serveTarget(asker, stream, data)
        : serveDirectory(asker, stream, (path) => this.#ownDocument(path));
    void served
      .catch((error: unknown) => {
        if (!stream.signal.aborted) (this.#peer as unknown as Session).fault(error);
        stream.end('TORPROTOCOL');
      })
      .finally(() => this.#streams--);
  }

  #ownDocument(path: string): string | undefined {
    const paths = ['/tor/server/authority', `/tor/server/fp/${this.#identity.fingerprint.toString('hex')}`];
    return paths.includes(path.toLowerCase())
      ? descriptorOf(this.#identity, this.#peer.params.nickname, this.#local)
      : undefined;
  }

  #destroy(id: number, reason: keyof typeof DESTROY_REASON, why: string): void {
    this.#peer.warn(`refused a circuit: ${why}`);
    this.#forget(id);
    this.#send(id, CELL.DESTROY, Buffer.of(DESTROY_REASON[reason]));
  }

  #forget(id: number): void {
    this.#circuits.get(id)?.close();
    this.#circuits.delete(id);
  }
}
