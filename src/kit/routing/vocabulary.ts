// The events and actions that BGP, RIP, OSPF and IS-IS share. Each adds the fields that only it has.
import { z } from 'zod';
import type { Fields } from '../../base/json.ts';
import { heard } from '../client.ts';
import { type Actions, action, type Events, hidden, notice, request } from '../vocabulary.ts';
import { MAX_BATCH } from './news.ts';
import type { Neighbor, Traits } from './routes.ts';

const MAX_PREFIXES = 10_000;
const SHOWN_TO_MODEL = 20;

export interface Dialect {
  prefix: z.ZodType<string>;
  /** What announce_routes takes besides its prefixes. */
  announced: z.ZodRawShape;
  checkAnnounced?(action: Traits & { prefixes: string[] }): void;
  /** What a learned route has besides its prefix, neighbour and next hop. */
  learned: z.ZodRawShape;
  /** What is known of a neighbour besides its address. */
  neighbor: z.ZodRawShape;
  example: { neighbor: Neighbor; route: Traits };
}

export interface RoutingVocabulary {
  server: { events: Events; pushes: Actions; stateless: true };
  client: { events: Events; actions: Actions; hearsUnasked: true };
}

export const tableParams = {
  max_routes: z.int().min(1).max(2_000_000).default(100_000).describe('How many learned routes it keeps.'),
};

function brief({ prefixes, routes, ...batch }: Fields): Fields {
  const [name, items] = routes ? ['routes', routes] : ['prefixes', prefixes];
  return { ...batch, [name]: (items as unknown[]).slice(0, SHOWN_TO_MODEL) };
}

export function routingVocabulary(dialect: Dialect): RoutingVocabulary {
  const prefixes = z.array(dialect.prefix).max(MAX_PREFIXES).describe('Networks, each written ADDRESS/LENGTH.');
  const announce_routes = action({
    about: 'Announce routes to every neighbour.',
    fields: { prefixes, ...dialect.announced },
    check: dialect.checkAnnounced,
  });
  const withdraw_routes = action({ about: 'Stop announcing routes.', fields: { prefixes } });
  const pushes = { announce_routes, withdraw_routes };

  const address = { neighbor: z.string().describe("The neighbour's address.") };
  const who = { fields: { ...address, ...dialect.neighbor }, example: dialect.example.neighbor };
  const keys = Object.keys(who.fields) as 'neighbor'[];
  const { neighbor } = who.example;
  const routes = z.array(z.object({ prefix: z.string(), ...address, next_hop: z.string(), ...dialect.learned }));
  const route = { prefix: '10.2.0.0/24', neighbor, next_hop: neighbor, ...dialect.example.route };
  const batch = { ...address, count: z.int(), prefixes: z.array(z.string()) };
  const batchExample = { neighbor, count: 1, prefixes: [route.prefix] };
  const up = { ...who, about: 'The adjacency with a neighbour is up.', keys };
  const down = {
    about: 'The adjacency with a neighbour has ended.',
    fields: { ...who.fields, reason: z.string() },
    example: { ...who.example, reason: 'it fell silent' },
    keys,
  };
  const learned = {
    about: `Routes through a neighbour are new or have changed. One event holds up to ${MAX_BATCH}.`,
    fields: { ...batch, routes },
    example: { ...batchExample, routes: [route] },
    keys: ['neighbor'] as const,
    brief,
  };
  const withdrawn = { about: 'Routes through a neighbour are gone.', fields: batch, example: batchExample, brief };

  const events = {
    routes_wanted: request({
      about: 'Which routes this router announces. The answer replaces the last one.',
      fields: {
        reason: hidden(
          z
            .enum(['start', 'request'])
            .describe('The server has started or changed, or a neighbour asks for its routes.'),
        ),
      },
      example: { reason: 'start' },
      gathers: true,
      answers: { announce_routes, withdraw_routes: { ...withdraw_routes, hidden: true } },
    }),
    neighbor_heard: request({
      ...who,
      about: 'Another router wants to be a neighbour. With no rule it is accepted. Announcing routes accepts it too.',
      answers: {
        accept_neighbor: action({ about: 'Take it as a neighbour.' }),
        refuse_neighbor: action({ about: 'Do not take it as a neighbour.' }),
        announce_routes: { ...announce_routes, hidden: true, accompanies: true },
      },
      one: true,
      keys,
    }),
    neighbor_up: notice({ ...up, answers: pushes, isNews: true, unplanned: true }),
    neighbor_down: notice({ ...down, answers: pushes, isNews: true, unplanned: true }),
    routes_learned: notice({ ...learned, answers: pushes, isNews: true }),
    routes_withdrawn: notice({ ...withdrawn, answers: pushes, isNews: true, unplanned: true }),
  };
  const clientEvents = {
    neighbor_up: heard(up),
    neighbor_down: heard(down),
    routes_learned: heard(learned),
    routes_withdrawn: heard(withdrawn),
    routes_shown: heard({
      about: 'All the routes that it has learned, for show_routes.',
      fields: { count: z.int(), routes },
      example: { count: 1, routes: [route] },
      brief,
    }),
  };
  const actions = {
    // A route lasts only as long as the router that announces it.
    announce_routes: { ...announce_routes, listens: true },
    withdraw_routes,
    show_routes: action({ about: "Wait for the neighbours' routes, and list them." }),
  };
  return { server: { events, pushes, stateless: true }, client: { events: clientEvents, actions, hearsUnasked: true } };
}
