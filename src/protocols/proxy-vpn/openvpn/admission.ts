// The server's side of a session: the login, the key exchange, and the options that are pushed.
import { randomBytes } from 'node:crypto';
import type { Duplex } from 'node:stream';
import type { TLSSocket } from 'node:tls';
import { isForGroup, readInner } from '../../../kit/tunnel/packets.ts';
import { answerInner } from '../../../kit/tunnel/serving.ts';
import { PeerFault } from '../../../wire/fault.ts';
import { decode } from '../../../wire/layout.ts';
import { addressAt, addressOptions, freePlace } from './addresses.ts';
import { CIPHERS, expandKeys, KEY_BLOCK_BYTES } from './data-channel.ts';
import { clientKeys, serverKeys } from './packets.ts';
import { Session, type Side } from './session.ts';
import type { Caller } from './vocabulary.ts';

/** The bits of IV_PROTO. */
const ABLE = { peerId: 2, earlyPush: 4, exportKeys: 8 };
const MAX_INFO_LINES = 64;
const MISSED_PINGS = 6;
const EXPORTER = 'EXPORTER-OpenVPN-datakeys';

/** A client's system may route such a packet into the tunnel, so it costs no connection. */
export class Misaddressed extends PeerFault {}

export interface Hall {
  secure(plain: Duplex): TLSSocket;
  /** The places in the network that clients have. */
  taken: Set<number>;
}

interface Member {
  username: string;
  place: number;
  addresses: string[];
  cipher: string;
  able: number;
}

function infoIn(text: string): Record<string, string> {
  const lines = [...text.matchAll(/^(\w+)=(.*)$/gm)].slice(0, MAX_INFO_LINES);
  return Object.fromEntries(lines.map(([, name, value]) => [name, value]));
}

export function serverSession(
  peer: Caller,
  hall: Hall,
  { transmit, ended }: Pick<Side, 'transmit' | 'ended'>,
): Session {
  const { params } = peer;
  let member: Member | undefined;
  let isOver = false;

  /** Gives the member, or the message that refuses it. */
  function enrol(username: string, info: Record<string, string>): Member | string {
    if (member) return member.username === username ? member : 'AUTH_FAILED';
    // Before 2.5, IV_NCP=2 stands for both ciphers.
    const offered = info.IV_CIPHERS?.toUpperCase().split(':') ?? (Number(info.IV_NCP) >= 2 ? CIPHERS : []);
    const cipher = CIPHERS.find((one) => offered.includes(one));
    if (!cipher) return `AUTH_FAILED,no shared cipher: the server has ${CIPHERS.join(' and ')}`;
    const place = freePlace(params.network, hall.taken);
    if (!place) return 'AUTH_FAILED,TEMP:no address is free';
    hall.taken.add(place);
    const addresses = [params.network, params.network6].flatMap((network) =>
      network ? addressAt(network, place) : [],
    );
    member = { username, place, addresses, cipher, able: Number(info.IV_PROTO) };
    session.keepalive = {
      everyMs: params.keepalive_secs * 1000,
      silenceMs: MISSED_PINGS * params.keepalive_secs * 1000,
    };
    void peer.ask('openvpn_client_connected', { username, address: String(addresses[0]), cipher });
    return member;
  }

  function pushReply({ place, cipher, able }: Member): string {
    return [
      'PUSH_REPLY',
      ...addressOptions(params, place),
      `ping ${params.keepalive_secs}`,
      `ping-restart ${MISSED_PINGS * params.keepalive_secs}`,
      `cipher ${cipher}`,
      ...(able & ABLE.peerId ? [`peer-id ${place}`] : []),
      ...(able & ABLE.exportKeys ? ['key-derivation tls-ekm'] : []),
    ].join();
  }

  const session: Session = new Session({
    isServer: true,
    owner: peer,
    renegotiateSecs: params.renegotiate_secs,
    transmit,
    secure: hall.secure,
    async negotiate(talk, install) {
      const theirs = decode(clientKeys, await talk.read());
      const [{ username, password }, peer_info, isFirst] = [theirs, infoIn(theirs.peerInfo), !member];
      const answer = await peer.ask('openvpn_login', { username, password, peer_info });
      if (isOver) return;
      const verdict =
        answer.ok && answer.actions[0]?.type === 'accept_login' ? enrol(username, peer_info) : 'AUTH_FAILED';
      const options = 'V4,dev-type tun,key-method 2,tls-server';
      // No name, no password and no peer info follow.
      const ours = { random1: randomBytes(32), random2: randomBytes(32), options, more: Buffer.alloc(6) };
      if (typeof verdict === 'string') {
        await talk.write(serverKeys.build(ours));
        await talk.write(verdict);
        return session.leave();
      }
      const { cipher, able, place } = verdict;
      const block =
        able & ABLE.exportKeys
          ? talk.tls.exportKeyingMaterial(KEY_BLOCK_BYTES, EXPORTER, undefined as never)
          : expandKeys(theirs, ours, [session.theirs as Buffer, session.ours]);
      await talk.write(serverKeys.build(ours));
      install({ cipher, block, peerId: able & ABLE.peerId ? place : undefined });
      if (isFirst && able & ABLE.earlyPush) await talk.write(pushReply(verdict));
      for (let said = await talk.readText(); said !== 'EXIT'; said = await talk.readText())
        if (said === 'PUSH_REQUEST') await talk.write(pushReply(verdict));
      session.close();
    },
    receive(packet) {
      const inner = readInner(packet);
      if (member?.addresses.includes(inner.source))
        return answerInner(peer, member.username, inner, (reply) => session.send(reply));
      // A system looks for routers from its link-local address.
      if (!isForGroup(inner)) throw new Misaddressed(`${inner.source} is not the client's address`);
    },
    ended(error) {
      isOver = true;
      if (member) hall.taken.delete(member.place);
      ended(error);
    },
  });
  return session;
}
