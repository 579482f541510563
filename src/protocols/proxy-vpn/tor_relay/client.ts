import { proxyClient } from '../../../kit/proxy/client.ts';
import { socksTunnel } from '../../../kit/proxy/socks-client.ts';

export default proxyClient({ port: 9050, tunnel: socksTunnel });
