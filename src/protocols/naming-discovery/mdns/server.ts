import { randomInt } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { RunError } from '../../../base/errors.ts';
import { isStealthy } from '../../../base/stealth.ts';
import { shellWord } from '../../../base/text.ts';
import { udpStation } from '../../../kit/over-udp.ts';
import type { Peer } from '../../../kit/peer.ts';
import { defineServer, type ParamsOf } from '../../../kit/server.ts';
import { keepAsking } from '../../../kit/station.ts';
import { said } from '../../../kit/vocabulary.ts';
import { dialAddress } from '../../../transport/address.ts';
import type { DatagramSocket } from '../../../transport/udp.ts';
import { isWithin } from '../../../wire/addresses.ts';
import { Catalogue, MAX_SERVICES, nameOf } from './catalogue.ts';
import { fold, GROUP, MEMBERSHIP, readMessage } from './messages.ts';
import { Responder } from './responder.ts';
import { events, hostField, inLocal, type Push, pushes, SERVICE_TYPES, type Service } from './vocabulary.ts';

const LINK_LOCAL = { address: '169.254.0.0', length: 16 };
/** Many hosts may answer for a pointer, so each waits a while (RFC 6762, 6). */
const SHARED_DELAY_MS = [20, 120] as const;

const params = {
  hostname: said(
    hostField
      .default(isStealthy() ? 'host' : 'netget')
      .describe('The name that it answers for with its own addresses.'),
    /\b(?:(?:the\s+)?host\s?name\s+(?:is\s+)?|as\s+(?=[\w-]+\.local\b))([\w-]+(?:\.local\b)?)(?![\w-]|\.\w|\s+(?:is|has|at)\b)/i,
  ),
};
type Own = Peer<typeof events, ParamsOf<typeof params>>;

function addressesOf({ interface: link, address }: DatagramSocket): string[] {
  if (!link) return [dialAddress(address).host];
  if (!link.ipv4)
    throw new RunError(`${link.name} has no IPv4 address, which mdns needs. Add one with "ip address add".`);
  return [link.ipv4, ...link.ipv6].map((one) => one.address);
}

/** Keeps the catalogue at what the handlers say, with the pushes on top. */
function keepOffering(own: Own, catalogue: Catalogue, hostname: string): void {
  let handled = new Map<string, Service>();
  const pushed = new Map<string, Service | undefined>();
  const keyOf = (service: Push): string => fold(nameOf(service));
  const services = (): Service[] => [...new Map([...handled, ...pushed]).values()].filter((one) => one !== undefined);
  function update(): void {
    const all = services();
    if (all.length > MAX_SERVICES) own.warn(`only the first ${MAX_SERVICES} services are announced`);
    catalogue.offer(all.slice(0, MAX_SERVICES));
  }
  keepAsking(
    own,
    () => own.ask('mdns_server_startup', { hostname }, { store: () => [] }),
    (actions = []) => {
      handled = new Map(actions.map((service) => [keyOf(service), service]));
      for (const [key, service] of pushed) if (!service && !handled.has(key)) pushed.delete(key);
      update();
    },
  );
  own.onPush((push: Push) => {
    const key = keyOf(push);
    const isOffered = services().some((one) => keyOf(one) === key);
    if (push.type === 'register_mdns_service') {
      if (!isOffered && services().length >= MAX_SERVICES)
        throw new RunError(`mdns announces up to ${MAX_SERVICES} services. Withdraw one first.`);
      pushed.set(key, push);
    } else if (!isOffered) throw new RunError(`mdns does not announce ${nameOf(push)}.`);
    else if (handled.has(key)) pushed.set(key, undefined);
    else pushed.delete(key);
    update();
  });
  update();
}

const listener = udpStation(MEMBERSHIP, (own: Own, socket) => {
  const { port } = socket.address;
  const subnet = socket.interface?.ipv4;
  const host = { name: inLocal(own.params.hostname), addresses: addressesOf(socket) };
  const multicast = subnet && ((data: Buffer): void => socket.send(data, { ...GROUP, port }));
  const catalogue = new Catalogue(host, { multicast, warn: (message) => own.warn(message) });
  const responder = new Responder(catalogue, port, Boolean(subnet));
  keepOffering(own, catalogue, host.name);
  own.onStop(() => catalogue.close());
  // A probe or an answer may still come in between the goodbye and the end.
  own.signal.addEventListener('abort', () => catalogue.close());
  return {
    async hear(peer, data, send) {
      const { host: sender, port: senderPort } = peer.remote;
      if (subnet && !isWithin(sender, subnet) && !isWithin(sender, LINK_LOCAL)) return;
      const message = readMessage(data);
      const isLegacy = !subnet || senderPort !== port;
      if (!message || (message.isResponse && isLegacy)) return;
      if (message.isResponse) return catalogue.hearResponse(message);
      if (isLegacy) return responder.answerLegacy(peer, message, send);
      if (message.authorities.length > 0) catalogue.hearProbe(message);
      else if (message.questions.some(({ type }) => type === 'PTR')) await sleep(randomInt(...SHARED_DELAY_MS));
      if (!peer.signal.aborted) await responder.answer(peer, message, send);
    },
  };
});

export default defineServer({
  port: GROUP.port,
  onInterface: 'optional',
  params,
  events,
  pushes,
  stateless: true,
  listeners: [listener],
  tryWith({ host, port, interface: link }, { hostname }, { name, query_type = 'ANY' }) {
    if (link && !name) return 'avahi-browse --all --resolve --terminate  # on any host of the link';
    const asked = name ? [name, query_type] : [inLocal(hostname), 'ANY', SERVICE_TYPES, 'PTR'];
    return `dig @${host} -p ${port} +notcp +noall +answer ${asked.map(String).map(shellWord).join(' ')}`;
  },
});
