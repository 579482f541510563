import { type About, rule } from '../../../kit/about.ts';

const STARTUP = 'mdns_server_startup';
const REGISTER = 'register_mdns_service';
const WEB = { type: REGISTER, service_type: '_http._tcp', instance_name: 'Alpha', port: 7777 };
const BROWSE = { type: 'browse_service', service_type: '_http._tcp' };

export default {
  summary: 'Multicast DNS and DNS-SD: announces and finds services on a link',
  keywords: ['multicast dns', 'dns-sd', 'bonjour', 'zeroconf', 'avahi'],
  namesPorts: true,
  task: {
    sentence: 'Every 2 minutes announce the web server Alpha on port 7777',
    action: WEB,
  },
  supports: [
    'probing, renaming after a conflict, announcements and goodbyes',
    'PTR, SRV, TXT, A and AAAA, with NSEC for a type that a name lacks',
    'the list of service types, and subtypes',
    'known-answer suppression',
    'multicast, QU and legacy unicast queries',
    'browsing and resolving',
  ],
  lacks: [
    'multicast over IPv6',
    'more than one interface for an instance, and addresses that change while it runs',
    'known answers that go on in a second packet',
    'reverse names, unless a rule gives them',
    'a dot in the name of a service that it announces',
    'name compression in what it sends',
  ],
  notes: [
    'Only with an `interface` does it join the group, probe and announce. It shares the port with Avahi on the same machine, and ignores senders outside the subnet. Without one it answers plain DNS queries that are sent to its address.',
    '`mdns_server_startup` is asked at the start and whenever the handlers or the instruction change. The pushes add and withdraw services on top of its answer, up to 256 in all. If it fails, only pushed services and the host name are announced.',
    'Code answers queries from what is registered. `mdns_query` reaches the model only through an `llm` handler. Records that a handler gives are sent as they are, with no probing.',
    'A client on an interface with no steps prints the services that are announced and withdrawn while it runs. With an address in place of an interface it asks that one responder.',
  ],
  peers: { server: ['Avahi', 'python-zeroconf', 'dig'], client: ['Avahi', 'python-zeroconf'] },
  examples: [
    {
      server: {
        sentence: 'mDNS: announce the web server Alpha on port 7777 with path=/a, and beta.local is 192.0.2.77',
        event_handlers: [
          rule(STARTUP, undefined, { ...WEB, properties: { path: '/a' } }),
          rule(
            'mdns_query',
            { name: 'beta.local' },
            { type: 'send_mdns_records', records: [{ type: 'A', value: '192.0.2.77' }] },
          ),
        ],
      },
      client: {
        sentence: 'resolve beta.local, and browse for web servers',
        steps: [{ type: 'resolve_hostname', hostname: 'beta.local' }, BROWSE],
      },
      prints: 'Alpha._http._tcp.local\tnetget.local:7777\t',
    },
    {
      server: { sentence: 'mDNS responder that makes up the web servers of an office' },
      client: { sentence: 'list all services', steps: [{ type: 'browse_service' }] },
    },
  ],
} satisfies About;
