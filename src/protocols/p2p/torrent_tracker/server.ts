import { shellWord } from '../../../base/text.ts';
import { isHttps, overHttp } from '../../../kit/over-http.ts';
import { overUdp, type Send } from '../../../kit/over-udp.ts';
import { defineServer, type Listener } from '../../../kit/server.ts';
import { hashField, SAMPLE_HASH } from '../../../kit/torrent/fields.ts';
import { NO_CONNECTION, peerLike, trackerReply, trackerRequest } from '../../../kit/torrent/packets.ts';
import { Tickets } from '../../../kit/torrent/tickets.ts';
import { percentEncoded, TRACKER_PORT } from '../../../kit/torrent/tracker-client.ts';
import { swarmsKind } from '../../../stores/swarms/store.ts';
import { formatAddress } from '../../../transport/address.ts';
import { PeerFault } from '../../../wire/fault.ts';
import { decode, list, type ValueOf } from '../../../wire/layout.ts';
import { answerAnnounce, answerScrape, events, params, type TrackerPeer } from './answers.ts';
import { respond } from './http.ts';

/** BEP 15 has a tracker accept a connection id for two minutes. */
const CONNECTION_MS = 120_000;

async function serveDatagram(ids: Tickets, peer: TrackerPeer, data: Buffer, send: Send): Promise<void> {
  const { connection, body } = decode(trackerRequest, data);
  const { host } = peer.remote;
  const reply = (packet: ValueOf<typeof trackerReply>): void => send(trackerReply.build(packet));
  if (body.type === 'connect' && connection.equals(NO_CONNECTION))
    return reply({ type: 'connect', value: { ...body.value, connection: ids.issue(host) } });
  if (body.type !== 'announce' && body.type !== 'scrape') throw new PeerFault('a datagram is no tracker request');
  if (!ids.admits(host, connection)) throw new PeerFault('a connection id is forged or too old');
  const { transaction } = body.value;
  const refuse = (reason: string): void =>
    reply({ type: 'error', value: { transaction, message: Buffer.from(reason) } });
  if (body.type === 'scrape') {
    const counts = await answerScrape(peer, 'udp', body.value.infoHashes);
    return typeof counts === 'string' ? refuse(counts) : reply({ type: 'scrape', value: { transaction, counts } });
  }
  const event = typeof body.value.event === 'string' ? body.value.event : 'none';
  const layout = peerLike(host);
  const swarm = await answerAnnounce(peer, 'udp', { ...body.value, event }, (other) => peerLike(other) === layout);
  if (typeof swarm === 'string') return refuse(swarm);
  reply({ type: 'announce', value: { ...swarm, transaction, peers: list(layout).build(swarm.peers) } });
}

const listenUdp: Listener = (address, host) => {
  const ids = new Tickets(CONNECTION_MS);
  const serve = (peer: TrackerPeer, data: Buffer, send: Send): Promise<void> => serveDatagram(ids, peer, data, send);
  return overUdp(serve, { independent: true })(address, host);
};

export default defineServer({
  port: TRACKER_PORT,
  timeouts: [30, 60],
  params,
  events,
  store: swarmsKind,
  stateless: true,
  listeners: [overHttp(respond), Object.assign(listenUdp, { isDatagram: true })],
  tryWith(address, given, { info_hash }) {
    const query = `info_hash=${percentEncoded(hashField.safeParse(info_hash).data ?? SAMPLE_HASH)}&peer_id=${'b'.repeat(20)}&port=0&compact=0`;
    const url = `${isHttps(given) ? 'https' : 'http'}://${formatAddress(address)}/announce?${query}`;
    return `curl ${isHttps(given) ? '-k ' : ''}${shellWord(url)}`;
  },
});
