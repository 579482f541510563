import { randomInt } from 'node:crypto';
import { z } from 'zod';
import { after } from '../../../base/maybe-async.ts';
import type { Peer } from '../../../kit/peer.ts';
import { defineServer, type ParamsOf } from '../../../kit/server.ts';
import { callerExample, callerFields, sayingOnce, shortText } from '../../../kit/small-services.ts';
import { toCrlf } from '../../../kit/text-lines.ts';
import { action, request } from '../../../kit/vocabulary.ts';

const PROVERBS = ['A stitch in time saves nine.', 'Many hands make light work.', 'Still waters run deep.'];

const params = {
  quotes: z.array(shortText).min(1).max(10_000).default(PROVERBS).describe('Where no handler answers, it picks one.'),
};

const events = {
  qotd_request: request({
    about: 'A peer asks for a quote.',
    fields: callerFields,
    example: callerExample,
    answers: { send_qotd_response: action({ about: 'Send a short quote.', fields: { text: shortText } }) },
    one: true,
    keys: ['client_ip'],
  }),
};

export default defineServer({
  port: 17,
  params,
  events,
  stateless: true,
  listeners: sayingOnce((peer: Peer<typeof events, ParamsOf<typeof params>>, caller) => {
    const { quotes } = peer.params;
    const store = () => [{ type: 'send_qotd_response', text: String(quotes[randomInt(quotes.length)]) } as const];
    return after(peer.ask('qotd_request', caller, { store }), (answer) =>
      answer.ok && answer.actions[0] ? Buffer.from(toCrlf(answer.actions[0].text)) : undefined,
    );
  }),
  tryWith: ({ host, port }) => `nc ${host} ${port} </dev/null`,
});
