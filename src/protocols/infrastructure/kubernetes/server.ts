import { isSameSecret } from '../../../base/proofs.ts';
import { shellWord } from '../../../base/text.ts';
import { BadMessage, jsonResponse, splitUrl } from '../../../kit/api-message.ts';
import { bearerToken } from '../../../kit/api-server.ts';
import { isHttps, overHttp } from '../../../kit/over-http.ts';
import { defineServer, type Listener, type ParamsOf } from '../../../kit/server.ts';
import { checkServerTls } from '../../../kit/tls-params.ts';
import { Invalid } from '../../../kit/vocabulary.ts';
import type { HttpRequest, HttpResponse } from '../../../transport/http-server.ts';
import { type ClusterPeer, callOf, params } from './call.ts';
import { discover } from './discovery.ts';
import { logs } from './logs.ts';
import { kubeconfigPath, writeKubeconfig } from './own-kubeconfig.ts';
import { read } from './reads.ts';
import { ApiError, statusOf } from './status.ts';
import { clusterKind } from './store.ts';
import { events } from './vocabulary.ts';
import { write } from './writes.ts';

async function respond(peer: ClusterPeer, http: HttpRequest): Promise<HttpResponse> {
  try {
    const { bearer_token } = peer.params;
    if (bearer_token && !isSameSecret(bearerToken(http), bearer_token)) throw new ApiError(401, 'Unauthorized');
    const isRead = http.method === 'GET' || http.method === 'HEAD';
    const call = callOf(peer, http);
    if (call) return await (!isRead ? write(call) : call.subresource === 'log' ? logs(call) : read(call));
    const found = isRead && discover(splitUrl(http.url).path, peer.store.storage.kinds, http.headers.host);
    if (!found) throw new ApiError(404, 'the server could not find the requested resource');
    return found;
  } catch (error) {
    if (!(error instanceof BadMessage)) throw error;
    return jsonResponse(error.status, statusOf(error));
  }
}

const listen: Listener = async (address, host) => {
  const listening = await overHttp(respond)(address, host);
  try {
    const remove = writeKubeconfig(listening.address, host.params as ParamsOf<typeof params>);
    return { address: listening.address, stop: () => listening.stop().finally(remove) };
  } catch (error) {
    await listening.stop();
    throw error;
  }
};

export default defineServer({
  port: (given) => (isHttps(given) ? 6443 : 8080),
  params,
  checkParams(given) {
    if (given.bearer_token && !isHttps(given))
      throw new Invalid(['bearer_token'], 'needs tls_enabled, since kubectl sends a token only over TLS');
    checkServerTls(given);
  },
  timeouts: [30, 120],
  events,
  store: clusterKind,
  stateless: true,
  listeners: [listen],
  tryWith: (address, given, { resource = 'all' }) =>
    ['kubectl', '--kubeconfig', kubeconfigPath(address, given), 'get', String(resource), '-A'].map(shellWord).join(' '),
});
