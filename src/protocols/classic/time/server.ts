import { after } from '../../../base/maybe-async.ts';
import { offsetFields, offsetParams, skewFor, skewOf, toEraSeconds } from '../../../kit/clock-offset.ts';
import type { Peer } from '../../../kit/peer.ts';
import { defineServer, type ParamsOf } from '../../../kit/server.ts';
import { callerExample, callerFields, sayingOnce } from '../../../kit/small-services.ts';
import { action, request } from '../../../kit/vocabulary.ts';
import { timeReply } from './packets.ts';

const events = {
  time_request: request({
    about: 'A peer asks for the time.',
    fields: callerFields,
    example: callerExample,
    answers: {
      send_time_response: action({ about: 'Send the time.', fields: offsetFields, check: skewOf }),
      ignore_request: action({ about: 'Send nothing.', effect: 'silent' }),
    },
    one: true,
    keys: ['client_ip'],
  }),
};
const store = () => [{ type: 'send_time_response' } as const];

export default defineServer({
  port: 37,
  params: offsetParams,
  checkParams: skewOf,
  events,
  stateless: true,
  listeners: sayingOnce((peer: Peer<typeof events, ParamsOf<typeof offsetParams>>, caller) =>
    after(peer.ask('time_request', caller, { store }), (answer) => {
      const [step] = answer.ok ? answer.actions : [];
      if (step?.type !== 'send_time_response') return undefined;
      const now = Date.now();
      return timeReply.build({ seconds: toEraSeconds(Math.floor((now + skewFor(step, peer.params, now)) / 1000)) });
    }),
  ),
  tryWith: ({ host, port }) => `rdate -p -o ${port} ${host}`,
});
