import { type About, rule } from '../../../kit/about.ts';

/** That of what a seeder with no files has. */
const info_hash = '268c7f4538c0c2a928e02587ce740df56f5cbb05';
const client = { sentence: `download ${info_hash}`, steps: [{ type: 'download_torrent', info_hash }] };

export default {
  summary: 'A BitTorrent peer: seeds files, or downloads a torrent from one peer',
  keywords: ['bittorrent seeder', 'bittorrent peer', 'torrent seeder', 'bit torrent', 'seeder'],
  aliases: { bittorrent: {} },
  namesPorts: true,
  supports: [
    'seeding the file store as one torrent, of one file or several',
    'a .torrent file and a magnet link',
    'metadata from peers (BEP 9 and 10)',
    'announcing to HTTP and UDP trackers and to DHT nodes',
    'downloading from one peer, with each piece checked',
  ],
  lacks: [
    'encryption, uTP, peer exchange and the fast extension',
    'version 2 torrents, though the client reads hybrid ones',
    'connecting out from the seeder, and choking',
    "in the client: several peers, resuming, and using a torrent's trackers",
  ],
  notes: [
    'It is for testing and observation, not for protecting real traffic. [BitTorrent](../services/bittorrent.md) shows the three protocols together.',
    'The torrent is made when the server starts, and again when an update changes its data. It has up to 2,048 pieces of at least 16 KiB. With no files it seeds `text` as hello.txt. It announces only to `trackers` and `dht_nodes`, and to a node that those name only if `allow_targets` has it.',
    'A refusal, or a failure to answer, closes the connection. An instruction has the model decide on each handshake, and not on each piece. An encrypted handshake is counted as malformed and closed, and aria2 then tries plain text.',
    'The client writes only under `local_path`, replaces nothing, and leaves nothing of a download that fails. It refuses a torrent with a name that is empty, `.` or `..`, or that holds a slash, a backslash or a control character. Metadata has up to 8 MiB, and a piece 64 MiB.',
  ],
  peers: { server: ['aria2', 'libtorrent'], client: ['aria2', 'libtorrent'] },
  examples: [
    {
      server: {
        sentence: 'BitTorrent seeder that refuses 192.0.2.9, and gives every piece to others',
        event_handlers: [
          rule('peer_handshake', { peer_ip: '192.0.2.9' }, { type: 'refuse_peer' }),
          rule('peer_piece_request', undefined, { type: 'allow_peer' }),
        ],
      },
      client,
      prints: 'Hello over BitTorrent.\n',
    },
    { server: { sentence: 'BitTorrent seeder that admits only peers whose program seems up to date' }, client },
  ],
} satisfies About;
