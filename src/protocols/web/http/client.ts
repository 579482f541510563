import { z } from 'zod';
import type { Fields } from '../../../base/json.ts';
import { asLine, formatSize } from '../../../base/text.ts';
import { defineClient, heard } from '../../../kit/client.ts';
import {
  bodyEscapes,
  briefMessage,
  describeMessage,
  emptyMessage,
  encodeMessage,
  headersField,
  incomingMessage,
  outgoingMessage,
  settleContentType,
  TOKEN,
} from '../../../kit/http-message.ts';
import { basePath, homeOf, hostHeader, httpClientParams, httpOrigin } from '../../../kit/to-http.ts';
import { action, Invalid } from '../../../kit/vocabulary.ts';
import { formatAddress, parseTarget, type Target } from '../../../transport/address.ts';
import type { HttpOrigin } from '../../../transport/http-client.ts';

const ONE_HOP =
  /^(?:host|date|connection|keep-alive|proxy-.*|te|trailer|transfer-encoding|upgrade|expect|content-length|accept-encoding)$/;
const ABSOLUTE = /^https?:\/\//i;

/** Percent-encodes what cannot stand in a request line, and leaves existing escapes alone. */
function encodePath(path: string): string {
  return path
    .replace(/#.*/s, '')
    .replace(/[^\x21-\x7e]+/g, (run) => Buffer.from(run).toString('hex').toUpperCase().replace(/../g, '%$&'));
}

/** Without Accept-Encoding the upstream does not compress, so a recording can be read. */
function endToEnd(headers: Fields): Fields {
  return Object.fromEntries(
    Object.entries(headers).filter(([name, value]) => value !== undefined && !ONE_HOP.test(name)),
  );
}

function originOf(target: Target): string {
  return `${target.scheme}://${formatAddress(target)}`;
}

export default defineClient({
  port: ({ tls_enabled }) => (tls_enabled ? 443 : 80),
  replySecs: 120,
  params: {
    default_headers: headersField.describe('Sent with every request to the server that the client was opened for.'),
    ...httpClientParams,
  },
  events: {
    http_connected: heard({
      about: 'The client has connected.',
      fields: { base_url: z.string() },
      example: { base_url: 'http://127.0.0.1:8000' },
      opening: true,
    }),
    http_response_received: heard({
      about: 'The server answered a request.',
      fields: { status_code: z.int(), method: z.string(), path: z.string(), ...incomingMessage },
      example: { status_code: 200, method: 'GET', path: '/', ...emptyMessage },
      keys: ['status_code', 'path'],
      caseless: ['headers'],
      brief: (event) => ({
        status_code: event.status_code,
        method: event.method,
        path: event.path,
        ...briefMessage(event),
      }),
    }),
  },
  actions: {
    send_http_request: action({
      about: 'Send a request.',
      fields: {
        method: z.string().regex(TOKEN, 'must be a method such as GET').default('GET').meta({ model: 'required' }),
        path: z.string().describe("A path with its query, added to the address's own path, or a whole URL."),
        ...outgoingMessage,
      },
      check(request) {
        if (ABSOLUTE.test(request.path) && !parseTarget(encodePath(request.path)))
          throw new Invalid(['path'], 'is not a URL');
        encodeMessage(request);
      },
      settle: settleContentType,
      escapes: bodyEscapes,
      target: ({ path }) => (ABSOLUTE.test(String(path)) ? encodePath(String(path)) : undefined),
    }),
  },
  forwarding: {
    event: 'http_request',
    step: ({ method, path, query_string, headers, body, encoding }) => ({
      type: 'send_http_request',
      method,
      path: `/${String(path)
        .replace(/^\//, '')
        .replace(/%(?![\da-f]{2})/gi, '%25')}${query_string ? `?${query_string}` : ''}`,
      headers: endToEnd(headers as Fields),
      body,
      encoding,
    }),
  },
  async connect(link) {
    const { params } = link;
    const home = homeOf(link);
    const base = basePath(home);
    const open = (target: Target): HttpOrigin => httpOrigin(link, target);
    const origin = open(home);
    let elsewhere: HttpOrigin | undefined;
    await origin.open();
    void link.report('http_connected', { base_url: originOf(home) + base });
    return {
      async perform(step) {
        const given = encodePath(step.path);
        const named = ABSOLUTE.test(given) ? parseTarget(given) : undefined;
        const target = named ?? home;
        const atHome = originOf(target) === originOf(home);
        const path = `${named ? '' : base}/${(named?.path ?? given).replace(/^\//, '')}`;
        const method = step.method.toUpperCase();
        // Default headers often hold credentials, so they stay with their own origin.
        const message = encodeMessage({ ...step, headers: { ...(atHome && params.default_headers), ...step.headers } });
        const headers = {
          Host: hostHeader(target),
          ...message.headers,
        };
        elsewhere = atHome ? undefined : open(target);
        const response = await (elsewhere ?? origin)
          .send({ method, path, headers, body: message.body })
          .finally(() => elsewhere?.close());
        const fields = {
          status_code: response.status,
          method,
          path,
          ...describeMessage(response.headers, response.body),
        };
        const text = fields.body_is_binary ? `(${formatSize(fields.body_bytes)} of binary data)` : fields.body;
        await link.report('http_response_received', fields, asLine(text), () => [
          {
            type: 'send_http_response',
            status: response.status,
            headers: endToEnd({ ...fields.headers, 'set-cookie': response.headers['set-cookie'] }),
            body: fields.body,
            ...(fields.body_is_binary && { encoding: fields.encoding }),
          },
        ]);
      },
      close() {
        origin.close();
        elsewhere?.close();
      },
    };
  },
});
