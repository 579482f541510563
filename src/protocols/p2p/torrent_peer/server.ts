import { z } from 'zod';
import { messageOf } from '../../../base/errors.ts';
import { writeAtomically } from '../../../base/files.ts';
import { Turns } from '../../../base/maybe-async.ts';
import { shellWord } from '../../../base/text.ts';
import { overTcp } from '../../../kit/over-tcp.ts';
import type { Peer } from '../../../kit/peer.ts';
import { defineServer, type Listener, type ParamsOf } from '../../../kit/server.ts';
import { DHT_PORT, HOST_AND_PORT, listAfter, newPeerId, nodesField } from '../../../kit/torrent/fields.ts';
import { TRACKER_PORT } from '../../../kit/torrent/tracker-client.ts';
import { said } from '../../../kit/vocabulary.ts';
import { isName } from '../../../stores/tree/paths.ts';
import { type FileStore, filesKind } from '../../../stores/tree/store.ts';
import { type Address, formatAddress, parseTarget } from '../../../transport/address.ts';
import { bdecodeDict, bencode } from '../../../wire/bencode.ts';
import { keepAnnouncing } from './announcer.ts';
import { magnetLink } from './metainfo.ts';
import { makeTorrent, type Seeded } from './seeded.ts';
import { events, type Seeding, upload } from './upload.ts';
import { PEER_PORT } from './wire.ts';

const isTracker = (url: string): boolean => /^(?:https?|udp)$/.test(parseTarget(url, TRACKER_PORT)?.scheme ?? '');

const params = {
  trackers: said(
    z
      .array(z.string().refine(isTracker, 'must be a URL, like http://192.0.2.1:6969/announce or udp://192.0.2.1:6969'))
      .max(16)
      .default([])
      .describe('The trackers to announce to. There are none by default.'),
    ...listAfter(
      String.raw`(?:that\s+)?announc\w+\s+(?:to|at|on)(?:\s+the)?(?:\s+trackers?)?|trackers?(?:\s+at)?`,
      String.raw`(?:https?|udp)://[^\s,;]*[^\s,;.]`,
    ),
  ),
  dht_nodes: said(
    nodesField.describe('The DHT nodes to announce to, each host:port. There are none by default.'),
    ...listAfter(
      String.raw`(?:(?:that\s+)?announc\w+\s+(?:to|at|on)\s+(?:the\s+)?)?dht(?:\s+nodes?)?(?:\s+at)?`,
      HOST_AND_PORT,
    ),
  ),
  torrent_path: said(
    z
      .string()
      .endsWith('.torrent')
      .optional()
      .describe('Where the .torrent file is written. It replaces an earlier one.'),
    /\b(?:writ|sav)\w+\s+(?:(?:the\s+)?\.?torrent\s+(?:file\s+)?(?:to|as)\s+)?(\S+\.torrent)\b/i,
  ),
  torrent_name: said(
    z
      .string()
      .refine(isName, 'must be one name, with no / inside it')
      .optional()
      .describe('By default, the name of the one file or folder, or else "files".'),
    /\b(?:named|called)\s+([\w.-]*\w)/i,
  ),
  text: said(
    z
      .string()
      .min(1)
      .default('Hello over BitTorrent.\n')
      .describe('What is seeded, as hello.txt, when the store has no files.'),
    /\b(?:(?:that\s+)?seed(?:s|ing)\s+)?the\s+text\s+"([^"]*)"/i,
  ),
};

type Params = ParamsOf<typeof params>;
type SeederPeer = Peer<typeof events, Params, FileStore>;

/** What each running seeder has, by its parameters, for its "Try:" line. */
const running = new WeakMap<object, Seeding>();

function torrentFile({ metadata }: Seeded, { trackers, dht_nodes }: Params): Buffer {
  const nodes = dht_nodes.map((node) => parseTarget(node, DHT_PORT) as Address).map(({ host, port }) => [host, port]);
  return bencode({
    info: bdecodeDict(metadata),
    announce: trackers[0],
    'announce-list': trackers.length > 1 ? trackers.map((url) => [url]) : undefined,
    nodes: nodes.length > 0 ? nodes : undefined,
  });
}

async function publish({ store, params: given }: SeederPeer): Promise<Seeded> {
  const torrent = await makeTorrent(store, given);
  try {
    if (given.torrent_path) await writeAtomically(given.torrent_path, torrentFile(torrent, given));
    return torrent;
  } catch (error) {
    torrent.release();
    throw error;
  }
}

const listen: Listener = async (wanted, host) => {
  const own = host.own(wanted, { bytesRead: 0, bytesWritten: 0 }) as unknown as SeederPeer;
  const seeding = { torrent: await publish(own), peerId: newPeerId(), uploaded: 0 };
  const serve = overTcp((peer: SeederPeer, stream) => upload(peer, stream, seeding));
  const listening = await serve(wanted, host).catch((error: unknown) => {
    seeding.torrent.release();
    throw error;
  });
  const { address } = listening;
  const announce = (): (() => Promise<void>) =>
    keepAnnouncing(
      {
        address: { ...address, tap: wanted.tap },
        infoHash: seeding.torrent.infoHash,
        peerId: seeding.peerId,
        uploaded: () => seeding.uploaded,
        warn: host.warn,
        mayReach: (target) => own.mayReach(target),
      },
      own.params.trackers,
      own.params.dht_nodes,
    );
  let stopAnnouncing = announce();
  let isStopped = false;
  const turns = new Turns();

  async function renew(): Promise<void> {
    if (isStopped) return;
    const [before, after] = [seeding.torrent, await publish(own)];
    if (after.infoHash === before.infoHash) return after.release();
    await stopAnnouncing();
    Object.assign(seeding, { torrent: after, uploaded: 0 });
    before.release();
    stopAnnouncing = announce();
    host.warn(`its files changed, so it now seeds ${magnetLink(after, own.params.trackers, formatAddress(address))}`);
  }

  running.set(own.params, seeding);
  own.onChange(() => {
    running.set(own.params, seeding);
    void turns.take(() =>
      renew().catch((error: unknown) => host.warn(`it seeds the earlier files: ${messageOf(error)}`)),
    );
  });
  return {
    address,
    async stop() {
      isStopped = true;
      await Promise.all([turns.take(() => stopAnnouncing()), listening.stop()]);
      seeding.torrent.release();
    },
  };
};

export default defineServer({
  port: PEER_PORT,
  timeouts: [30, 300],
  params,
  events,
  store: filesKind,
  listeners: [listen],
  tryWith(address, given) {
    const { torrent = { infoHash: 'INFO_HASH', name: 'files' } } = running.get(given) ?? {};
    const magnet = magnetLink(torrent, given.trackers, formatAddress(address));
    const [node] = given.dht_nodes;
    // aria2 takes no peer from a magnet link, and reaches UDP trackers only through its DHT socket.
    // Its usual routing table may hold public nodes, so it gets a file of its own.
    if (given.trackers.some((url) => url.startsWith('http')))
      return `aria2c --enable-dht=false --seed-time=0 ${shellWord(magnet)}`;
    if (node)
      return `aria2c --dht-entry-point=${shellWord(node)} --dht-file-path=dht.dat --seed-time=0 ${shellWord(magnet)}`;
    return `netget "torrent_peer client to ${formatAddress(address)} for ${torrent.infoHash}" # ${magnet}`;
  },
});
