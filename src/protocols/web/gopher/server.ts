import type { Socket } from 'node:net';
import { z } from 'zod';
import { shellWord } from '../../../base/text.ts';
import { bytesOf, outgoingBytes } from '../../../kit/bytes.ts';
import { overTcp } from '../../../kit/over-tcp.ts';
import type { Peer } from '../../../kit/peer.ts';
import { defineServer, type ParamsOf } from '../../../kit/server.ts';
import { type ActionOf, action, hidden, request } from '../../../kit/vocabulary.ts';
import { type Address, formatAddress, peerAddress } from '../../../transport/address.ts';
import type { Connection } from '../../../transport/connection.ts';
import { KINDS, type Kind, writeMenu, writeText } from './documents.ts';

const NOWHERE = { selector: '', host: 'error.host', port: 1 };
const withSlash = (selector: string): string => (/^(?:\/|URL:)/.test(selector) ? selector : `/${selector}`);

const params = {
  hostname: z
    .string()
    .min(1)
    .optional()
    .describe('The host in its menus. The default is the address that the peer reached.'),
};

const item = z.strictObject({
  kind: z.enum(KINDS).describe('What it leads to. An info line leads nowhere.'),
  label: z.string(),
  selector: z.string().default('').meta({ model: 'required' }),
  host: hidden(z.string().optional()),
  port: hidden(z.int().min(1).max(65_535).optional()),
});
const answers = {
  send_gopher_text: action({ about: 'Send a text file.', fields: { text: z.string() } }),
  send_gopher_menu: action({
    about: 'Send a menu. The selector / is always a menu.',
    fields: {
      items: z
        .array(item)
        .max(10_000)
        .describe(
          `Each has a \`kind\` (${KINDS.join(', ')}), a \`label\` and a \`selector\`, and may have another \`host\` and \`port\`.`,
        ),
    },
  }),
  send_gopher_error: action({ about: 'Send an error.', fields: { message: z.string() } }),
  send_gopher_binary: action({ about: 'Send bytes as they are.', fields: outgoingBytes, check: bytesOf, hidden: true }),
};
type Step = ActionOf<typeof answers>;

const events = {
  gopher_request: request({
    about: 'A peer asks for a selector.',
    fields: {
      selector: z.string().describe('It starts with a slash, and the first menu is /.'),
      search: z.string().describe('The words of a search, or nothing.'),
    },
    example: { selector: '/', search: '' },
    answers,
    one: true,
    keys: ['selector', 'search'],
    normalize: { selector: withSlash },
  }),
};
type GopherPeer = Peer<typeof events, ParamsOf<typeof params>>;

const KIND_OF_ANSWER: Record<string, Kind> = { send_gopher_menu: 'menu', send_gopher_binary: 'binary' };

/** The first menu lists the selectors that rules name. */
function byDefault(peer: GopherPeer, selector: string): Step {
  if (selector !== '/') return { type: 'send_gopher_error', message: 'Not found' };
  const items = [...new Set(peer.namedInRules('gopher_request', 'selector'))].flatMap((named) => {
    const [type = ''] = peer.rulesAbout('gopher_request', 'selector', named)[0] ?? [];
    return type === 'send_gopher_error'
      ? []
      : [{ kind: KIND_OF_ANSWER[type] ?? 'text', label: named, selector: named }];
  });
  return {
    type: 'send_gopher_menu',
    items: items.length > 0 ? items : [{ kind: 'info', label: 'Nothing is here yet.', selector: '' }],
  };
}

function replyOf(step: Step, selector: string, home: Address): Buffer | string {
  const note = (kind: Kind, text: string) =>
    text
      .trimEnd()
      .split(/\r?\n/)
      .map((label) => ({ kind, label, ...NOWHERE }));
  if (step.type === 'send_gopher_binary') return bytesOf(step);
  if (step.type === 'send_gopher_error') return writeMenu(note('error', step.message));
  // Every client reads the first selector as a menu.
  if (step.type === 'send_gopher_text')
    return selector === '/' ? writeMenu(note('info', step.text)) : writeText(step.text);
  return writeMenu(
    step.items.flatMap(({ host, port, ...one }) =>
      one.kind === 'info'
        ? note('info', one.label)
        : { ...one, host: host ?? home.host, port: port ?? (host ? 70 : home.port) },
    ),
  );
}

async function serve(peer: GopherPeer, stream: Connection): Promise<void> {
  const line = await stream.readLine({ maxBytes: 4096 });
  if (line === undefined) return;
  const { localAddress, localPort } = stream.socket as Socket;
  const [written = '', search = ''] = line.split('\t');
  const selector = withSlash(written);
  const answer = await peer.ask('gopher_request', { selector, search }, { store: () => [byDefault(peer, selector)] });
  const step: Step | undefined = answer.ok
    ? answer.actions[0]
    : { type: 'send_gopher_error', message: `Service ${answer.reason}` };
  if (step) stream.write(replyOf(step, selector, peerAddress(peer.params.hostname ?? localAddress, localPort)));
}

export default defineServer({
  port: 70,
  params,
  timeouts: [30, 30],
  events,
  stateless: true,
  listeners: [overTcp(serve)],
  tryWith: (address, _params, { selector = '/' }) =>
    `curl -sS ${shellWord(`gopher://${formatAddress(address)}/${selector === '/' ? '' : `0${encodeURI(withSlash(String(selector)))}`}`)}`,
});
