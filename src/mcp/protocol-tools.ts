import { z } from 'zod';
import { OPERATORS } from '../answer/match.ts';
import { under } from '../base/errors.ts';
import { actionsPage } from '../manual/actions-page.ts';
import { exampleActions, protocolPage } from '../manual/protocol-page.ts';
import { type Entry, findProtocol, PROTOCOLS } from '../protocols/registry.ts';
import { pageFields, pageOf, paging, READS, type Tool, tool } from './tool.ts';

const PAGE_LENGTH = 16_000;
const OPERATOR = 'operator';

export const HANDLER_GUIDE: string = [
  'A handler is {event_pattern, match?, handler}. The earliest that matches answers, and needs no model.',
  `match maps dotted event fields to a value, or to one of {${OPERATORS.join(', ')}}.`,
  'handler is {type: "static", actions}, whose text may hold {{event.FIELD}};',
  'or {type: "script", resident: true, code}, with sandboxed JavaScript that defines handle(type, event) and returns a list of actions',
  "(it keeps its variables, and has readFile(path) and readTable(path) for the instance's files, and sql(database, query, params));",
  'or {type: "manual"}, which parks the event for wait_for_exchange and answer_intercept.',
].join(' ');

function fits({ name, family, summary, keywords, aliases = {} }: Entry, query: string): boolean {
  const text = [name, family, summary, ...keywords, ...Object.keys(aliases)].join(' ').toLowerCase();
  return query
    .toLowerCase()
    .split(/\s+/)
    .every((word) => text.includes(word));
}

export const PROTOCOL_TOOLS: Record<string, Tool> = {
  list_protocols: tool({
    about: 'List the protocols, with the maturity of each role that they have.',
    hints: READS,
    input: {
      type: z.enum(['server', 'client', 'all']).default('all'),
      query: z.string().max(200).default('').describe('Words that its name, family or summary must have.'),
      ...paging(30),
    },
    output: {
      protocols: z.array(
        z.object({
          name: z.string(),
          summary: z.string(),
          server: z.string().optional(),
          client: z.string().optional(),
        }),
      ),
      ...pageFields,
    },
    run({ type, query, ...place }) {
      const found = PROTOCOLS.filter((entry) => (type === 'all' || entry[type]) && fits(entry, query));
      const { items, ...page } = pageOf(found, place);
      return { protocols: items.map(({ name, summary, maturity }) => ({ name, summary, ...maturity })), ...page };
    },
  }),
  get_protocol_docs: tool({
    about: `A protocol's events, actions and startup parameters, with a working example. "${OPERATOR}" gives the actions for apply_action.`,
    hints: READS,
    input: { protocol: z.string(), offset: z.int().min(0).default(0) },
    output: {
      protocol: z.string(),
      docs: z.string().describe('Markdown.'),
      handlers: z.string().optional(),
      example: z
        .object({
          start_server: z.record(z.string(), z.unknown()),
          start_client: z.record(z.string(), z.unknown()).optional().describe('Put the real address in remote_addr.'),
        })
        .optional()
        .describe('Arguments for those tools.'),
      next_offset: pageFields.next_offset,
    },
    async run({ protocol, offset }) {
      const entry = protocol === OPERATOR ? undefined : under(['protocol'], () => findProtocol(protocol)).entry;
      const page = entry ? await protocolPage(entry) : actionsPage();
      const end = offset + PAGE_LENGTH;
      const part = {
        protocol: entry?.name ?? OPERATOR,
        docs: page.slice(offset, end),
        next_offset: end < page.length ? end : undefined,
      };
      const example = entry && (await entry.about()).default.examples.find(({ server }) => server.event_handlers);
      if (!entry || !example || offset > 0) return part;
      const [start_server = {}, start_client] = exampleActions(entry.name, example, 0).map(
        ({ type: _type, ...fields }) => fields,
      );
      return { ...part, handlers: HANDLER_GUIDE, example: { start_server, start_client } };
    },
  }),
};
