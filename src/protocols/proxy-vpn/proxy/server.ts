import { encodeReply, REFUSALS } from '../../../kit/http-reply.ts';
import { overHttp } from '../../../kit/over-http.ts';
import { answerRequest, BAD_GATEWAY, forbidden, targetOf } from '../../../kit/proxy/requests.ts';
import { curlThrough } from '../../../kit/proxy/try-with.ts';
import { openTunnel } from '../../../kit/proxy/tunnels.ts';
import { events, logsIn, needsLogin, type ProxyPeer, params, tunnel } from '../../../kit/proxy/vocabulary.ts';
import { defineServer, limitsOf } from '../../../kit/server.ts';
import type { Target } from '../../../transport/address.ts';
import { Connection } from '../../../transport/connection.ts';
import type { HttpRequest, HttpResponse } from '../../../transport/http-server.ts';

const CHALLENGE = {
  status: 407,
  headers: { 'Proxy-Authenticate': 'Basic realm="proxy"' },
  body: 'Proxy Authentication Required\n',
};

/** Who has logged in, or undefined for nobody. */
async function userOf(peer: ProxyPeer, { headers }: HttpRequest): Promise<string | undefined> {
  const [, encoded = ''] = /^Basic +(\S+)$/i.exec(headers['proxy-authorization'] ?? '') ?? [];
  const [, username, password = ''] = /^([^:]*):(.*)$/s.exec(Buffer.from(encoded, 'base64').toString()) ?? [];
  return username !== undefined && (await logsIn(peer, username, password)) ? username : undefined;
}

async function connect(peer: ProxyPeer, target: Target, username?: string): Promise<HttpResponse> {
  const verdict = await openTunnel(peer, target, username);
  if ('refused' in verdict) {
    const { refused, reason } = verdict;
    if (refused === 'overloaded' || refused === 'unavailable') return encodeReply(REFUSALS[refused]);
    return encodeReply(refused === 'denied' ? forbidden(reason) : BAD_GATEWAY);
  }
  return {
    ...encodeReply({ status: 200 }),
    async takeOver(socket) {
      const { idleMs } = limitsOf(peer.params);
      const stream = new Connection(socket, { firstByteMs: idleMs, idleMs });
      socket.resume();
      await verdict.run(stream).finally(() => stream.close());
    },
  };
}

async function respond(peer: ProxyPeer, request: HttpRequest): Promise<HttpResponse> {
  const isTunnel = request.method === 'CONNECT';
  const target = (isTunnel ? /^[^/]+:\d+$/ : /^https?:\/\//i).test(request.url) ? targetOf(request.url) : undefined;
  if (!target)
    return encodeReply({ status: 400, body: 'This is a proxy. Send it a whole URL, or CONNECT host:port.\n' });
  const username = needsLogin(peer) ? await userOf(peer, request) : undefined;
  if (needsLogin(peer) && username === undefined) return encodeReply(CHALLENGE);
  return isTunnel ? connect(peer, target, username) : answerRequest(peer, target, request, username);
}

export default defineServer({
  port: 3128,
  params,
  timeouts: [30, 120],
  events,
  pushes: tunnel.pushes,
  legacy: tunnel.legacy,
  stateless: true,
  listeners: [overHttp(respond, { takesOver: 'connect' })],
  tryWith: curlThrough('http'),
});
