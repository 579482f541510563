import { type About, rule } from '../../../kit/about.ts';

const REQUEST = 'dhcp_request';
const GET = 'dhcp_get_lease';

export default {
  summary: 'DHCP for IPv4: leases addresses, and tells hosts their network settings',
  keywords: ['dhcpv4', 'dhcpd'],
  supports: [
    'discover, request, renew, rebind, release, decline and inform',
    'pools, leases that expire, and reservations',
    'the usual options by name, and any by code',
    'long options, and option overload in what it reads',
    'relays, with option 82 echoed',
  ],
  lacks: [
    'DHCPv6, plain BOOTP and hardware other than Ethernet',
    'pinging an address before it is offered',
    'leases that outlast the process',
    'rapid commit, lease queries, failover and DNS updates',
    'renewal by the client, which also never configures its interface',
  ],
  notes: [
    "Only with an `interface` does the server hear a link's broadcasts. It then leases from that interface's subnet, unless it has a `pool`. Do not run it on a network that has another DHCP server. Without an interface it answers only what is sent to its address. If that is 0.0.0.0 or IPv6, set `server_ip`.",
    'A sentence can give the pool and the main settings with no model: "DHCP on eth0 with pool 192.0.2.100 to 192.0.2.150, router 192.0.2.1, DNS 192.0.2.53, domain lan.example and 12 hour leases".',
    "`data` holds reservations, as a JSON or YAML map from a MAC address to an address, or to an object with an `ip` and any settings. An action's settings win over a reservation's, and those over the startup parameters.",
    "Code picks the type of a reply, so one rule with an address serves both the DISCOVER and the REQUEST. The address becomes that client's lease, and the model is not asked about the client again while the lease runs. When a handler fails, nothing is sent.",
    'An offer is held for a minute, and a declined address is left alone for ten. The store holds up to 65,536 leases. A NAK goes to a client that asks for an address of another network, of another client, or other than its own. A client that the server has no record of, and that may have its lease from another server, gets no reply.',
    "A relayed request is served from the pool whose network holds the relay's address, in `pool` or `subnets`. The machine needs a route to that address.",
    "On an interface the client sends and reads whole frames, so it needs no address there and does not disturb the machine's own DHCP client. Without one it sends from a free port, which suits netget's server. Most others reply only to port 68.",
  ],
  peers: { server: ['udhcpc', 'dhclient', 'dhcrelay'], client: ['dnsmasq'] },
  examples: [
    {
      server: {
        sentence: 'DHCP server: 02:00:00:00:00:77 gets 192.0.2.77 and the router 192.0.2.254. Ignore 02:00:00:00:00:88',
        event_handlers: [
          rule(
            REQUEST,
            { client_mac: '02:00:00:00:00:77' },
            { type: 'send_dhcp_offer', offered_ip: '192.0.2.77', router: '192.0.2.254' },
          ),
          rule(REQUEST, { client_mac: '02:00:00:00:00:88' }, { type: 'ignore_request' }),
        ],
      },
      client: {
        sentence: 'get a lease for 02:00:00:00:00:77',
        steps: [{ type: GET, mac_address: '02:00:00:00:00:77' }],
      },
      prints: 'ACK 192.0.2.77',
    },
    {
      server: { sentence: 'DHCP server that makes up a fitting domain name for each host' },
      client: { sentence: 'get an address as the host alpha', steps: [{ type: GET, hostname: 'alpha' }] },
    },
  ],
} satisfies About;
