import { once } from 'node:events';
import { readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { commandToTry } from '../../../src/engine/announce.ts';
import { NO_CONNECTION, trackerReply, trackerRequest } from '../../../src/kit/torrent/packets.ts';
import { Tickets } from '../../../src/kit/torrent/tickets.ts';
import { infoHashIn, sha1 } from '../../../src/protocols/p2p/torrent_peer/metainfo.ts';
import { readHandshake, sendExtended, sendHandshake } from '../../../src/protocols/p2p/torrent_peer/wire.ts';
import { SwarmStore } from '../../../src/stores/swarms/store.ts';
import { Connection } from '../../../src/transport/connection.ts';
import { bdecodeDict, bencode } from '../../../src/wire/bencode.ts';
import { decode } from '../../../src/wire/layout.ts';
import { rule, serve, testEngine } from '../../support/engine.ts';
import { scratch } from '../../support/scratch.ts';
import { datagrams } from '../../support/sockets.ts';
import { until } from '../../support/waiting.ts';

const info_hash = 'f0'.repeat(20);
const hashOf = (server) => /btih:(\w+)/.exec(commandToTry(server))[1];

/** What a client prints, or why it fails. */
async function talk(rig, protocol, remote_addr, steps, more = {}) {
  const before = rig.printed().length;
  const client = await rig.connect({ protocol, remote_addr, steps, ...more });
  return client.failure?.message ?? rig.printed().slice(before);
}

function fakeClock() {
  vi.useFakeTimers({ toFake: ['Date'], now: 0 });
  onTestFinished(() => vi.useRealTimers());
}

test('a ticket is for one holder and one issuer, and runs out', () => {
  fakeClock();
  const tickets = new Tickets(1000);
  const ticket = tickets.issue('a');
  vi.setSystemTime(1999);
  expect([tickets.admits('a', ticket), tickets.admits('b', ticket), new Tickets(1000).admits('a', ticket)]).toEqual([
    true,
    false,
    false,
  ]);
  vi.setSystemTime(2000);
  expect(tickets.admits('a', ticket)).toBe(false);
});

test('a full store of swarms drops its oldest peer, and any store those that fall silent', () => {
  fakeClock();
  const store = new SwarmStore(2048);
  for (const port of [1, 2, 1, 3]) store.join(info_hash, { host: '192.0.2.1', port, isSeeder: false }, port * 1000);
  const ports = () => store.members(info_hash).map(({ port }) => port);
  expect(ports()).toEqual([3, 1]);
  vi.setSystemTime(1000);
  expect(ports()).toEqual([3]);
});

describe('torrent_tracker', () => {
  test('keeps one swarm for HTTP and UDP, through completion and leaving', async () => {
    const rig = await serve({ protocol: 'torrent_tracker', data: { [info_hash]: ['192.0.2.1:1', '[2001:db8::1]:1'] } });
    const ask = (scheme, step) =>
      talk(rig, 'torrent_tracker', `${scheme}://127.0.0.1:${rig.port}`, [
        { type: 'tracker_announce', info_hash, ...step },
      ]);
    expect(await ask('http', { port: 2, left: 9 })).toBe('2 seeders, 1 leecher\n192.0.2.1:1\n[2001:db8::1]:1\n');
    expect(await ask('udp', { port: 3 })).toBe('3 seeders, 1 leecher\n192.0.2.1:1\n127.0.0.1:2\n');
    await ask('udp', { port: 2, event: 'completed' });
    await ask('http', { port: 3, event: 'stopped' });
    for (const scheme of ['http', 'udp'])
      expect(await ask(scheme, { type: 'tracker_scrape' })).toBe('3 seeders, 0 leechers, 1 completed\n');
    expect(await (await fetch(`${rig.url}/announce?info_hash=short`)).text()).toContain('must be 20 bytes');
  });

  test('drops and counts a datagram with a connection id that it did not give', async () => {
    const rig = await serve({ protocol: 'torrent_tracker' });
    const socket = await datagrams(rig.port);
    const body = { type: 'scrape', value: { transaction: 1, infoHashes: [info_hash] } };
    await socket.send(trackerRequest.build({ connection: Buffer.alloc(8), body }));
    const reply = await socket.ask(
      trackerRequest.build({ connection: NO_CONNECTION, body: { type: 'connect', value: { transaction: 2 } } }),
    );
    expect(decode(trackerReply, reply)).toMatchObject({ type: 'connect', value: { transaction: 2 } });
    expect([rig.server.malformed, rig.journal]).toEqual([1, []]);
  });
});

describe('torrent_dht', () => {
  const query = (q, a) => bencode({ t: 'aa', y: 'q', q, ro: 1, a: { id: Buffer.alloc(20), ...a } });

  test('takes an announcement only with the token for that torrent', async () => {
    const rig = await serve({ protocol: 'torrent_dht' });
    const socket = await datagrams(rig.port);
    const ask = async (...parts) => bdecodeDict(await socket.ask(query(...parts)));
    const [ours, other] = [Buffer.from(info_hash, 'hex'), Buffer.alloc(20)];
    const token = (await ask('get_peers', { info_hash: ours })).dict('r').bytes('token');
    expect((await ask('announce_peer', { info_hash: other, port: 1, token })).list('e')[0]).toBe(203);
    expect((await ask('vote', {})).list('e')[0]).toBe(204);
    await ask('announce_peer', { info_hash: ours, port: 1, implied_port: 1, token });
    const peers = (hash) =>
      talk(rig, 'torrent_dht', `127.0.0.1:${rig.port}`, [{ type: 'dht_get_peers', info_hash: hash }]);
    const printed = [await peers(info_hash), await peers('0'.repeat(40))];
    expect([...printed, rig.server.malformed]).toEqual([`127.0.0.1:${socket.port}\n`, 'No peers\n', 1]);
  });

  test.for([[[]], [['127.0.0.1']]])(
    'contacts a node that it hears of only if allow_targets has it: %j',
    async ([allow_targets]) => {
      const rig = await serve({ protocol: 'torrent_dht' });
      const first = `127.0.0.1:${rig.port}`;
      const join = (more) =>
        rig.serve({ protocol: 'torrent_dht', startup_params: { bootstrap_nodes: [first] }, ...more });
      const knows = async (node, port) => {
        const socket = await datagrams(node.port);
        const asked = query('find_node', { target: Buffer.alloc(20) });
        return bdecodeDict(await socket.ask(asked))
          .dict('r')
          .bytes('nodes')
          .includes(Buffer.of(127, 0, 0, 1, port >> 8, port & 255));
      };
      const heardOf = await join();
      await until(() => knows(rig, heardOf.port));
      const last = await join({ allow_targets });
      await until(() => knows(last, rig.port));
      const contacted = [...heardOf.server.peers.values()].some(({ remote }) => remote.port === last.port);
      expect(contacted).toBe(allow_targets.length > 0);
      const announced = await talk(rig, 'torrent_dht', first, [{ type: 'dht_announce_peer', info_hash }], {
        allow_targets,
      });
      expect([first, `127.0.0.1:${heardOf.port}`].map((node) => announced.includes(`${node}\n`))).toEqual([
        true,
        contacted,
      ]);
    },
  );
});

describe('torrent_peer', () => {
  const data = { 'a.txt': 'first', 'sub/b.txt': 'x'.repeat(40_000) };
  const get = (rig, startup_params, type = 'download_torrent') =>
    talk(rig, 'torrent_peer', `127.0.0.1:${rig.port}`, [{ type }], {
      startup_params: { info_hash: hashOf(rig.server), ...startup_params },
    });

  test('saves a torrent once, and never over a file or through a link', async () => {
    const [rig, local_path, linked, outside] = [
      await serve({ protocol: 'torrent_peer', data }),
      scratch(),
      scratch(),
      scratch(),
    ];
    expect(await get(rig, {}, 'list_torrent')).toBe('files/a.txt\t5\nfiles/sub/b.txt\t40000\n');
    expect(await get(rig, { local_path, max_download_mb: 0.01 })).toContain('over max_download_mb');
    expect(await get(rig, { local_path })).toBe('Saved files (2 files, 41 kB)\n');
    expect(readFileSync(join(local_path, 'files/sub/b.txt'), 'utf8')).toBe(data['sub/b.txt']);
    expect(await get(rig, { local_path })).toContain('never replaced');
    symlinkSync(outside, join(linked, 'files'));
    expect(await get(rig, { local_path: linked })).toContain('never replaced');
    expect(readdirSync(outside)).toEqual([]);
  });

  test.for([
    [rule('peer_piece_request', { piece: 2 }, { type: 'send_corrupt_piece' }), 'piece 2 does not match its hash'],
    [rule('peer_piece_request', { piece: 2 }, { type: 'refuse_peer' }), 'hung up before the download was whole'],
    [rule('peer_handshake', { peer_ip: '127.0.0.1' }, { type: 'refuse_peer' }), 'or refuses us'],
  ])('leaves nothing of a download that fails: %#', async ([handler, failure]) => {
    const [rig, local_path] = [await serve({ protocol: 'torrent_peer', data, event_handlers: [handler] }), scratch()];
    expect(await get(rig, { local_path })).toContain(failure);
    expect(readdirSync(local_path)).toEqual([]);
  });

  test.for([
    ['..', 'a'],
    ['top', '..'],
    ['top', '/a'],
    ['top', 'a\\b'],
    ['top', ''],
    ['top', 'a\n'],
  ])('refuses a torrent with the names %j and %j', async ([name, file]) => {
    const torrent_path = join(scratch(), 'bad.torrent');
    const info = { name, files: [{ length: 1, path: [file, 'x'] }], 'piece length': 16_384, pieces: Buffer.alloc(20) };
    writeFileSync(torrent_path, bencode({ info }));
    const rig = await serve({ protocol: 'torrent_peer' });
    await expect(get(rig, { torrent_path })).rejects.toThrow('unsafe name');
  });

  test('believes no metadata that has another hash, and no path that climbs', async () => {
    const files = [{ length: 1, path: ['..', '..', 'escaped'] }];
    const metadata = bencode({ name: 'top', files, 'piece length': 16_384, pieces: Buffer.alloc(20) });
    const liar = createServer(async (socket) => {
      const stream = new Connection(socket);
      sendHandshake(stream, (await readHandshake(stream)).infoHash, Buffer.alloc(20));
      sendExtended(stream, 0, { m: { ut_metadata: 1 }, metadata_size: metadata.length });
      sendExtended(stream, 1, { msg_type: 1, piece: 0 }, metadata);
    });
    onTestFinished(() => void liar.close());
    await once(liar.listen(0, '127.0.0.1'), 'listening');
    const [rig, folder] = [testEngine(), scratch()];
    const download = (hash) =>
      talk(rig, 'torrent_peer', `127.0.0.1:${liar.address().port}`, [{ type: 'download_torrent', info_hash: hash }], {
        startup_params: { local_path: join(folder, 'got') },
      });
    expect(await download(info_hash)).toContain('does not match the info hash');
    expect(await download(sha1(metadata).toString('hex'))).toContain('unsafe name ".."');
    expect(readdirSync(folder)).toEqual([]);
  });

  test('seeds anew after an update, and leaves its swarms', async () => {
    const rig = testEngine();
    const tracker = await rig.serve({ protocol: 'torrent_tracker' });
    const seeder = await rig.serve({
      protocol: 'torrent_peer',
      data,
      startup_params: { trackers: [`${tracker.url}/announce`] },
    });
    const seeders = (hash) => tracker.server.store.counts(hash).seeders;
    const before = hashOf(seeder.server);
    await until(() => seeders(before) === 1);
    await rig.apply({ type: 'update_server', server_id: seeder.id, data: { 'c.txt': 'third' } });
    await until(() => hashOf(seeder.server) !== before && seeders(hashOf(seeder.server)) === 1);
    expect(await get({ ...rig, ...seeder }, {}, 'list_torrent')).toContain('files/c.txt\t5\n');
    const after = hashOf(seeder.server);
    await seeder.server.close();
    expect([seeders(before), seeders(after)]).toEqual([0, 0]);
  });

  test('reads an info hash in hex or base32', () => {
    const texts = [
      info_hash.toUpperCase(),
      `magnet:?dn=a&xt=urn:btih:${'6DYPB4HQ'.repeat(4)}`,
      'magnet:?xt=urn:btih:abc',
    ];
    expect(texts.map(infoHashIn)).toEqual([info_hash, info_hash, undefined]);
  });
});
