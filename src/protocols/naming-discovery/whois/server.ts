import { z } from 'zod';
import { shellWord } from '../../../base/text.ts';
import { overTcp } from '../../../kit/over-tcp.ts';
import type { Peer } from '../../../kit/peer.ts';
import { defineServer } from '../../../kit/server.ts';
import { toCrlf } from '../../../kit/text-lines.ts';
import { action, request } from '../../../kit/vocabulary.ts';
import type { Connection } from '../../../transport/connection.ts';

const normalQuery = (query: string): string => query.trim().toLowerCase();

const events = {
  whois_query: request({
    about: 'A peer asks who holds a domain, an address or a handle.',
    fields: { query: z.string().describe('The whole line, in lower case.') },
    example: { query: 'example.com' },
    answers: {
      send_whois_response: action({
        about: 'Send the record, as lines like "Registrar: NAME".',
        fields: { response: z.string() },
      }),
      send_whois_no_match: action({ about: 'Say that there is no record.' }),
    },
    one: true,
    keys: ['query'],
    normalize: { query: normalQuery },
  }),
};
const store = () => [{ type: 'send_whois_no_match' } as const];

async function serve(peer: Peer<typeof events>, stream: Connection): Promise<void> {
  const line = await stream.readLine({ maxBytes: 1024 });
  if (line === undefined) return;
  const query = normalQuery(line);
  const answer = await peer.ask('whois_query', { query }, { store });
  if (!answer.ok) return stream.write(`% Error: service ${answer.reason}.\r\n`);
  const [step] = answer.actions;
  if (step) stream.write(toCrlf(step.type === 'send_whois_response' ? step.response : `No match for "${query}".`));
}

export default defineServer({
  port: 43,
  timeouts: [30, 30],
  events,
  stateless: true,
  listeners: [overTcp(serve)],
  tryWith: ({ host, port }, _params, { query = 'example.com' }) =>
    `whois -h ${host} -p ${port} ${shellWord(String(query))}`,
});
