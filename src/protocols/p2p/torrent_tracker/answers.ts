// What a tracker answers, whichever way it is asked.
import { z } from 'zod';
import { httpParams } from '../../../kit/over-http.ts';
import type { Peer } from '../../../kit/peer.ts';
import type { ParamsOf } from '../../../kit/server.ts';
import {
  describePeerId,
  lowerCase,
  MAX_PEERS,
  peersOf,
  refuseRequest,
  SAMPLE_HASH,
  sendPeers,
} from '../../../kit/torrent/fields.ts';
import { ANNOUNCE_EVENTS, type Announcement, type Swarm } from '../../../kit/torrent/tracker-client.ts';
import { action, hidden, request, said } from '../../../kit/vocabulary.ts';
import type { Counts, SwarmStore } from '../../../stores/swarms/store.ts';

/** As many as fit in a datagram (BEP 15). */
const MAX_SCRAPED = 74;
const GRACE_SECS = 60;

const who = {
  info_hash: z.string().describe('40 hex digits.'),
  peer_ip: z.string(),
  transport: hidden(z.enum(['http', 'udp'])),
};
const someone = { info_hash: SAMPLE_HASH, peer_ip: '192.0.2.2', transport: 'http' } as const;
const common = { one: true, keys: ['peer_ip', 'info_hash'], normalize: { info_hash: lowerCase } } as const;
const count = z
  .int()
  .min(0)
  .max(2 ** 31 - 1);

export const events = {
  tracker_announce_request: request({
    ...common,
    about: 'A peer joins or leaves the swarm of a torrent, and asks for other peers.',
    fields: {
      ...who,
      port: z.int(),
      event: z.enum(ANNOUNCE_EVENTS),
      client: z.string().describe('The start of its peer id, which names its program.'),
      peer_id: hidden(z.string().describe('In hex.')),
      left: z.int().describe('Bytes that it lacks. A seeder has 0.'),
      uploaded: hidden(z.int()),
      downloaded: hidden(z.int()),
    },
    example: {
      ...someone,
      port: 6881,
      event: 'started',
      client: '-XX0001-',
      peer_id: 'b'.repeat(40),
      left: 0,
      uploaded: 0,
      downloaded: 0,
    },
    answers: {
      accept_announce: action({ about: 'Admit it to the swarm, and tell it the real peers.' }),
      send_peers: sendPeers,
      refuse_request: refuseRequest,
    },
  }),
  tracker_scrape_request: request({
    ...common,
    about: 'A peer asks how large the swarm of a torrent is.',
    fields: who,
    example: someone,
    answers: {
      accept_scrape: action({ about: 'Tell it the real counts.' }),
      send_counts: action({
        about: 'Answer with these counts.',
        fields: { seeders: count, leechers: count, completed: count.default(0) },
      }),
      refuse_request: refuseRequest,
    },
  }),
};

export const params = {
  announce_interval_secs: said(
    z.int().min(1).max(86_400).default(120).describe('How often peers are told to announce.'),
    /\b(?:announce\s+)?interval\s+(?:of\s+)?(\d+)\s*(m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)?\b/i,
    ([, amount, unit]) => Number(amount) * (/^m/i.test(unit ?? '') ? 60 : 1),
  ),
  ...httpParams,
};

export type TrackerPeer = Peer<typeof events, ParamsOf<typeof params>, SwarmStore>;
type Transport = 'http' | 'udp';

/** A string is the reason for a refusal. `fits` says which hosts the reply can carry. */
export async function answerAnnounce(
  peer: TrackerPeer,
  transport: Transport,
  { infoHash, peerId, port, event, left, uploaded, downloaded, wanted }: Announcement & { wanted: number },
  fits: (host: string) => boolean = () => true,
): Promise<Swarm | string> {
  const { host } = peer.remote;
  const fields = {
    info_hash: infoHash,
    peer_ip: host,
    transport,
    port,
    event,
    ...describePeerId(peerId),
    left,
    uploaded,
    downloaded,
  };
  const answer = await peer.ask('tracker_announce_request', fields, { store: () => [{ type: 'accept_announce' }] });
  if (!answer.ok) return `Service ${answer.reason}`;
  const [chosen] = answer.actions;
  const interval = peer.params.announce_interval_secs;
  if (chosen?.type === 'send_peers') {
    const peers = peersOf(chosen.peers).filter((one) => fits(one.host));
    return { interval, seeders: peers.length, leechers: 0, peers };
  }
  if (chosen?.type !== 'accept_announce') return chosen?.reason ?? 'Not allowed';
  const member = { host, port, isSeeder: left === 0 };
  if (event === 'stopped') peer.store.leave(infoHash, member);
  else if (port > 0) peer.store.join(infoHash, member, (2 * interval + GRACE_SECS) * 1000, event === 'completed');
  const others = peer.store
    .members(infoHash)
    .filter((one) => fits(one.host) && (one.host !== host || one.port !== port));
  const most = event === 'stopped' ? 0 : wanted < 0 ? MAX_PEERS : Math.min(wanted, MAX_PEERS);
  // A swarm may be larger than a reply, so each reply starts somewhere else in it.
  const start = others.length > most ? Math.floor(Math.random() * others.length) : 0;
  return {
    interval,
    ...peer.store.counts(infoHash),
    peers: [...others.slice(start), ...others.slice(0, start)].slice(0, most),
  };
}

/** One refused torrent refuses the whole request. */
export async function answerScrape(
  peer: TrackerPeer,
  transport: Transport,
  infoHashes: string[],
): Promise<Counts[] | string> {
  const counts: Counts[] = [];
  for (const info_hash of infoHashes.slice(0, MAX_SCRAPED)) {
    const fields = { info_hash, peer_ip: peer.remote.host, transport };
    const answer = await peer.ask('tracker_scrape_request', fields, { store: () => [{ type: 'accept_scrape' }] });
    if (!answer.ok) return `Service ${answer.reason}`;
    const [chosen] = answer.actions;
    if (chosen?.type === 'send_counts') counts.push(chosen);
    else if (chosen?.type === 'accept_scrape') counts.push(peer.store.counts(info_hash));
    else return chosen?.reason ?? 'Not allowed';
  }
  return counts;
}
