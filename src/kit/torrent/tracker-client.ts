// Asks a tracker, over HTTP (BEP 3 and 48) or UDP (BEP 15). The tracker's client and the seeder both do.
import { randomInt } from 'node:crypto';
import { isIP } from 'node:net';
import { withTimeout } from '../../base/maybe-async.ts';
import { clip, oneLine } from '../../base/text.ts';
import type { Counts } from '../../stores/swarms/store.ts';
import { type Address, formatAddress, type Target } from '../../transport/address.ts';
import { HttpOrigin, lateResponse } from '../../transport/http-client.ts';
import { connectUdp, resolveHost } from '../../transport/udp.ts';
import { bdecodeDict, Dict } from '../../wire/bencode.ts';
import { PeerFault } from '../../wire/fault.ts';
import { decode, list, type ValueOf } from '../../wire/layout.ts';
import { connectStream } from '../connect-stream.ts';
import { Expected, listenerFor } from '../packet-client.ts';
import type { ParamsOf } from '../server.ts';
import type { clientTlsParams } from '../tls-params.ts';
import { MAX_PEERS } from './fields.ts';
import { NO_CONNECTION, peer4, peer6, peerLike, trackerReply, trackerRequest } from './packets.ts';

export const TRACKER_PORT = 6969;
export const ANNOUNCE_EVENTS = ['none', 'started', 'completed', 'stopped'] as const;
const MAX_REPLY_BYTES = 256 * 1024;
const RESEND_MS = 2000;

export interface Announcement {
  infoHash: string;
  peerId: Buffer;
  port: number;
  event: (typeof ANNOUNCE_EVENTS)[number];
  uploaded: number;
  downloaded: number;
  left: number;
}

export interface Swarm {
  interval: number;
  seeders: number;
  leechers: number;
  peers: Address[];
}

export interface Caller {
  /** Its scheme is `udp`, or else it is HTTP. */
  target: Target;
  params: ParamsOf<typeof clientTlsParams> & { reply_timeout_secs: number };
  signal: AbortSignal;
  warn(message: string): void;
}

/** The tracker answered, and said no. */
export class TrackerRefusal extends Error {
  constructor(reason: Buffer) {
    super(clip(oneLine(reason.toString().replace(/\0+$/, '')), 300) || 'no reason given');
  }
}

export const percentEncoded = (hex: string): string => hex.replace(/../g, '%$&');

async function overHttp(caller: Caller, verb: 'announce' | 'scrape', query: string): Promise<Dict> {
  const { target, params } = caller;
  const written = target.path.length > 1 ? target.path.replace(/^\?/, '/announce?') : '/announce';
  const base = written.replace(/\/(?:announce|scrape)(?=[^/]*$)/, `/${verb}`);
  if (verb === 'scrape' && !base.includes('/scrape')) throw new Error('a URL without /announce cannot be scraped');
  const timeoutMs = params.reply_timeout_secs * 1000;
  const dial = (): ReturnType<typeof connectStream> =>
    withTimeout(timeoutMs, lateResponse(timeoutMs), caller.signal, (signal) =>
      connectStream({ target, params, signal }, 'https'),
    );
  const origin = new HttpOrigin(dial, { timeoutMs, maxBodyBytes: MAX_REPLY_BYTES });
  const close = (): void => origin.close();
  caller.signal.addEventListener('abort', close);
  try {
    const path = `${base}${base.includes('?') ? '&' : '?'}${query}`;
    const headers = { Host: formatAddress(target) };
    const { status, body } = await origin.send({ method: 'GET', path, headers, body: Buffer.alloc(0) });
    if (status !== 200 && !body.includes('14:failure reason')) throw new Error(`it answered with the status ${status}`);
    const reply = bdecodeDict(body);
    const failure = reply.bytes('failure reason');
    if (failure) throw new TrackerRefusal(failure);
    return reply;
  } finally {
    caller.signal.removeEventListener('abort', close);
    close();
  }
}

type Request = ValueOf<typeof trackerRequest>['body'];
type Reply = ValueOf<typeof trackerReply>;

/** Gets a connection id, and sends one request under it. */
async function overUdp(caller: Caller, host: string, request: (transaction: number) => Request): Promise<Reply> {
  const failure = new AbortController();
  const signal = AbortSignal.any([caller.signal, failure.signal]);
  const owner = { signal, warn: caller.warn, ended: (error: unknown) => failure.abort(error) };
  const expected = new Expected<Buffer>(owner);
  const listener = listenerFor<Buffer, unknown>(owner, (data) => expected.offer(data));
  const socket = await connectUdp({ ...caller.target, host }, listener);
  const secs = caller.params.reply_timeout_secs;
  async function exchange(connection: Buffer, body: typeof request): Promise<Reply> {
    const transaction = randomInt(2 ** 32);
    const send = (): void => socket.send(trackerRequest.build({ connection, body: body(transaction) }), caller.target);
    const fits = (data: Buffer): boolean => data.length >= 8 && data.readUInt32BE(4) === transaction;
    const data = await expected.next(fits, { ms: secs * 1000, send, resendMs: RESEND_MS });
    signal.throwIfAborted();
    if (!data) throw new Error(`no reply in ${secs} s`);
    // opentracker refuses a torrent with an announce reply that ends after its header.
    if (data.length === 8 && data.readUInt32BE() === 1) throw new TrackerRefusal(Buffer.alloc(0));
    const reply = decode(trackerReply, data);
    if (reply.type === 'error') throw new TrackerRefusal(reply.value.message);
    return reply;
  }
  try {
    const reply = await exchange(NO_CONNECTION, (transaction) => ({ type: 'connect', value: { transaction } }));
    if (reply.type !== 'connect') throw new PeerFault('the tracker gave no connection id');
    return await exchange(reply.value.connection, request);
  } finally {
    await socket.stop();
  }
}

function peersIn(reply: Dict): Address[] {
  const spelled = (reply.list('peers') ?? []).flatMap((peer) => {
    const [host = '', port = 0] = peer instanceof Dict ? [peer.bytes('ip')?.toString(), peer.count('port')] : [];
    return isIP(host) && port < 65_536 ? [{ host, port }] : [];
  });
  const compact = (key: string, layout: typeof peer4): Address[] =>
    decode(list(layout), reply.bytes(key) ?? Buffer.alloc(0));
  return [...spelled, ...compact('peers', peer4), ...compact('peers6', peer6)];
}

export async function announceTo(caller: Caller, announcement: Announcement): Promise<Swarm> {
  if (caller.target.scheme === 'udp') {
    const host = await resolveHost(caller.target.host);
    const reply = await overUdp(caller, host, (transaction) => ({
      type: 'announce',
      value: { ...announcement, transaction, wanted: MAX_PEERS },
    }));
    if (reply.type !== 'announce') throw new PeerFault('the tracker answered another question');
    const { interval, seeders, leechers, peers } = reply.value;
    return { interval, seeders, leechers, peers: decode(list(peerLike(host)), peers) };
  }
  const { infoHash, peerId, event, ...numbers } = announcement;
  const query = Object.entries({
    info_hash: percentEncoded(infoHash),
    peer_id: percentEncoded(peerId.toString('hex')),
    ...numbers,
    compact: 1,
    numwant: MAX_PEERS,
    ...(event !== 'none' && { event }),
  });
  const reply = await overHttp(caller, 'announce', query.map((pair) => pair.join('=')).join('&'));
  const interval = reply.count('interval');
  if (interval === undefined) throw new PeerFault("the tracker's reply has no interval");
  const [seeders = 0, leechers = 0] = [reply.count('complete'), reply.count('incomplete')];
  return { interval, seeders, leechers, peers: peersIn(reply) };
}

export async function scrapeFrom(caller: Caller, infoHash: string): Promise<Counts> {
  if (caller.target.scheme === 'udp') {
    const reply = await overUdp(caller, caller.target.host, (transaction) => ({
      type: 'scrape',
      value: { transaction, infoHashes: [infoHash] },
    }));
    const counts = reply.type === 'scrape' && reply.value.counts[0];
    if (!counts) throw new PeerFault("the tracker's reply has no counts");
    return counts;
  }
  const files = (await overHttp(caller, 'scrape', `info_hash=${percentEncoded(infoHash)}`)).dict('files');
  if (!files) throw new PeerFault("the tracker's reply has no counts");
  const file = files.dict(Buffer.from(infoHash, 'hex').toString('latin1'));
  const count = (key: string): number => file?.count(key) ?? 0;
  return { seeders: count('complete'), leechers: count('incomplete'), completed: count('downloaded') };
}
