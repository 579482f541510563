// What proxy and socks5 ask. A tunnel is a request whose method is CONNECT, so one rule about a host covers both.
import { z } from 'zod';
import { type ByteStreamServer, byteStreamServer } from '../byte-stream.ts';
import { briefMessage, emptyMessage, incomingMessage } from '../http-message.ts';
import { sendHttpResponse } from '../http-reply.ts';
import { decodePath, targetFields } from '../http-request.ts';
import { loginGate, loginParams } from '../login.ts';
import { maxBodyBytes } from '../over-http.ts';
import type { Peer } from '../peer.ts';
import type { ParamsOf } from '../server.ts';
import { action, type EventSpec, hidden, request } from '../vocabulary.ts';

const host = (name: string): string => name.toLowerCase().replace(/\.$/, '');
const place = { host: z.string().describe('The target: a name in lower case, or an address.'), port: z.int() };
const PLACE = { host: 'example.test', port: 80 };

export const tunnel: ByteStreamServer = byteStreamServer(
  { opened: 'tunnel_opened', received: 'tunnel_data_received', send: 'send_tunnel_data' },
  { fields: place, example: PLACE, keys: ['host', 'port'], normalize: { host } },
);

function tunnelEvent(name: string, about: string): EventSpec {
  return { ...(tunnel.events[name] as EventSpec), about, onlyByName: true, unplanned: true };
}

export const events = {
  proxy_request: request({
    about: 'A peer wants to reach a host. The method CONNECT asks for a tunnel, and has no path.',
    aliases: ['socks5_connect'],
    fields: {
      method: z.string(),
      ...place,
      ...targetFields,
      url: hidden(z.string().describe('For a tunnel, host:port.')),
      username: hidden(z.string().optional()),
      ...incomingMessage,
    },
    example: {
      method: 'GET',
      ...PLACE,
      path: '/',
      query_string: '',
      query: {},
      url: 'http://example.test/',
      ...emptyMessage,
    },
    answers: {
      allow_target: action({ about: 'Pass it on to the real host.' }),
      deny_target: action({ about: 'Block it.', fields: { reason: hidden(z.string().optional()) } }),
      send_http_response: { ...sendHttpResponse, about: "Answer in the host's place. The body is the whole content." },
      intercept_http: action({
        about: 'Accept a tunnel, and make an event of each HTTP or HTTPS request in it.',
        hidden: true,
      }),
      answer_tunnel: action({ about: "Accept a tunnel, and answer its bytes in the host's place.", hidden: true }),
    },
    one: true,
    keys: ['host', 'path'],
    scripted: ['query', 'json'],
    normalize: { host, path: decodePath, method: (method) => method.toUpperCase() },
    caseless: ['headers'],
    meaning: ({ method, url, body }) => ({ method, url, body }),
    brief: (event) => ({ method: event.method, url: event.url, body: briefMessage(event).body }),
  }),
  proxy_login: {
    ...loginGate,
    about: 'A peer tries to log in. It is asked to only with `users` or a handler for this event.',
  },
  tunnel_opened: tunnelEvent('tunnel_opened', "A tunnel that is answered in its host's place has opened."),
  tunnel_data_received: tunnelEvent('tunnel_data_received', 'A peer sent bytes into such a tunnel.'),
};

export const params = { ...loginParams, max_body_bytes: maxBodyBytes };

export type ProxyPeer = Peer<typeof events, ParamsOf<typeof params>>;

export function needsLogin(peer: ProxyPeer): boolean {
  return peer.params.users !== undefined || peer.isHandled('proxy_login');
}

export async function logsIn(peer: ProxyPeer, username: string, password: string): Promise<boolean> {
  const answer = await peer.ask('proxy_login', { username, password });
  return answer.ok && answer.actions[0]?.type === 'accept_login';
}
