// Tells the trackers and the DHT nodes that the operator names that we seed a torrent.
import { messageOf } from '../../../base/errors.ts';
import type { Peer } from '../../../kit/peer.ts';
import { later } from '../../../kit/station.ts';
import { openKrpc, resolveNode } from '../../../kit/torrent/krpc.ts';
import { type Announcement, announceTo, type Caller, TRACKER_PORT } from '../../../kit/torrent/tracker-client.ts';
import { type Address, formatAddress, parseTarget, type Target } from '../../../transport/address.ts';

const REPLY_SECS = 10;
const FAREWELL_MS = 1000;
const [LEAST_SECS, DHT_SECS, MOST_SECS] = [5, 300, 3600];
const [FIRST_RETRY_SECS, LAST_RETRY_SECS] = [1, 300];

interface Seeder extends Pick<Peer, 'warn' | 'mayReach'> {
  address: Address;
  infoHash: string;
  peerId: Buffer;
  uploaded(): number;
}

/** The result ends it, and waits a second at most to tell the trackers so. */
export function keepAnnouncing(seeder: Seeder, trackers: string[], nodes: string[]): () => Promise<void> {
  const { address, infoHash, peerId, warn, mayReach } = seeder;
  const stopping = new AbortController();
  const { signal } = stopping;
  const joined = new Set<Target>();

  /** `announce` gives the seconds until it is due again. */
  function repeat(whom: string, announce: () => Promise<number>): void {
    let retrySecs = FIRST_RETRY_SECS;
    const timer = later({ signal, warn }, 0, async () => {
      try {
        timer.restart(Math.min(Math.max(await announce(), LEAST_SECS), MOST_SECS) * 1000);
        retrySecs = FIRST_RETRY_SECS;
      } catch (error) {
        if (!signal.aborted) warn(`cannot announce to ${whom}: ${messageOf(error)}. Trying again in ${retrySecs} s`);
        timer.restart(retrySecs * 1000);
        retrySecs = Math.min(2 * retrySecs, LAST_RETRY_SECS);
      }
    });
  }

  function tell(target: Target, event: Announcement['event'], until: AbortSignal): ReturnType<typeof announceTo> {
    const caller = { target, params: { reply_timeout_secs: REPLY_SECS } as Caller['params'], signal: until, warn };
    const amounts = { uploaded: seeder.uploaded(), downloaded: 0, left: 0 };
    return announceTo(caller, { infoHash, peerId, port: address.port, event, ...amounts });
  }

  for (const url of trackers) {
    const target = { ...(parseTarget(url, TRACKER_PORT) as Target), tap: address.tap };
    // The path may hold a passkey, so a warning has the address alone.
    repeat(formatAddress(target), async () => {
      const { interval } = await tell(target, joined.has(target) ? 'none' : 'started', signal);
      joined.add(target);
      return interval;
    });
  }
  for (const written of nodes) {
    repeat(written, async () => {
      const node = { ...(await resolveNode(written)), tap: address.tap };
      const owner = { signal, warn, mayReach, ended: (error: unknown) => warn(messageOf(error)) };
      const { krpc, close } = await openKrpc(owner, node, REPLY_SECS * 1000);
      await krpc.announce(node, infoHash, address.port).finally(close);
      return DHT_SECS;
    });
  }
  return async () => {
    stopping.abort();
    await Promise.allSettled([...joined].map((target) => tell(target, 'stopped', AbortSignal.timeout(FAREWELL_MS))));
    joined.clear();
  };
}
