import { expect, test } from 'vitest';
import { plan } from '../../src/planner/planner.ts';
import { testLog } from '../support/engine.ts';
import { scratch } from '../support/scratch.ts';

const HASH = 'c0'.repeat(20);
const server = (protocol, more) => ({ type: 'open_server', protocol, ...more });
const seeder = (startup_params, more) =>
  server('torrent_peer', { data: './pub', ...(startup_params && { startup_params }), ...more });
const client = (protocol, remote_addr, startup_params) => ({
  type: 'open_client',
  protocol,
  remote_addr,
  startup_params,
});

test.for([
  ['bittorrent', server('torrent_peer')],
  ['BitTorrent seeder for ./pub', seeder()],
  ['BitTorrent seeder on port 7000 for ./pub', seeder(undefined, { port: 7000 })],
  ['seed ./pub over BitTorrent', seeder()],
  ['BitTorrent seeder for ./pub, write pub.torrent', seeder({ torrent_path: 'pub.torrent' })],
  [
    'BitTorrent seeder for ./pub, announce to http://127.0.0.1:6969/announce and udp://127.0.0.1:6969',
    seeder({ trackers: ['http://127.0.0.1:6969/announce', 'udp://127.0.0.1:6969'] }),
  ],
  ['BitTorrent seeder for ./pub with DHT node 127.0.0.1:6881', seeder({ dht_nodes: ['127.0.0.1:6881'] })],
  ['BitTorrent tracker on port 7000', server('torrent_tracker', { port: 7000 })],
  ['UDP BitTorrent tracker', server('torrent_tracker')],
  ['BitTorrent DHT node on port 7000', server('torrent_dht', { port: 7000 })],
  [
    'DHT node that joins 127.0.0.1:7000',
    server('torrent_dht', { startup_params: { bootstrap_nodes: ['127.0.0.1:7000'] } }),
  ],
  [
    `BitTorrent client to 127.0.0.1:7000 for magnet:?xt=urn:btih:${HASH}&dn=pub&x.pe=127.0.0.1:7000`,
    client('torrent_peer', '127.0.0.1:7000', { info_hash: `magnet:?xt=urn:btih:${HASH}&dn=pub&x.pe=127.0.0.1:7000` }),
  ],
  ['torrent_dht client to 127.0.0.1:7000', client('torrent_dht', '127.0.0.1:7000')],
  [
    `BitTorrent client to 127.0.0.1:7000, download ${HASH} into ./got`,
    client('torrent_peer', '127.0.0.1:7000', { info_hash: HASH, local_path: './got' }),
  ],
  [
    'BitTorrent tracker on 6969 and BitTorrent seeder on 6882 for ./pub, announce to http://127.0.0.1:6969/announce',
    server('torrent_tracker', { port: 6969 }),
    seeder({ trackers: ['http://127.0.0.1:6969/announce'] }, { port: 6882 }),
  ],
])('needs no model: %s', async ([sentence, ...actions]) => {
  expect(await plan(sentence, { log: testLog().log, root: scratch({ 'pub/a.txt': 'text' }) })).toEqual(actions);
});
