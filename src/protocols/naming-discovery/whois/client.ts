import { z } from 'zod';
import { connected, defineClient, heard } from '../../../kit/client.ts';
import { askOverTcp, eachAlone, requestLine } from '../../../kit/one-exchange.ts';
import { fromCrlf } from '../../../kit/text-lines.ts';
import { action } from '../../../kit/vocabulary.ts';

export default defineClient({
  port: 43,
  replySecs: 10,
  events: {
    whois_connected: connected,
    whois_response_received: heard({
      about: 'The server answered.',
      fields: { query: z.string(), response: z.string() },
      example: { query: 'example.com', response: 'Registrar: some text\n' },
    }),
  },
  actions: {
    query_whois: action({ about: 'Ask who holds a domain, an address or a handle.', fields: { query: requestLine } }),
  },
  connect: (link) =>
    eachAlone(link, 'whois_connected', async ({ query }) => {
      const response = fromCrlf(await askOverTcp(link, `${query}\r\n`));
      await link.report('whois_response_received', { query, response }, response);
    }),
});
