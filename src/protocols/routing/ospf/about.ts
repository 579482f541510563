import { type About, rule } from '../../../kit/about.ts';
import type { Action } from '../../../kit/vocabulary.ts';

const announce = (prefix: string): Action => ({ type: 'announce_routes', prefixes: [prefix] });
const show = { type: 'show_routes' };

export default {
  summary: 'OSPF version 2: a router on one link, which exchanges IPv4 routes',
  keywords: ['open shortest path first', 'ospfv2', 'ospf v2', 'ospf router'],
  task: { sentence: 'Every 2 minutes announce 10.9.0.0/24', action: announce('10.9.0.0/24') },
  supports: [
    'broadcast networks, as designated router, backup or neither, and point-to-point links',
    'the exchange of databases as master and as slave',
    'flooding with acknowledgements and retransmission',
    'ageing, refresh, and overtaking its own LSAs after a restart',
    'learning intra-area, inter-area and external routes',
    'announcing external routes of type 1 or 2, with tags',
  ],
  lacks: [
    'more than one interface or area, virtual links, NBMA and point-to-multipoint',
    'stub areas and NSSAs',
    'authentication',
    'opaque LSAs, graceful restart and equal-cost paths',
    'OSPFv3, and so IPv6',
  ],
  notes: [
    "With no intervals given, it takes the first neighbour's. When the area, mask, intervals, MTU, router id or kind of network keep an adjacency from working, a warning says which. [Routing](../services/routing.md) has what the routing protocols share.",
    'It waits two hello intervals for an existing designated router, where RFC 2328 waits the dead interval. It renews its LSAs at most once in 1.1 s, and takes those of others however often they come.',
    'It announces up to 10,000 routes. Its database holds 50,000 LSAs or 16 MiB, and an adjacency that needs more does not become Full.',
  ],
  peers: { server: ['BIRD', 'FRR'], client: ['BIRD', 'FRR'] },
  examples: [
    {
      server: {
        sentence: 'OSPF with 1 s hellos: announce 10.1.0.0/24',
        startup_params: { hello_interval_secs: 1 },
        event_handlers: [rule('routes_wanted', undefined, announce('10.1.0.0/24'))],
      },
      client: { sentence: 'announce 10.2.0.0/24 and show the routes', steps: [announce('10.2.0.0/24'), show] },
      prints: '10.1.0.0/24 via ',
    },
    {
      server: { sentence: 'OSPF router of a small office, with a few private networks' },
      client: { sentence: 'list the routes of the area', steps: [show] },
    },
  ],
} satisfies About;
