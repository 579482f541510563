import { type About, rule } from '../../../kit/about.ts';
import type { Action } from '../../../kit/vocabulary.ts';

const announce = (prefix: string, more = {}): Action => ({ type: 'announce_routes', prefixes: [prefix], ...more });
const show = { type: 'show_routes' };

export default {
  summary: 'RIP version 2: exchanges IPv4 routes and their hop counts',
  keywords: ['routing information protocol', 'ripv2', 'rip v2', 'rip router'],
  task: { sentence: 'Every 2 minutes announce 10.9.0.0/24', action: announce('10.9.0.0/24') },
  everyday: true,
  supports: [
    'requests for the whole table or for some routes',
    'periodic and triggered updates',
    'withdrawal by metric 16, also on stop',
    'timeouts of routes and neighbours',
    'next hops and route tags',
  ],
  lacks: ['passing learned routes on', 'version 1 and RIPng', 'authentication', 'demand circuits'],
  notes: [
    "With an `interface` it is a router on that link: it uses 224.0.0.9, and takes routes only from port 520 on the interface's network. Without one it is plain unicast: the server answers requests, and sends updates to those who have sent it routes, and the client asks again at each update interval. [Routing](../services/routing.md) has what the routing protocols share.",
    'A neighbour is a router that sends routes. A refused one is not believed and its requests get no answer, but it still hears the multicast updates. It announces up to 2,000 routes.',
  ],
  peers: { server: ['BIRD', 'FRR'], client: ['BIRD', 'FRR'] },
  examples: [
    {
      server: {
        sentence: 'RIP router that announces 10.1.0.0/24',
        event_handlers: [rule('routes_wanted', undefined, announce('10.1.0.0/24'))],
      },
      client: { sentence: 'announce 10.2.0.0/24 and show the routes', steps: [announce('10.2.0.0/24'), show] },
      prints: '10.1.0.0/24 via ',
    },
    {
      server: {
        sentence: 'RIP: announce 10.3.0.0/16 with metric 5, and ignore 192.0.2.9',
        event_handlers: [
          rule('routes_wanted', undefined, announce('10.3.0.0/16', { metric: 5 })),
          rule('neighbor_heard', { neighbor: '192.0.2.9' }, { type: 'refuse_neighbor' }),
        ],
      },
      client: { sentence: 'show the routes', steps: [show] },
      prints: ', metric 5\n',
    },
    {
      server: { sentence: 'RIP router of a small office, with a few private networks' },
      client: { sentence: 'list what it announces', steps: [show] },
    },
  ],
} satisfies About;
