import { isIPv4 } from 'node:net';
import { FieldError, RunError } from '../../../base/errors.ts';
import { withoutEmpty } from '../../../base/json.ts';
import { after, type MaybeAsync } from '../../../base/maybe-async.ts';
import { shellWord } from '../../../base/text.ts';
import { udpStation } from '../../../kit/over-udp.ts';
import type { Answer, Peer } from '../../../kit/peer.ts';
import { defineServer } from '../../../kit/server.ts';
import type { LeaseStore } from '../../../stores/leases/store.ts';
import { formatAddress } from '../../../transport/address.ts';
import type { DatagramSocket } from '../../../transport/udp.ts';
import { PeerFault } from '../../../wire/fault.ts';
import { Applicant, clientOf, unlessBlank } from './applicant.ts';
import { LatestOnly } from './latest-only.ts';
import { readMessage } from './messages.ts';
import { inHex } from './options.ts';
import { NO_ADDRESS, SERVER_PORT } from './packets.ts';
import { addressIn, carryOut, destinationOf } from './replies.ts';
import { checkPool, covers, type Params, params, subnetsOf } from './subnets.ts';
import { events, leasesKind, legacy, type Reply } from './vocabulary.ts';

type DhcpPeer = Peer<typeof events, Params, LeaseStore>;

function ownAddress({ server_ip }: Params, { address: { host }, interface: link }: DatagramSocket): string {
  if (link && !link.ipv4 && !server_ip)
    throw new RunError(`${link.name} has no IPv4 address, which a DHCP server needs. Add one with "ip address add".`);
  return server_ip ?? (isIPv4(host) && host !== NO_ADDRESS ? host : '127.0.0.1');
}

function ask(peer: DhcpPeer, applicant: Applicant): MaybeAsync<Answer<Reply>> {
  const { type, chaddr, ciaddr, giaddr, xid, named, options } = applicant.message;
  const fields = () => ({
    message_type: type,
    client_mac: chaddr,
    xid,
    options: inHex(options),
    ...withoutEmpty({
      hostname: named.hostname,
      vendor_class: named.vendor_class,
      requested_ip: applicant.wanted,
      free_ip: applicant.choice(),
      client_ip: unlessBlank(ciaddr),
      gateway_ip: unlessBlank(giaddr),
      client_id: named.client_id,
    }),
  });
  let isForModel = false;
  return peer.ask('dhcp_request', fields, {
    store: () => (peer.inventsMisses && !applicant.promised() ? undefined : [applicant.fromPool()]),
    remembered() {
      const reply = applicant.remembered();
      isForModel = !reply;
      return reply && [reply];
    },
    // The operator's own rule may move an address from one client to another. A model may not.
    check(reply) {
      const ip = addressIn(reply);
      if (isForModel && ip && applicant.isTaken(ip)) throw new FieldError([], `${ip} belongs to another client`);
    },
  });
}

const listener = udpStation({}, (own: DhcpPeer, socket) => {
  const ownIp = ownAddress(own.params, socket);
  const subnets = subnetsOf(own.params, socket.interface?.ipv4);
  const link = socket.interface;
  if (link?.ipv4 && !covers(subnets[0], link.ipv4.address))
    own.warn(
      `the pool is outside the network of ${link.name}, so its clients cannot reach ${link.ipv4.address} to renew`,
    );
  const clients = new LatestOnly();
  return {
    hear(peer, data, send) {
      const message = readMessage(data);
      const { type, chaddr, named } = message;
      if (message.op !== 'request' || ['OFFER', 'ACK', 'NAK'].includes(type))
        throw new PeerFault('a reply came where a request was due');
      return clients.run(clientOf(message), () => {
        const applicant = new Applicant(message, peer.store, subnets, ownIp);
        const { lease, reserved, subnet, wanted } = applicant;
        if (type !== 'DISCOVER' && !wanted && type !== 'INFORM') throw new PeerFault(`a ${type} names no address`);
        const ourNames = [ownIp, lease?.settings.server_ip, reserved?.settings.server_ip, subnet?.settings.server_ip];
        if (type !== 'DISCOVER' && named.server_ip && !ourNames.includes(named.server_ip))
          return applicant.withdrawOffer();
        if (type === 'RELEASE' || type === 'DECLINE') {
          if (!applicant.giveUp()) return;
          return after(
            peer.ask('dhcp_lease_ended', { message_type: type, client_mac: chaddr, ip: String(wanted) }),
            () => {},
          );
        }
        return after(ask(peer, applicant), (answer) => {
          const [chosen] = answer.ok ? answer.actions : [];
          // The pool may have changed while a script or a fault held the store's answer up.
          const reply =
            chosen && answer.by === 'store' && applicant.isTaken(addressIn(chosen) ?? NO_ADDRESS)
              ? applicant.fromPool()
              : chosen;
          if (type === 'DISCOVER' && answer.by === 'store' && reply?.type === 'ignore_request')
            peer.warn(
              subnet ? `the pool has no address left for ${chaddr}` : `no pool is for the relay ${message.giaddr}`,
            );
          const outgoing = reply && carryOut(reply, applicant, ownIp, (problem) => peer.warn(problem));
          if (outgoing) send(outgoing.data, destinationOf(message, outgoing, peer.remote, Boolean(socket.interface)));
        });
      });
    },
  };
});

export default defineServer({
  port: SERVER_PORT,
  onInterface: 'optional',
  params,
  checkParams: checkPool,
  events,
  legacy,
  store: leasesKind,
  stateless: true,
  listeners: [listener],
  tryWith(address, _params, { client_mac }) {
    if (address.interface) return 'busybox udhcpc -f -q -n -s /bin/true -i eth0  # on another host of the link';
    const steps = [{ type: 'dhcp_get_lease', mac_address: client_mac }];
    const client = { type: 'open_client', protocol: 'dhcp', remote_addr: formatAddress(address), steps };
    return `netget ${shellWord(JSON.stringify([client]))}`;
  },
});
