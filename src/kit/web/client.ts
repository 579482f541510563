// The client of http, http2 and http3, which differ in how they reach an origin.
import { z } from 'zod';
import type { Fields } from '../../base/json.ts';
import type { MaybeAsync } from '../../base/maybe-async.ts';
import type { LoadedPart } from '../../base/parts.ts';
import { formatAddress, parseTarget, type Target } from '../../transport/address.ts';
import type { IncomingResponse, OutgoingRequest } from '../../transport/http-client.ts';
import { type ClientDefinition, defineClient, heard } from '../client.ts';
import {
  describeMessage,
  encodeMessage,
  endToEnd,
  headersField,
  outgoingMessage,
  printedBody,
} from '../http-message.ts';
import { encodePath } from '../http-request.ts';
import { basePath, type HttpLink, homeOf, hostHeader, httpClientParams } from '../to-http.ts';
import { action, Invalid } from '../vocabulary.ts';
import { methodField, requestTraits, responseHeard } from './client-vocabulary.ts';
import { byVersion } from './vocabulary.ts';

const ABSOLUTE = /^https?:\/\//i;

function originOf(target: Target): string {
  return `${target.scheme}://${formatAddress(target)}`;
}

interface Origin {
  readonly version: string;
  open(): Promise<unknown>;
  send(request: OutgoingRequest & { body: Buffer }): Promise<IncomingResponse>;
  close(): void;
}

/** With the part `http3`, every address is an https one. */
export function webClient(
  originAt: (link: HttpLink, target: Target) => MaybeAsync<Origin>,
  http3?: LoadedPart,
): ClientDefinition {
  return defineClient({
    port: ({ tls_enabled }) => (tls_enabled || http3 ? 443 : 80),
    part: http3,
    legacy: byVersion('send_http_request'),
    replySecs: 120,
    params: {
      default_headers: headersField.describe('Sent with every request to the server that the client was opened for.'),
      ...httpClientParams,
    },
    events: {
      http_connected: heard({
        about: 'The client has connected.',
        aliases: ['http2_connected', 'http3_connected'],
        fields: { base_url: z.string() },
        example: { base_url: 'http://127.0.0.1:8000' },
        opening: true,
      }),
      http_response_received: responseHeard,
    },
    actions: {
      send_http_request: action({
        about: 'Send a request.',
        fields: {
          method: methodField,
          path: z.string().describe("A path with its query, added to the address's own path, or a whole URL."),
          ...outgoingMessage,
        },
        check(request) {
          if (ABSOLUTE.test(request.path) && !parseTarget(encodePath(request.path)))
            throw new Invalid(['path'], 'is not a URL');
          encodeMessage(request);
        },
        ...requestTraits,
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
      const home = { ...homeOf(link), ...(http3 && { scheme: 'https' }) };
      const base = basePath(home);
      const origin = await originAt(link, home);
      let elsewhere: Origin | undefined;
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
          const message = encodeMessage({
            ...step,
            headers: { ...(atHome && params.default_headers), ...step.headers },
          });
          const headers = {
            Host: hostHeader(target),
            ...message.headers,
          };
          elsewhere = atHome ? undefined : await originAt(link, target);
          const response = await (elsewhere ?? origin)
            .send({ method, path, headers, body: message.body })
            .finally(() => elsewhere?.close());
          const fields = {
            status_code: response.status,
            http_version: origin.version,
            method,
            path,
            ...describeMessage(response.headers, response.body),
          };
          await link.report('http_response_received', fields, printedBody(fields), () => [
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
}
