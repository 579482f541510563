import { proxyClient } from '../../../kit/proxy/client.ts';
import { socksTunnel } from '../../../kit/proxy/socks-client.ts';

export default proxyClient({ port: 1080, tunnel: socksTunnel });
