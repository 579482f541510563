// The asking side of the DHT (BEP 5), for a node, the DHT's client and the seeder.
import { randomBytes } from 'node:crypto';
import { isIPv6 } from 'node:net';
import { clip, oneLine } from '../../base/text.ts';
import { type Address, formatAddress, localHostFor, parseTarget } from '../../transport/address.ts';
import { bindUdp, resolveHost } from '../../transport/udp.ts';
import { ipBytes, ipText } from '../../wire/addresses.ts';
import { type Bencodable, bdecodeDict, bencode, type Dict } from '../../wire/bencode.ts';
import { PeerFault } from '../../wire/fault.ts';
import { decode } from '../../wire/layout.ts';
import type { Link } from '../client.ts';
import { Expected, listenerFor } from '../packet-client.ts';
import { DHT_PORT } from './fields.ts';
import { hash, nodes4, nodes6, peer4, peer6 } from './packets.ts';

export const BUCKET_SIZE = 8;
const MAX_KRPC_BYTES = 4096;
const MAX_ASKED = 32;
const AT_ONCE = 4;
const RESEND_MS = 2000;
/** A node that is only heard of is often gone. */
const HEARSAY_MS = 3000;

export interface DhtNode extends Address {
  id: string;
}

export interface Reply extends DhtNode {
  nodes: DhtNode[];
  peers: Address[];
  token?: Buffer;
}

type Owner = Pick<Link, 'signal' | 'warn' | 'ended' | 'mayReach'>;

/** The node answered with an error. */
export class DhtRefusal extends Error {}

export function readKrpc(data: Buffer): Dict {
  if (data.length > MAX_KRPC_BYTES) throw new PeerFault(`a DHT message is over ${MAX_KRPC_BYTES} bytes`);
  const message = bdecodeDict(data);
  if ((message.bytes('t')?.length ?? Infinity) > 32) throw new PeerFault('a DHT message has no usable transaction id');
  return message;
}

export function distance(one: string, other: string): bigint {
  return BigInt(`0x${one}`) ^ BigInt(`0x${other}`);
}

export function nearest<N extends DhtNode>(nodes: readonly N[], target: string): N[] {
  const measured = nodes.map((node) => ({ node, away: distance(node.id, target) }));
  measured.sort((a, b) => Number(a.away - b.away));
  return measured.slice(0, BUCKET_SIZE).map(({ node }) => node);
}

/** The address in the spelling that its replies come from. */
export async function resolveNode(node: string | Address): Promise<Address> {
  const { host, port, tap } = typeof node === 'string' ? (parseTarget(node, DHT_PORT) as Address) : node;
  return { host: ipText(ipBytes(await resolveHost(host))), port, tap };
}

function replyOf(message: Dict, { host, port }: Address): Reply | DhtRefusal {
  if (String(message.bytes('y')) === 'e') {
    const [code, text] = message.list('e') ?? [];
    const reason = Buffer.isBuffer(text) ? clip(oneLine(text.toString()), 300) : 'no reason given';
    return new DhtRefusal(typeof code === 'number' ? `${reason} (${code})` : reason);
  }
  const values = message.dict('r');
  const id = values?.bytes('id', 20);
  if (!values || !id) throw new PeerFault("a DHT reply lacks its node's id");
  const compact = (key: string): Buffer => values.bytes(key) ?? Buffer.alloc(0);
  const nodes = [...decode(nodes4, compact('nodes')), ...decode(nodes6, compact('nodes6'))];
  const peers = (values.list('values') ?? []).flatMap((peer) =>
    Buffer.isBuffer(peer) && [6, 18].includes(peer.length) ? [decode(peer.length === 6 ? peer4 : peer6, peer)] : [],
  );
  return { id: id.toString('hex'), host, port, nodes, peers, token: values.bytes('token') };
}

export class Krpc {
  #owner: Owner;
  #expected: Expected<{ key: string; reply: Reply | DhtRefusal }>;
  #send: (data: Buffer, to: Address) => void;
  #timeoutMs: number;
  #id: string;
  #isNode: boolean;

  /** Without `nodeId` it is read-only (BEP 43), so that others do not take it for a node. */
  constructor(owner: Owner, send: (data: Buffer, to: Address) => void, timeoutMs: number, nodeId?: string) {
    this.#owner = owner;
    this.#expected = new Expected(owner);
    this.#send = send;
    this.#timeoutMs = timeoutMs;
    this.#id = nodeId ?? randomBytes(20).toString('hex');
    this.#isNode = nodeId !== undefined;
  }

  /** Takes a reply or an error. */
  hear(message: Dict, from: Address): void {
    const key = `${formatAddress(from)} ${message.bytes('t')?.toString('hex')}`;
    if (!this.#expected.offer({ key, reply: replyOf(message, from) }))
      throw new PeerFault('a DHT reply answers nothing that is asked');
  }

  async query(to: Address, method: string, args: Record<string, Bencodable>, ms = this.#timeoutMs): Promise<Reply> {
    const t = randomBytes(4);
    const a = { ...args, id: hash.build(this.#id) };
    const data = bencode({ t, y: 'q', q: method, a, ro: this.#isNode ? undefined : 1 });
    const wanted = `${formatAddress(to)} ${t.toString('hex')}`;
    const send = (): void => this.#send(data, to);
    const heard = await this.#expected.next(({ key }) => key === wanted, { ms, send, resendMs: RESEND_MS });
    if (!heard) throw new Error(`no reply in ${ms / 1000} s`);
    if (heard.reply instanceof DhtRefusal) throw heard.reply;
    return heard.reply;
  }

  /** Asks `first`, which must answer, and then ever nearer nodes among those that the owner may reach. */
  async lookUp(first: Address, method: 'find_node' | 'get_peers', target: string): Promise<Reply[]> {
    const args = { [method === 'find_node' ? 'target' : 'info_hash']: hash.build(target) };
    const replies = [await this.query(first, method, args)];
    const asked = new Set([formatAddress(first)]);
    const isOpen = (node: DhtNode): boolean =>
      node.port > 0 &&
      node.id !== this.#id &&
      isIPv6(node.host) === isIPv6(first.host) &&
      this.#owner.mayReach(node, true);
    while (asked.size < MAX_ASKED) {
      const heardOf = new Map(replies.flatMap(({ nodes }) => nodes).map((node) => [formatAddress(node), node]));
      const next = nearest([...heardOf.values()].filter(isOpen), target)
        .filter((node) => !asked.has(formatAddress(node)))
        .slice(0, Math.min(AT_ONCE, MAX_ASKED - asked.size));
      if (next.length === 0) break;
      for (const node of next) asked.add(formatAddress(node));
      const ms = Math.min(HEARSAY_MS, this.#timeoutMs);
      for (const outcome of await Promise.allSettled(next.map((node) => this.query(node, method, args, ms))))
        if (outcome.status === 'fulfilled') replies.push(outcome.value);
    }
    return replies;
  }

  /** Gives the nodes that took the announcement, of which there is at least one. */
  async announce(first: Address, infoHash: string, port: number): Promise<Reply[]> {
    const willing = (await this.lookUp(first, 'get_peers', infoHash)).filter(({ token }) => token);
    const outcomes = await Promise.allSettled(
      nearest(willing, infoHash).map((node) =>
        this.query(node, 'announce_peer', { info_hash: hash.build(infoHash), port, token: node.token as Buffer }),
      ),
    );
    const took = outcomes.flatMap((outcome) => (outcome.status === 'fulfilled' ? [outcome.value] : []));
    if (took.length > 0) return took;
    throw outcomes.find((outcome) => outcome.status === 'rejected')?.reason ?? new DhtRefusal('no token was given');
  }
}

/** A read-only asker on a socket of its own, from which `node` can be reached. */
export async function openKrpc(
  owner: Owner,
  node: Address,
  timeoutMs: number,
): Promise<{ krpc: Krpc; close(): Promise<void> }> {
  const krpc = new Krpc(owner, (data, to) => socket.send(data, to), timeoutMs);
  const listener = listenerFor<Buffer, Address>(owner, (data, from) => {
    const message = readKrpc(data);
    if (String(message.bytes('y')) !== 'q') krpc.hear(message, from);
  });
  const socket = await bindUdp({ host: localHostFor(node.host), port: 0, tap: node.tap }, listener);
  return { krpc, close: () => socket.stop() };
}
