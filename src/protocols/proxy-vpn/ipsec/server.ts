import { udpStation } from '../../../kit/over-udp.ts';
import { defineServer } from '../../../kit/server.ts';
import { Responder } from './responder.ts';
import { DEFAULT_KEY, events, type Params, params } from './vocabulary.ts';

export default defineServer({
  port: 500,
  timeouts: [30, 3600],
  params,
  events,
  stateless: true,
  listeners: [udpStation<typeof events, Params, unknown>({}, (own) => new Responder(own))],
  tryWith: ({ host, port }, { shared_secret }) =>
    `ike-scan --ikev2 --sport=0 --dport=${port} ${host}${shared_secret ? '' : ` # the pre-shared key is ${DEFAULT_KEY}`}`,
});
