import { chmodSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { commandToTry } from '../../src/engine/announce.ts';
import { garbage } from '../conformance/addresses.ts';
import { testEngine } from '../support/engine.ts';
import { scratch } from '../support/scratch.ts';
import { until } from '../support/waiting.ts';
import { dissect, FAR, lab, NEAR } from './lab.ts';
import { eventsOf } from './peers.ts';

const LIBTORRENT = fileURLToPath(new URL('libtorrent_peer.py', import.meta.url));
const ARIA2 = [
  '--no-conf',
  '--bt-enable-lpd=false',
  '--enable-dht6=false',
  '--listen-port=7000',
  '--dht-listen-port=7000',
];
const [HTTP, UDP, DHT] = [`http://${NEAR.ip}:6969/announce`, `udp://${NEAR.ip}:6969`, `${NEAR.ip}:6881`];
const SEVERAL = {
  'pub/big.bin': garbage(1, 300_001),
  'pub/empty': Buffer.alloc(0),
  'pub/sub/é.txt': Buffer.from('text\n'),
};
const ONE = { 'one.bin': garbage(2, 70_000) };
// Their names make the metadata longer than one of its pieces.
const MANY = Object.fromEntries(
  Array.from({ length: 90 }, (_, at) => [`pub/${String(at).padStart(200, 'n')}`, garbage(at, 500)]),
);

function folderOf(files) {
  const folder = scratch();
  for (const [path, bytes] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), bytes);
  }
  return folder;
}

function expectFiles(folder, files) {
  const paths = readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => relative(folder, join(entry.parentPath, entry.name)));
  expect(paths.sort()).toEqual(Object.keys(files).sort());
  for (const path of paths) expect(readFileSync(join(folder, path)).equals(files[path]), path).toBe(true);
}

/** Our tracker, DHT node and seeder. It resolves once the seeder has announced itself. */
async function ourSwarm(files, startup_params) {
  const [{ far }, capture] = [await lab(), scratch()];
  const rig = testEngine({ capture });
  const torrent_path = join(scratch(), 'ours.torrent');
  await rig.serve({ protocol: 'torrent_tracker', host: NEAR.ip, port: 6969 });
  await rig.serve({ protocol: 'torrent_dht', host: NEAR.ip, port: 6881 });
  const seeder = { protocol: 'torrent_peer', host: NEAR.ip, port: 6882, data: folderOf(files) };
  const { server } = await rig.serve({ ...seeder, startup_params: { ...startup_params, torrent_path } });
  await until(() => rig.journal.some(({ event }) => event.includes('announce')));
  const [magnet] = /magnet:[^&]+.*?(?=&x\.pe)/.exec(commandToTry(server));
  const fromFar = (event) => eventsOf(rig, event).filter(({ peer_ip }) => peer_ip === FAR.ip);
  async function expectClean(...protocols) {
    await rig.engine.close();
    expect(rig.lines.filter((line) => /the connection failed|cannot announce/.test(line))).toEqual([]);
    for (const protocol of protocols) await dissect(capture, `${protocol} && ip.src == ${NEAR.ip}`);
  }
  return { far, magnet, torrent_path, fromFar, expectClean, into: scratch() };
}

const aria2Gets = ({ far, into }, ...args) =>
  far.output('aria2c', [...ARIA2, `--dht-file-path=${scratch()}/dht`, '--seed-time=0', '-d', into, ...args]);
const libtorrentGets = ({ far, into }, ...args) =>
  far.output('/usr/bin/python3', [LIBTORRENT, `${FAR.ip}:7000`, into, 'get', ...args]);

test.for([
  ['aria2', 'http', SEVERAL, (swarm) => aria2Gets(swarm, '--enable-dht=false', swarm.magnet)],
  ['aria2', 'udp', ONE, (swarm) => aria2Gets(swarm, swarm.torrent_path)],
  ['libtorrent', 'http', ONE, (swarm) => libtorrentGets(swarm, swarm.torrent_path)],
  ['libtorrent', 'udp', MANY, (swarm) => libtorrentGets(swarm, swarm.magnet)],
])('%s finds our seeder through our tracker over %s, and downloads', async ([, transport, files, get]) => {
  const swarm = await ourSwarm(files, { trackers: [transport === 'udp' ? UDP : HTTP] });
  await get(swarm);
  expectFiles(swarm.into, files);
  expect(swarm.fromFar('tracker_announce_request')[0]).toMatchObject({ transport, port: 7000, event: 'started' });
  await swarm.expectClean(transport === 'udp' ? 'udp.srcport == 6969' : 'http');
});

test.for([
  ['aria2', (swarm) => aria2Gets(swarm, `--dht-entry-point=${DHT}`, swarm.torrent_path)],
  ['libtorrent', (swarm) => libtorrentGets(swarm, swarm.magnet, DHT)],
])('%s finds our seeder through our DHT node, and downloads', async ([, get]) => {
  const swarm = await ourSwarm(SEVERAL, { dht_nodes: [DHT] });
  await get(swarm);
  expectFiles(swarm.into, SEVERAL);
  expect(swarm.fromFar('dht_announce_peer_query')[0]).toMatchObject({ port: 7000 });
  await swarm.expectClean('bt-dht', 'bittorrent');
});

async function libtorrentSeeds(far, folder) {
  const seeder = await far.daemon(
    '/usr/bin/python3',
    [LIBTORRENT, `${FAR.ip}:7000`, folder, 'seed', 'pub'],
    'ready to upload',
  );
  await until(() => seeder.stdout().endsWith('\n'));
  return seeder.stdout().trim();
}

async function aria2Seeds(far, folder) {
  const rig = testEngine();
  const torrent_path = join(folder, 'made.torrent');
  const { server } = await rig.serve({
    protocol: 'torrent_peer',
    data: join(folder, 'pub'),
    startup_params: { torrent_path, torrent_name: 'pub' },
  });
  const args = [
    ...ARIA2,
    `--dht-file-path=${scratch()}/dht`,
    '-V',
    '--seed-ratio=0',
    '--stderr',
    '-d',
    folder,
    torrent_path,
  ];
  await far.daemon('aria2c', args, 'IPv4 BitTorrent: listening');
  return /btih:(\w+)/.exec(commandToTry(server))[1];
}

test.for([
  ['libtorrent', libtorrentSeeds],
  ['aria2', aria2Seeds],
])('our clients download from %s, and use its DHT node', async ([, seed]) => {
  const [{ far }, folder, local_path, capture] = [await lab(), folderOf(SEVERAL), scratch(), scratch()];
  const info_hash = await seed(far, folder);
  const [rig, remote_addr] = [testEngine({ capture }), `${FAR.ip}:7000`];
  const steps = [{ type: 'download_torrent', info_hash: `magnet:?xt=urn:btih:${info_hash}` }];
  expect(
    (await rig.connect({ protocol: 'torrent_peer', remote_addr, steps, startup_params: { local_path } })).failure,
  ).toBeUndefined();
  expectFiles(local_path, SEVERAL);

  const other = 'c'.repeat(40);
  await rig.connect({
    protocol: 'torrent_dht',
    remote_addr,
    steps: [
      { type: 'dht_ping' },
      { type: 'dht_find_node', target: other },
      { type: 'dht_announce_peer', info_hash: other, port: 5555 },
      { type: 'dht_get_peers', info_hash: other },
    ],
  });
  expect(eventsOf(rig, 'dht_response').map(({ error }) => error)).toEqual(Array(4).fill(undefined));
  expect(eventsOf(rig, 'dht_response').at(-1).peers).toEqual([`${NEAR.ip}:5555`]);

  const node = await rig.serve({
    protocol: 'torrent_dht',
    host: NEAR.ip,
    port: 6881,
    startup_params: { bootstrap_nodes: [remote_addr] },
  });
  await until(async () => {
    await rig.connect({ protocol: 'torrent_dht', remote_addr: DHT, steps: [{ type: 'dht_find_node', target: other }] });
    return eventsOf(rig, 'dht_response')
      .at(-1)
      .nodes.some(({ address }) => address === remote_addr);
  });
  expect(node.server.malformed).toBe(0);
  await rig.engine.close();
  await dissect(capture, `(bt-dht || bittorrent) && ip.src == ${NEAR.ip}`);
});

test('our tracker client announces to opentracker and scrapes it, over HTTP and UDP', async () => {
  const [{ far }, info_hash, unlisted] = [await lab(), 'c0'.repeat(20), 'd'.repeat(40)];
  const folder = scratch({ listed: `${info_hash}\n` });
  chmodSync(folder, 0o755);
  const args = ['-i', FAR.ip, '-p', '6969', '-P', '6969', '-d', folder, '-u', 'nobody', '-w', 'listed'];
  await far.daemon(
    'opentracker',
    args,
    async () => (await far.sh('ss -Hltun sport = :6969')).trim().split('\n').length === 2,
  );
  const rig = testEngine();
  const ask = async (scheme, step) => {
    const before = rig.printed().length;
    const client = await rig.connect({
      protocol: 'torrent_tracker',
      remote_addr: `${scheme}://${FAR.ip}:6969/announce`,
      steps: [{ info_hash, ...step }],
    });
    return client.failure?.message ?? rig.printed().slice(before);
  };
  // It reads its list a moment after it listens.
  await until(async () => (await ask('http', { type: 'tracker_announce', port: 1111 })).startsWith('1 seeder'));
  expect(await ask('udp', { type: 'tracker_announce', port: 2222, left: 5 })).toContain(`${NEAR.ip}:1111\n`);
  expect(await ask('http', { type: 'tracker_announce', port: 1111 })).toContain(`${NEAR.ip}:2222\n`);
  for (const scheme of ['http', 'udp']) {
    expect(await ask(scheme, { type: 'tracker_scrape' })).toBe('1 seeder, 1 leecher, 0 completed\n');
    expect(await ask(scheme, { type: 'tracker_announce', info_hash: unlisted })).toMatch(/^Refused: /);
  }
});
