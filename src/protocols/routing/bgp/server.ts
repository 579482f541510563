import { after, type MaybeAsync } from '../../../base/maybe-async.ts';
import { overTcp } from '../../../kit/over-tcp.ts';
import type { Peer } from '../../../kit/peer.ts';
import { MAX_NEIGHBORS } from '../../../kit/routing/router.ts';
import type { Neighbor } from '../../../kit/routing/routes.ts';
import { ServedRouter, type Verdict } from '../../../kit/routing/served-router.ts';
import { defineServer, type Listener } from '../../../kit/server.ts';
import type { Events } from '../../../kit/vocabulary.ts';
import { formatAddress } from '../../../transport/address.ts';
import type { Connection } from '../../../transport/connection.ts';
import { Session } from './session.ts';
import { MAX_ANNOUNCED, paramsWithAs, type Settings, vocabulary } from './settings.ts';

/** A neighbour may give up before a slow handler has answered. An acceptance is then kept for its next attempt. */
type Unclaimed = Map<string, MaybeAsync<Verdict>>;

async function serve(
  peer: Peer<Events, Settings>,
  stream: Connection,
  router: ServedRouter,
  unclaimed: Unclaimed,
): Promise<void> {
  async function judge(neighbor: Neighbor): Promise<Verdict> {
    const key = JSON.stringify(neighbor);
    const asked = unclaimed.get(key) ?? router.judge(neighbor, peer);
    if (!(asked instanceof Promise)) return asked;
    if (unclaimed.size >= MAX_NEIGHBORS) unclaimed.clear();
    unclaimed.set(key, asked);
    stream.owesWork = () => true;
    const verdict = await asked;
    stream.owesWork = undefined;
    if (verdict !== 'accepted') unclaimed.delete(key);
    return verdict;
  }
  const session = new Session(stream, peer.remote.host, router, peer.params, {
    judge,
    reconsider: () => router.reconsider(peer),
    established: (neighbor) => unclaimed.delete(JSON.stringify(neighbor)),
  });
  const review = (): unknown =>
    session.neighbor &&
    after(router.judge(session.neighbor, peer), (verdict) => {
      if (verdict === 'refused') session.notify('peer de-configured');
      if (verdict === 'failed') session.end('the handler failed');
    });
  peer.onStop(() => session.stop());
  peer.onPush((action) => router.announced.perform([action]));
  router.reviewers.add(review);
  await session.run().finally(() => router.reviewers.delete(review));
}

const listen: Listener = async (address, host) => {
  const unclaimed: Unclaimed = new Map();
  const listening = await overTcp((peer: Peer<Events, Settings>, stream) => serve(peer, stream, router, unclaimed))(
    address,
    host,
  );
  const router = new ServedRouter(host.own(listening.address, { bytesRead: 0, bytesWritten: 0 }), MAX_ANNOUNCED);
  router.reviewers.add(() => unclaimed.clear());
  return listening;
};

export default defineServer({
  port: 179,
  params: paramsWithAs(65_001),
  timeouts: [240, 900],
  ...vocabulary.server,
  listeners: [listen],
  tryWith: (address, { remote_as }) =>
    `netget "BGP client to ${formatAddress(address)}${remote_as ? `, AS ${remote_as}` : ''}"`,
});
