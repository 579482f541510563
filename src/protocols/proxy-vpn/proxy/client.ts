import { type ProxyLink, proxyClient } from '../../../kit/proxy/client.ts';
import { formatAddress } from '../../../transport/address.ts';
import { takeOver } from '../../../transport/http-client.ts';

function requestHeaders({ params: { username, password = '' } }: ProxyLink): Record<string, string> {
  if (username === undefined) return {};
  return { 'Proxy-Authorization': `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}` };
}

export default proxyClient({
  port: 3128,
  requestHeaders,
  tunnel(link, socket, target) {
    const path = formatAddress(target);
    const head = {
      method: 'CONNECT',
      path,
      headers: { Host: path, Connection: 'keep-alive', ...requestHeaders(link) },
    };
    return takeOver(socket, head, link.params.reply_timeout_secs * 1000, link.signal);
  },
});
