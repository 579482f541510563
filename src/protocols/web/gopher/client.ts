import { unescape as percentDecoded } from 'node:querystring';
import { z } from 'zod';
import { oneLine, printable } from '../../../base/text.ts';
import { describeBytes, incomingBytes, isPrintable, showBytes } from '../../../kit/bytes.ts';
import { connected, defineClient, heard } from '../../../kit/client.ts';
import { askOverTcp, eachAlone, requestLine } from '../../../kit/one-exchange.ts';
import { type ActionOf, action, hidden } from '../../../kit/vocabulary.ts';
import { formatAddress } from '../../../transport/address.ts';
import { type Item, readMenu, readText } from './documents.ts';

const BINARY_TYPES = /^[459gIdps;]/;

const actions = {
  send_gopher_request: action({
    about: 'Fetch a menu or a file. An empty selector is the first menu.',
    fields: {
      selector: requestLine,
      search: requestLine.optional(),
      binary: hidden(z.boolean().optional().describe('Take the reply as it is, even if it looks like text.')),
    },
  }),
};
type Step = ActionOf<typeof actions>;

/** A URL's path is an item type, a selector, and perhaps a tab and a search (RFC 4266). */
function stepOfPath(path: string): Step {
  const [selector = '', search] = percentDecoded(path.slice(2)).split('\t').map(oneLine);
  return { type: 'send_gopher_request', selector, search, binary: BINARY_TYPES.test(path.slice(1)) };
}

function lineOf({ kind, label, selector, host, port }: Item, home: string): string {
  if (kind === 'info') return `${label}\n`;
  if (kind === 'error') return `Error: ${label}\n`;
  const place = formatAddress({ host, port });
  return `[${kind}] ${label}\t${selector}${place === home ? '' : `\t${place}`}\n`;
}

export default defineClient({
  port: 70,
  replySecs: 10,
  events: {
    gopher_connected: connected,
    gopher_response_received: heard({
      about: 'The server sent a menu or a file.',
      fields: {
        selector: z.string(),
        ...incomingBytes,
        items: z
          .array(
            z.object({ kind: z.string(), label: z.string(), selector: z.string(), host: z.string(), port: z.int() }),
          )
          .optional()
          .describe('For a menu.'),
      },
      example: { selector: '/about', data: 'some text\n', encoding: 'utf8', text: 'some text' },
    }),
  },
  actions,
  obviousStep: ({ path }) => stepOfPath(path),
  connect(link) {
    async function perform({ selector, search, binary }: Step): Promise<void> {
      const bytes = await askOverTcp(link, `${selector}${search ? `\t${search}` : ''}\r\n`);
      if (binary || !isPrintable(bytes))
        return link.report('gopher_response_received', { selector, ...describeBytes(bytes) }, showBytes(bytes));
      const text = readText(bytes);
      const items = readMenu(text);
      const printed = items?.map((item) => lineOf(item, formatAddress(link.target))).join('') ?? text;
      const fields = { selector, ...describeBytes(Buffer.from(text)), ...(items && { items }) };
      await link.report('gopher_response_received', fields, printable(printed));
    }
    return eachAlone(link, 'gopher_connected', perform);
  },
});
