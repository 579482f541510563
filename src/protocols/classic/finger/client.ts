import { z } from 'zod';
import { connected, defineClient, heard } from '../../../kit/client.ts';
import { askOverTcp, eachAlone, requestLine } from '../../../kit/one-exchange.ts';
import { fromCrlf } from '../../../kit/text-lines.ts';
import { action, hidden } from '../../../kit/vocabulary.ts';

export default defineClient({
  port: 79,
  replySecs: 10,
  events: {
    finger_connected: connected,
    finger_response_received: heard({
      about: 'The server answered.',
      fields: { user: z.string(), text: z.string() },
      example: { user: 'name', text: 'some text\n' },
    }),
  },
  actions: {
    send_finger_query: action({
      about: 'Ask about a user, or with an empty name who is logged in.',
      fields: { user: requestLine, verbose: hidden(z.boolean().optional()) },
    }),
  },
  connect: (link) =>
    eachAlone(link, 'finger_connected', async ({ user, verbose }) => {
      const text = fromCrlf(await askOverTcp(link, `${verbose ? `/W ${user}`.trim() : user}\r\n`));
      await link.report('finger_response_received', { user, text }, text);
    }),
});
