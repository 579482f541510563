import { z } from 'zod';
import { after } from '../../../base/maybe-async.ts';
import { offsetFields, offsetParams, skewFor, skewOf } from '../../../kit/clock-offset.ts';
import type { Peer } from '../../../kit/peer.ts';
import { defineServer, type ParamsOf } from '../../../kit/server.ts';
import { callerExample, callerFields, sayingOnce, shortText } from '../../../kit/small-services.ts';
import { toCrlf } from '../../../kit/text-lines.ts';
import { action, request } from '../../../kit/vocabulary.ts';

const events = {
  daytime_request: request({
    about: 'A peer asks for the date and time.',
    fields: { ...callerFields, current_time: z.string().describe('In ISO 8601.') },
    example: { ...callerExample, current_time: '2030-01-01T12:00:00.000Z' },
    answers: {
      send_daytime_response: action({ about: 'Send the date and time.', fields: offsetFields, check: skewOf }),
      send_daytime_text: action({ about: 'Send a line of your own.', fields: { text: shortText } }),
    },
    one: true,
    keys: ['client_ip'],
  }),
};
const store = () => [{ type: 'send_daytime_response' } as const];

export default defineServer({
  port: 13,
  params: offsetParams,
  checkParams: skewOf,
  events,
  stateless: true,
  listeners: sayingOnce((peer: Peer<typeof events, ParamsOf<typeof offsetParams>>, caller) =>
    after(peer.ask('daytime_request', { ...caller, current_time: new Date().toISOString() }, { store }), (answer) => {
      const [step] = answer.ok ? answer.actions : [];
      if (!step) return undefined;
      const now = Date.now();
      const text =
        step.type === 'send_daytime_text' ? step.text : new Date(now + skewFor(step, peer.params, now)).toUTCString();
      return Buffer.from(toCrlf(text));
    }),
  ),
  tryWith: ({ host, port }) => `nc ${host} ${port} </dev/null`,
});
