// A node of the mainline DHT (BEP 5), on IPv4 or IPv6 (BEP 32).
import { randomBytes } from 'node:crypto';
import { isIPv6 } from 'node:net';
import { messageOf } from '../../../base/errors.ts';
import type { MaybeAsync } from '../../../base/maybe-async.ts';
import { type Send, udpStation } from '../../../kit/over-udp.ts';
import type { Answer, Peer } from '../../../kit/peer.ts';
import { defineServer, type ParamsOf } from '../../../kit/server.ts';
import { later, type Station } from '../../../kit/station.ts';
import {
  DHT_PORT,
  HOST_AND_PORT,
  hashField,
  listAfter,
  MAX_PEERS,
  nodesField,
  peersOf,
} from '../../../kit/torrent/fields.ts';
import { Krpc, readKrpc, resolveNode } from '../../../kit/torrent/krpc.ts';
import { hash, nodes4, nodes6, peerLike } from '../../../kit/torrent/packets.ts';
import { Tickets } from '../../../kit/torrent/tickets.ts';
import { type ActionOf, said } from '../../../kit/vocabulary.ts';
import { type SwarmStore, swarmsKind } from '../../../stores/swarms/store.ts';
import { formatAddress } from '../../../transport/address.ts';
import type { DatagramSocket } from '../../../transport/udp.ts';
import { type Bencodable, bencode, type Dict } from '../../../wire/bencode.ts';
import { PeerFault } from '../../../wire/fault.ts';
import { events } from './events.ts';
import { RoutingTable } from './routing-table.ts';

const MINUTE_MS = 60_000;
const [TOKEN_MS, PEER_LIFE_MS, REFRESH_MS, RETRY_MS, REPLY_MS] = [
  5 * MINUTE_MS,
  30 * MINUTE_MS,
  5 * MINUTE_MS,
  15_000,
  5000,
];
const [GENERIC_ERROR, SERVER_ERROR, PROTOCOL_ERROR, UNKNOWN_METHOD] = [201, 202, 203, 204];
const METHODS = ['ping', 'find_node', 'get_peers', 'announce_peer'];

const params = {
  node_id: said(
    hashField.optional().describe('40 hex digits. Without it, a random one.'),
    /\b(?:node\s+)?id\s+([\da-f]{40})\b/i,
  ),
  bootstrap_nodes: said(
    nodesField.describe('The nodes to join, each host:port. There are none by default.'),
    ...listAfter(String.raw`(?:that\s+)?(?:bootstrap\w*(?:\s+(?:from|via|nodes?))?|join(?:s|ing)?)`, HOST_AND_PORT),
  ),
};

type NodePeer = Peer<typeof events, ParamsOf<typeof params>, SwarmStore>;
type Choice = ActionOf<typeof events.dht_get_peers_query.answers>;

interface Query {
  method: string;
  nodeId: string;
  /** The info hash, or the id that is looked for. */
  target: string;
  port: number;
}

/** A string says what is wrong with it. */
function readQuery(method: string, args: Dict | undefined, sourcePort: number): Query | string {
  const key = method === 'ping' ? 'id' : method === 'find_node' ? 'target' : 'info_hash';
  const [nodeId, target] = ['id', key].map((name) => args?.bytes(name, 20)?.toString('hex'));
  if (!nodeId || !target) return `${nodeId ? key : 'id'} must be 20 bytes`;
  const port = method !== 'announce_peer' || args?.count('implied_port') ? sourcePort : args?.count('port');
  return port && port < 65_536 ? { method, nodeId, target, port } : 'port must be from 1 to 65535';
}

function ask(peer: NodePeer, { method, nodeId, target, port }: Query): MaybeAsync<Answer<Choice>> {
  const who = { peer_ip: peer.remote.host, node_id: nodeId };
  const options = { store: () => [{ type: 'answer_query' } as const] };
  if (method === 'ping') return peer.ask('dht_ping_query', who, options);
  if (method === 'find_node') return peer.ask('dht_find_node_query', { target, ...who }, options);
  if (method === 'get_peers') return peer.ask('dht_get_peers_query', { info_hash: target, ...who }, options);
  return peer.ask('dht_announce_peer_query', { info_hash: target, port, ...who }, options);
}

function startNode(own: NodePeer, socket: DatagramSocket): Station<NodePeer, Buffer, Send> {
  const id = own.params.node_id ?? randomBytes(20).toString('hex');
  const [table, tokens] = [new RoutingTable(id), new Tickets(TOKEN_MS)];
  const owner = { signal: own.signal, warn: own.warn.bind(own), mayReach: own.mayReach.bind(own), ended() {} };
  const krpc = new Krpc(owner, socket.send, REPLY_MS, id);

  for (const node of own.params.bootstrap_nodes) {
    const joining = later(own, 0, async () => {
      try {
        for (const reply of await krpc.lookUp(await resolveNode(node), 'find_node', id)) table.add(reply);
        joining.restart(REFRESH_MS);
      } catch (error) {
        if (!own.signal.aborted) own.warn(`cannot join ${node}: ${messageOf(error)}`);
        joining.restart(RETRY_MS);
      }
    });
  }

  function carryOut(
    peer: NodePeer,
    { method, target, port }: Query,
    choice: Choice,
  ): Record<string, Bencodable | undefined> {
    const { host } = peer.remote;
    if (method === 'announce_peer') peer.store.join(target, { host, port, isSeeder: false }, PEER_LIFE_MS);
    if (method === 'announce_peer' || method === 'ping') return {};
    const near = table.nearest(target, peer.remote);
    const nodes = isIPv6(host) ? { nodes6: nodes6.build(near) } : { nodes: nodes4.build(near) };
    if (method === 'find_node') return nodes;
    const peers =
      choice.type === 'send_peers'
        ? peersOf(choice.peers)
        : peer.store.members(target).filter((one) => isIPv6(one.host) === isIPv6(host));
    const values = peers.slice(0, MAX_PEERS).map((one) => peerLike(one.host).build(one));
    return { ...nodes, token: tokens.issue(`${host} ${target}`), values: values.length > 0 ? values : undefined };
  }

  async function hear(peer: NodePeer, data: Buffer, send: Send): Promise<void> {
    const message = readKrpc(data);
    if (String(message.bytes('y')) !== 'q') return krpc.hear(message, peer.remote);
    const [t, method, args] = [message.bytes('t'), String(message.bytes('q')), message.dict('a')];
    const fail = (code: number, reason: string): void => send(bencode({ t, y: 'e', e: [code, reason] }));
    const blame = (reason: string): PeerFault => {
      fail(PROTOCOL_ERROR, reason);
      return new PeerFault(`${method}: ${reason}`);
    };
    if (!METHODS.includes(method)) return fail(UNKNOWN_METHOD, 'Method unknown');
    const query = readQuery(method, args, peer.remote.port);
    if (typeof query === 'string') throw blame(query);
    const token = args?.bytes('token') ?? Buffer.alloc(0);
    if (method === 'announce_peer' && !tokens.admits(`${peer.remote.host} ${query.target}`, token))
      throw blame('the token is forged or too old');
    const answer = await ask(peer, query);
    if (!answer.ok) return fail(SERVER_ERROR, `Service ${answer.reason}`);
    const [choice] = answer.actions;
    if (!choice || choice.type === 'ignore_query') return;
    if (choice.type === 'refuse_request') return fail(GENERIC_ERROR, choice.reason);
    send(bencode({ t, y: 'r', r: { id: hash.build(id), ...carryOut(peer, query, choice) } }));
    if (!message.count('ro')) table.add({ ...peer.remote, id: query.nodeId });
  }

  return { hear };
}

export default defineServer({
  port: DHT_PORT,
  timeouts: [60, 60],
  params,
  events,
  store: swarmsKind,
  stateless: true,
  listeners: [udpStation({}, startNode)],
  tryWith: (address) => `netget "torrent_dht client to ${formatAddress(address)}"`,
});
