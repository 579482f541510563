import { type About, rule } from '../../../kit/about.ts';

const info_hash = 'a'.repeat(40);
const client = { sentence: `get the peers of ${info_hash}`, steps: [{ type: 'dht_get_peers', info_hash }] };

export default {
  summary: "A node of BitTorrent's DHT: finds the peers of a torrent with no tracker",
  keywords: ['bittorrent dht node', 'bittorrent dht', 'mainline dht node', 'mainline dht', 'dht node', 'dht'],
  namesPorts: true,
  supports: [
    'ping, find_node, get_peers and announce_peer, with tokens and implied_port',
    'IPv4 and IPv6, and read-only nodes',
    'joining the nodes that the operator names',
    'swarms in a store, which a tracker may share',
  ],
  lacks: [
    'stored items (BEP 44), samples and scrapes',
    'node ids that follow from an address (BEP 42)',
    '`want`: a node is told of its own family',
  ],
  notes: [
    'It is for testing and observation, not for protecting real traffic. [BitTorrent](../services/bittorrent.md) shows the three protocols together.',
    'It has no bootstrap nodes of its own. It contacts those in `bootstrap_nodes`, and a node that they name only if `allow_targets` has it. The client is a read-only node, under the same rule. A look-up asks 32 nodes at most.',
    'A node whose query was answered is in the routing table for 15 minutes. It is not pinged first, so a forged source can take a place there. An announced peer is kept for 30 minutes. A message has up to 4 KiB, and a reply 50 peers.',
    'A token is bound to an IP address and a torrent, and lasts five to ten minutes. Any other gets error 203 and is counted, and a reply to nothing is dropped and counted. A refusal is error 201. When nothing can answer, the error is 202.',
  ],
  peers: { server: ['aria2', 'libtorrent'], client: ['libtorrent', 'aria2'] },
  examples: [
    {
      server: {
        sentence: `DHT node that answers ${info_hash} with the peer 192.0.2.1:6881, and refuses every announcement`,
        event_handlers: [
          rule('dht_get_peers_query', { info_hash }, { type: 'send_peers', peers: ['192.0.2.1:6881'] }),
          rule('dht_announce_peer_query', undefined, { type: 'refuse_request', reason: 'Not allowed' }),
        ],
      },
      client,
      prints: '192.0.2.1:6881\n',
    },
    { server: { sentence: 'DHT node that invents a few peers in 192.0.2.0/24' }, client },
  ],
} satisfies About;
