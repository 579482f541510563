// The tracker over HTTP: BEP 3, with compact peers (BEP 23), IPv6 peers (BEP 7) and scrapes (BEP 48).
import { isIPv6 } from 'node:net';
import { MAX_PEERS } from '../../../kit/torrent/fields.ts';
import { peer4, peer6 } from '../../../kit/torrent/packets.ts';
import { ANNOUNCE_EVENTS } from '../../../kit/torrent/tracker-client.ts';
import type { HttpRequest, HttpResponse } from '../../../transport/http-server.ts';
import { type Bencodable, bencode } from '../../../wire/bencode.ts';
import { list } from '../../../wire/layout.ts';
import { answerAnnounce, answerScrape, type TrackerPeer } from './answers.ts';

/** Values are raw bytes, which URLSearchParams would spoil as UTF-8. They come as latin1. */
type Query = (name: string) => string[];

function readQuery(text: string): Query {
  const pairs = text.split('&');
  return (name) =>
    pairs
      .filter((pair) => pair.startsWith(`${name}=`))
      .map((pair) =>
        pair
          .slice(name.length + 1)
          .replace(/%([\da-f]{2})/gi, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16))),
      );
}

const hexOf = (raw: string): string => Buffer.from(raw, 'latin1').toString('hex');

/** A string is the reason for a failure. */
async function announce(peer: TrackerPeer, query: Query): Promise<Bencodable> {
  const [[infoHash = ''], [peerId = '']] = [query('info_hash'), query('peer_id')];
  if (infoHash.length !== 20 || peerId.length !== 20) return 'info_hash and peer_id must be 20 bytes each';
  const number = (name: string, otherwise: number): number => {
    const [digits = ''] = query(name);
    return /^\d+$/.test(digits) ? Math.min(Number(digits), Number.MAX_SAFE_INTEGER) : otherwise;
  };
  const port = number('port', Infinity);
  if (port > 65_535) return 'port must be a number up to 65535';
  const swarm = await answerAnnounce(peer, 'http', {
    infoHash: hexOf(infoHash),
    peerId: Buffer.from(peerId, 'latin1'),
    port,
    event: ANNOUNCE_EVENTS.find((name) => name === query('event')[0]) ?? 'none',
    // A peer that does not say what it lacks is no seeder.
    left: number('left', 1),
    uploaded: number('uploaded', 0),
    downloaded: number('downloaded', 0),
    wanted: number('numwant', MAX_PEERS),
  });
  if (typeof swarm === 'string') return swarm;
  const counts = { interval: swarm.interval, complete: swarm.seeders, incomplete: swarm.leechers };
  if (query('compact')[0] === '0')
    return { ...counts, peers: swarm.peers.map(({ host, port }) => ({ ip: host, port })) };
  const sixes = swarm.peers.filter(({ host }) => isIPv6(host));
  const peers = list(peer4).build(swarm.peers.filter((one) => !sixes.includes(one)));
  return { ...counts, peers, peers6: sixes.length > 0 ? list(peer6).build(sixes) : undefined };
}

async function scrape(peer: TrackerPeer, query: Query): Promise<Bencodable> {
  const hashes = query('info_hash');
  if (hashes.length === 0 || hashes.some(({ length }) => length !== 20)) return 'info_hash must be 20 bytes';
  const counts = await answerScrape(peer, 'http', hashes.map(hexOf));
  if (typeof counts === 'string') return counts;
  const files = counts.map(({ seeders, leechers, completed }, index) => [
    hashes[index],
    { complete: seeders, incomplete: leechers, downloaded: completed },
  ]);
  return { files: Object.fromEntries(files) };
}

export async function respond(peer: TrackerPeer, { method, url }: HttpRequest): Promise<HttpResponse> {
  const [, verb, query = ''] = /^[^?]*\/(announce|scrape)(?:\.php)?(?:\?(.*))?$/.exec(url) ?? [];
  const headers = { 'Content-Type': 'text/plain' };
  if (!verb) return { status: 404, headers, body: Buffer.from('This tracker has /announce and /scrape.\n') };
  if (method !== 'GET') return { status: 405, headers: { Allow: 'GET' }, body: Buffer.alloc(0) };
  const reply = await (verb === 'announce' ? announce : scrape)(peer, readQuery(query));
  return { status: 200, headers, body: bencode(typeof reply === 'string' ? { 'failure reason': reply } : reply) };
}
