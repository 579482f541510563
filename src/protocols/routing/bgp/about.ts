import { type About, rule } from '../../../kit/about.ts';
import type { Action } from '../../../kit/vocabulary.ts';

const announce = (prefix: string, more = {}): Action => ({ type: 'announce_routes', prefixes: [prefix], ...more });
const show = { type: 'show_routes' };

export default {
  summary: 'BGP-4: exchanges IPv4 and IPv6 routes with other autonomous systems',
  keywords: ['border gateway', 'bgp router', 'bgp peer', 'ebgp', 'ibgp', 'bgp4'],
  task: { sentence: 'Every 2 minutes announce 10.9.0.0/24', action: announce('10.9.0.0/24') },
  supports: [
    'eBGP and iBGP, with IPv4 and IPv6 unicast routes over either',
    '4-byte AS numbers, also towards a 2-byte neighbour',
    'AS path, origin, MED, local preference, and standard and large communities',
    'route refresh, plain and enhanced, and End-of-RIB markers',
    'the hold timer, a NOTIFICATION for each error of RFC 4271, and Cease on stop',
  ],
  lacks: [
    'passing learned routes on, choosing a best path, and different routes for different neighbours',
    'TCP MD5, TCP-AO and TTL security',
    'graceful restart, ADD-PATH, confederations, extended messages and extended communities',
    'other address families, such as VPNs and flow specifications',
    'the gentler error handling of RFC 7606: a malformed UPDATE ends the session',
  ],
  notes: [
    'The server waits for neighbours to connect, and the client connects once. Neither detects collisions, so each connection is a session of its own. [Routing](../services/routing.md) has what the routing protocols share.',
    "The server sends its OPEN once `neighbor_heard` has accepted the neighbour's. A refusal is Cease 6/5, and a failed handler closes the connection with no message. A neighbour that goes over `max_routes` gets Cease 6/1.",
    'A route whose path holds our own AS is not learned. The members of an AS set are listed in `as_path` like any others. It announces up to 100,000 routes.',
  ],
  peers: { server: ['BIRD', 'FRR'], client: ['BIRD', 'FRR'] },
  examples: [
    {
      server: {
        sentence: 'BGP speaker that announces 10.1.0.0/24',
        event_handlers: [rule('routes_wanted', undefined, announce('10.1.0.0/24'))],
      },
      client: { sentence: 'announce 10.2.0.0/24 and show the routes', steps: [announce('10.2.0.0/24'), show] },
      prints: '10.1.0.0/24 via ',
    },
    {
      server: {
        sentence: 'BGP: announce 2001:db8:1::/48 with MED 50, and refuse AS 65009',
        event_handlers: [
          rule('routes_wanted', undefined, announce('2001:db8:1::/48', { med: 50 })),
          rule('neighbor_heard', { as: 65_009 }, { type: 'refuse_neighbor' }),
        ],
      },
      client: { sentence: 'show the routes', steps: [show] },
      prints: 'as_path 65001, origin igp, med 50\n',
    },
    {
      server: { sentence: 'BGP router of a small provider, with a few private networks' },
      client: { sentence: 'list what it announces', steps: [show] },
    },
  ],
} satisfies About;
