import { type About, rule } from '../../../kit/about.ts';
import type { Action } from '../../../kit/vocabulary.ts';

const announce = (prefix: string): Action => ({ type: 'announce_routes', prefixes: [prefix] });
const show = { type: 'show_routes' };

export default {
  summary: 'IS-IS: a router on one link, which exchanges IPv4 routes',
  keywords: ['is-is', 'is-is router', 'isis router', 'intermediate system'],
  task: { sentence: 'Every 2 minutes announce 10.9.0.0/24', action: announce('10.9.0.0/24') },
  supports: [
    'level 1 or level 2',
    'LANs, as the designated system or not, and point-to-point links with the three-way handshake',
    'CSNPs, PSNPs, retransmission and LSPs in several fragments',
    'ageing, refresh, purges, and overtaking its own LSPs after a restart',
    'wide metrics, and learning from narrow ones too',
    'hostnames',
  ],
  lacks: [
    'more than one interface, both levels at once, and the default route that the attached bit implies',
    'announcing with narrow metrics',
    'authentication',
    'IPv6, multi-topology, traffic engineering, segment routing and equal-cost paths',
  ],
  notes: [
    "With no `network` given, it follows the first neighbour's. When the level, area, address, system id or kind of network keep an adjacency from forming, a warning says which. The interface needs an IPv4 address. [Routing](../services/routing.md) has what the routing protocols share.",
    'A sentence may give the area and the system id together, as in "NET 49.0001.0000.0000.0001.00". It announces up to 10,000 routes, and its database holds 50,000 LSPs or 16 MiB.',
  ],
  peers: { server: ['FRR'], client: ['FRR'] },
  examples: [
    {
      server: {
        sentence: 'IS-IS router that announces 10.1.0.0/24',
        event_handlers: [rule('routes_wanted', undefined, announce('10.1.0.0/24'))],
      },
      client: { sentence: 'announce 10.2.0.0/24 and show the routes', steps: [announce('10.2.0.0/24'), show] },
      prints: '10.1.0.0/24 via ',
    },
    {
      server: { sentence: 'IS-IS router of a small provider, with a few private networks' },
      client: { sentence: 'list the routes of the domain', steps: [show] },
    },
  ],
} satisfies About;
