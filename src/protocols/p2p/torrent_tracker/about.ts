import { type About, rule } from '../../../kit/about.ts';

const [FIRST, SECOND] = ['a'.repeat(40), 'b'.repeat(40)];
const announce = (info_hash: string) => ({
  sentence: `announce ${info_hash}`,
  steps: [{ type: 'tracker_announce', info_hash }],
});

export default {
  summary: 'BitTorrent tracker over HTTP and UDP: tells the peers of a torrent about each other',
  keywords: ['bittorrent tracker', 'bit torrent tracker', 'bt tracker'],
  supports: [
    'announce and scrape, over HTTP and UDP on one port',
    'compact and spelled-out peers, and IPv6',
    'connection ids, which take no memory',
    'swarms in a store, which `data` may start with fixed seeders',
  ],
  lacks: [
    'a scrape of all torrents',
    'passkeys and ratios',
    'the `ip` parameter, which is never believed',
    'WebSocket trackers',
  ],
  notes: [
    'It is for testing and observation, not for protecting real traffic. [BitTorrent](../services/bittorrent.md) shows the three protocols together.',
    'A bare tracker admits every torrent. A peer is forgotten after two intervals and a minute. A reply has up to 50 peers, a scrape 74 torrents, a swarm 2,000 peers and the store 100,000, past which the oldest makes room. Each torrent of a scrape is one event, and one refusal refuses them all.',
    'A connection id is bound to an IP address and lasts two to four minutes. A datagram with any other is dropped and counted. When nothing can answer, the failure reason is "Service unavailable".',
  ],
  peers: { server: ['aria2', 'libtorrent'], client: ['opentracker'] },
  examples: [
    {
      server: {
        sentence: `BitTorrent tracker that answers ${FIRST} with the peer 192.0.2.1:6881, and refuses 192.0.2.66 with "Go away"`,
        event_handlers: [
          rule('tracker_announce_request', { info_hash: FIRST }, { type: 'send_peers', peers: ['192.0.2.1:6881'] }),
          rule('tracker_announce_request', { peer_ip: '192.0.2.66' }, { type: 'refuse_request', reason: 'Go away' }),
        ],
      },
      client: announce(FIRST),
      prints: '192.0.2.1:6881\n',
    },
    {
      server: {
        sentence: `BitTorrent tracker that admits only ${FIRST}, and refuses others with "Unknown torrent"`,
        event_handlers: [
          rule('tracker_announce_request', { info_hash: FIRST }, { type: 'accept_announce' }),
          rule('tracker_announce_request', undefined, { type: 'refuse_request', reason: 'Unknown torrent' }),
        ],
      },
      client: { ...announce(SECOND), startup_params: { transport: 'udp' } },
      prints: 'Refused: Unknown torrent\n',
    },
    { server: { sentence: 'BitTorrent tracker that invents a few peers in 192.0.2.0/24' }, client: announce(FIRST) },
  ],
} satisfies About;
