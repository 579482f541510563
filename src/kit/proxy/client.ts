// The client of proxy and socks5. It connects only to the proxy, which is asked for each target.
import type { Socket } from 'node:net';
import { z } from 'zod';
import { type Address, formatAddress, parseTarget, type Target } from '../../transport/address.ts';
import { Connection } from '../../transport/connection.ts';
import { HttpOrigin } from '../../transport/http-client.ts';
import { connectTcp } from '../../transport/tcp.ts';
import { byteStreamDialogue, bytesHeard, type SendBytes, sendBytes } from '../byte-stream.ts';
import { type ClientDefinition, connected, type Dialogue, defineClient, type Link } from '../client.ts';
import { describeMessage, encodeMessage, printedBody } from '../http-message.ts';
import { encodePath } from '../http-request.ts';
import { maxBodyBytes } from '../over-http.ts';
import type { ParamsOf } from '../server.ts';
import { clientTls, clientTlsParams } from '../tls-params.ts';
import { hostHeader, originLimits } from '../to-http.ts';
import { action, type Events, Invalid } from '../vocabulary.ts';
import { requestFields, requestTraits, responseHeard } from '../web/client-vocabulary.ts';

const params = {
  username: z.string().max(255).optional(),
  password: z.string().max(255).optional(),
  max_body_bytes: maxBodyBytes,
  ...clientTlsParams,
};

export type ProxyLink = Link<Events, ParamsOf<typeof params>>;

interface Manner {
  port: number;
  /** Has the proxy on `socket` open a tunnel. It leaves the socket paused, or destroys it and rejects. */
  tunnel(link: ProxyLink, socket: Socket, target: Address): Promise<unknown>;
  /** For a proxy that is sent plain requests whole, with no tunnel: the headers to add to them. */
  requestHeaders?(link: ProxyLink): Record<string, string>;
}

function urlOf(url: string): Target {
  const target = parseTarget(encodePath(/^\w+:\/\//.test(url) ? url : `http://${url}`));
  if (!target || !/^https?$/.test(target.scheme)) throw new Invalid(['url'], 'is not an http or https URL');
  return target;
}

const actions = {
  send_http_request: action({
    about: 'Send a request through the proxy.',
    fields: { url: z.string(), ...requestFields },
    check: (request) => [urlOf(request.url), encodeMessage(request)],
    ...requestTraits,
    target: ({ url }) => formatAddress(urlOf(String(url))),
  }),
  open_tunnel: action({
    about: 'Have the proxy connect to host:port, in place of any tunnel that is open.',
    fields: { target: z.string().refine((text) => parseTarget(text), 'must be host:port') },
    target: ({ target }) => target,
  }),
  send_tunnel_data: sendBytes,
};

export function proxyClient(manner: Manner): ClientDefinition {
  return defineClient({
    port: manner.port,
    replySecs: 30,
    params,
    events: { proxy_connected: connected, http_response_received: responseHeard, tunnel_data_received: bytesHeard },
    actions,
    async connect(typed) {
      const link = typed as unknown as ProxyLink;
      let spare: Socket | undefined = await connectTcp(link.target, link.signal);
      let origin: HttpOrigin | undefined;
      let open: Dialogue<SendBytes> | undefined;
      const dial = async (): Promise<Socket> => {
        const socket = spare?.writable ? spare : await connectTcp(link.target, link.signal);
        spare = undefined;
        return socket;
      };
      const reach = async (target: Target): Promise<Socket> => {
        const socket = await dial();
        await manner.tunnel(link, socket, target);
        if (target.scheme !== 'https') return socket.resume();
        return (await import('../../transport/tls.ts')).connectTls(
          { host: target.host, port: target.port },
          { ...clientTls(link.params), over: socket },
          link.signal,
        );
      };
      void link.report('proxy_connected', { remote_addr: formatAddress(link.target) });
      return {
        async perform(step) {
          if (step.type === 'send_tunnel_data') {
            if (!open) throw new Error('no tunnel is open. Put open_tunnel first');
            return open.perform(step);
          }
          if (step.type === 'open_tunnel') {
            await open?.close();
            const stream = new Connection(await reach({ ...(parseTarget(step.target) as Target), scheme: '' }));
            open = byteStreamDialogue({ ...link, ended() {} }, stream, 'tunnel_data_received');
            return;
          }
          const target = urlOf(step.url);
          const whole = target.scheme === 'http' && manner.requestHeaders?.(link);
          const path = target.path.replace(/^\/?/, '/');
          const { headers, body } = encodeMessage(step);
          const method = step.method.toUpperCase();
          origin = new HttpOrigin(whole ? dial : () => reach(target), originLimits(link));
          const response = await origin
            .send({
              method,
              path: whole ? `http://${hostHeader(target)}${path}` : path,
              headers: { Host: hostHeader(target), ...whole, ...headers },
              body,
            })
            .finally(() => origin?.close());
          if (whole && response.status === 407) throw new Error('the proxy refused the login');
          const message = describeMessage(response.headers, response.body);
          const fields = { status_code: response.status, http_version: origin.version, method, path, ...message };
          await link.report('http_response_received', fields, printedBody(message));
        },
        async close() {
          spare?.destroy();
          origin?.close();
          await open?.close();
        },
      };
    },
  });
}
