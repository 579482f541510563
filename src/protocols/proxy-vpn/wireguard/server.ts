import { isIP } from 'node:net';
import { after, type MaybeAsync } from '../../../base/maybe-async.ts';
import { shellWord } from '../../../base/text.ts';
import { type Send, udpStation } from '../../../kit/over-udp.ts';
import type { Peer } from '../../../kit/peer.ts';
import { preparation } from '../../../kit/preparation.ts';
import { defineServer, type ParamsOf } from '../../../kit/server.ts';
import { every, type Station } from '../../../kit/station.ts';
import { readInner } from '../../../kit/tunnel/packets.ts';
import { answerInner } from '../../../kit/tunnel/serving.ts';
import { Invalid } from '../../../kit/vocabulary.ts';
import { formatAddress } from '../../../transport/address.ts';
import { isWithin, type Prefix, parsePrefix } from '../../../wire/addresses.ts';
import { PeerFault } from '../../../wire/fault.ts';
import { Device, TICK_MS } from './device.ts';
import type { Knock } from './handshake.ts';
import { keyBytes, localKeys } from './keys.ts';
import { keyPair } from './primitives.ts';
import { Tunnel } from './tunnel.ts';
import { CLIENT_IP, CLIENT_IP6, events, params, SERVER_IP } from './vocabulary.ts';

const ANYWHERE = ['0.0.0.0/0', '::/0'];
const MAX_GUESTS = 1024;

type Params = ParamsOf<typeof params>;
type Sender = Peer<typeof events, Params>;

const keys = preparation(async ({ private_key }: Params) =>
  private_key ? keyPair(keyBytes(private_key)) : localKeys(),
);

const prefixesOf = (texts: string[] = ANYWHERE): Prefix[] => texts.flatMap((text) => parsePrefix(text) ?? []);

/** The length of the longest prefix that holds the address, or -1. */
function claim(prefixes: readonly Prefix[], address: string): number {
  return Math.max(-1, ...prefixes.filter((prefix) => isWithin(address, prefix)).map(({ length }) => length));
}

function station(own: Sender): Station<Sender, Buffer, Send> {
  const listed = new Map(own.params.peers.map((peer) => [peer.public_key, peer]));
  const reserved = own.params.peers.flatMap(({ allowed_ips = [] }) => prefixesOf(allowed_ips));
  const admitted = new Map<string, { tunnel: Tunnel; allowed: Prefix[] }>();
  /** A peer tries again while a handler thinks, and only its last try can be answered. */
  const waiting = new Map<string, [Knock, Send]>();
  const device = new Device(keys.of(own.params), own.params, (name) => listed.has(name) || admitted.has(name));

  function dismiss(name: string): void {
    admitted.get(name)?.tunnel.close();
    admitted.delete(name);
  }

  function admit(name: string, [knock, send]: [Knock, Send], allowed: string[] | undefined): void {
    const tunnel = admitted.get(name)?.tunnel ?? new Tunnel(device, knock.publicKey);
    admitted.delete(name);
    admitted.set(name, { tunnel, allowed: prefixesOf(allowed) });
    if (admitted.size > listed.size + MAX_GUESTS) dismiss([...admitted.keys()].find((old) => !listed.has(old)) ?? name);
    tunnel.presharedKey = keyBytes(listed.get(name)?.preshared_key ?? own.params.preshared_key);
    tunnel.transmit = send;
    tunnel.respond(knock);
  }

  function hearKnock(peer: Sender, knock: Knock, send: Send): MaybeAsync<void> {
    const public_key = knock.publicKey.toString('base64');
    if (listed.has(public_key)) return admit(public_key, [knock, send], listed.get(public_key)?.allowed_ips);
    const isAsked = waiting.has(public_key);
    waiting.set(public_key, [knock, send]);
    if (isAsked) return;
    const isHandled = peer.isHandled('wireguard_handshake');
    const store = () => [{ type: listed.size > 0 || isHandled ? 'refuse_peer' : 'accept_peer' } as const];
    const remembered = isHandled ? undefined : store;
    return after(peer.ask('wireguard_handshake', { public_key }, { store, remembered }), (answer) => {
      const [last, [step]] = [waiting.get(public_key), answer.ok ? answer.actions : []];
      waiting.delete(public_key);
      if (last && step?.type === 'accept_peer') admit(public_key, last, step.allowed_ips);
      else dismiss(public_key);
    });
  }

  every(own, TICK_MS, () => {
    for (const [name, { tunnel }] of admitted)
      if (tunnel.isSpent) dismiss(name);
      else tunnel.tick();
  });

  return {
    hear(peer, data, send) {
      const heard = device.hear(data, peer.remote, send);
      if (heard?.type === 'knock') return hearKnock(peer, heard.knock, send);
      if (heard?.type !== 'packet') return;
      const { tunnel } = heard;
      const [name, inner] = [tunnel.publicKey.toString('base64'), readInner(heard.packet)];
      // An address belongs to the peer with the longest prefix for it.
      if (claim(admitted.get(name)?.allowed ?? [], inner.source) < Math.max(0, claim(reserved, inner.source)))
        throw new PeerFault(`${inner.source} is not among the peer's allowed IPs`);
      return answerInner(peer, name, inner, (packet) => admitted.get(name)?.tunnel.send(packet));
    },
  };
}

export default defineServer({
  port: 51_820,
  params,
  checkParams({ peers }) {
    const at = peers.findIndex((one, index) => peers.findIndex((other) => other.public_key === one.public_key) < index);
    if (at >= 0) throw new Invalid(['peers', at, 'public_key'], 'is listed twice');
  },
  preparation: keys,
  events,
  stateless: true,
  listeners: [udpStation({}, station)],
  tryWith(address, given, { destination_ip = SERVER_IP }) {
    const [first] = given.peers;
    const target = shellWord(String(destination_ip));
    const usual = target.includes(':') ? CLIENT_IP6 : CLIENT_IP;
    const allowed = prefixesOf(first?.allowed_ips).filter(({ address }) => isIP(address) === isIP(usual));
    const source = claim(allowed, usual) >= 0 ? usual : (allowed[0]?.address ?? usual);
    const ours = first ? 'wg set wg9 private-key KEY_FILE' : 'wg genkey | wg set wg9 private-key /dev/stdin';
    const shared = (first?.preshared_key ?? given.preshared_key) ? ' preshared-key PSK_FILE' : '';
    const server = `peer ${keys.of(given).publicKey.toString('base64')}${shared} endpoint ${shellWord(formatAddress(address))}`;
    const link = `ip address add ${source} peer ${target} dev wg9 && ip link set wg9 up`;
    return `wireguard-go wg9 && ${ours} ${server} allowed-ips ${target} && ${link} && ping -c1 ${target}  # as root`;
  },
});
