import { z } from 'zod';
import { bytesOf, encodingField, outgoingBytes, toBytes } from '../bytes.ts';
import {
  bodyEscapes,
  briefMessage,
  emptyMessage,
  encodeMessage,
  incomingMessage,
  outgoingMessage,
  settleContentType,
} from '../http-message.ts';
import { sendHttpResponse, status } from '../http-reply.ts';
import { decodePath, targetFields } from '../http-request.ts';
import { pauseMs } from '../pauses.ts';
import type { Legacy } from '../server.ts';
import { action, hidden, request } from '../vocabulary.ts';

const onlyAt = z.string().optional().describe('Only for the responses to this path.');

export const pushes = {
  send_http_chunk: action({
    about: 'Add to each response that is kept open.',
    fields: { ...outgoingBytes, path: onlyAt },
    check: bytesOf,
    hidden: true,
  }),
  end_http_stream: action({ about: 'End each response that is kept open.', fields: { path: onlyAt }, hidden: true }),
};

export const events = {
  http_request: request({
    about: 'A peer sent a request.',
    aliases: ['http2_request', 'http3_request'],
    fields: {
      method: z.string(),
      ...targetFields,
      uri: hidden(z.string().describe('The path and the query, as they were sent.')),
      version: hidden(z.enum(['HTTP/1.1', 'HTTP/2.0', 'HTTP/3.0']).describe('HTTP/1.0 counts as 1.1.')),
      ...incomingMessage,
    },
    example: {
      method: 'GET',
      path: '/',
      query_string: '',
      query: {},
      uri: '/',
      version: 'HTTP/1.1',
      ...emptyMessage,
      headers: { host: 'localhost' },
    },
    answers: {
      send_http_response: sendHttpResponse,
      send_stored_file: action({
        about: 'Send a file of the store, with its type and any range that was asked for.',
        fields: { path: z.string() },
        hidden: true,
      }),
      send_http_stream: action({
        about: 'Send the response in pieces, each as soon as it is due.',
        fields: {
          status: status.default(200),
          headers: outgoingMessage.headers,
          chunks: z.array(z.string()).max(10_000).default([]),
          interval_ms: pauseMs.describe('The wait between two chunks.'),
          keep_open: z.boolean().optional().describe('Do not end it, so that send_http_chunk can add to it.'),
          encoding: encodingField,
        },
        check({ headers, chunks, encoding }) {
          encodeMessage({ headers });
          for (const chunk of chunks) toBytes(chunk, encoding, 'chunks');
        },
        escapes: (written) => ({ chunks: bodyEscapes(written).body }),
        hidden: true,
      }),
      push_resource: action({
        about: 'Beside the response, push another to an HTTP/2 peer that allows it.',
        fields: {
          path: z.string().regex(/^\/[!-~]*$/, 'must start with / and be percent-encoded'),
          method: z.literal('GET').optional(),
          status: status.default(200),
          ...outgoingMessage,
        },
        check: encodeMessage,
        settle: settleContentType,
        escapes: bodyEscapes,
        accompanies: true,
        hidden: true,
      }),
    },
    one: true,
    keys: ['path', 'method'],
    scripted: ['query', 'json'],
    normalize: { method: (method) => method.toUpperCase(), path: decodePath },
    caseless: ['headers'],
    meaning: ({ method, path, query_string, body, json }) => ({
      method,
      path,
      query_string,
      ...(json ? { json } : { body }),
    }),
    brief: (event) => ({
      method: event.method,
      path: event.path,
      query_string: event.query_string || undefined,
      ...briefMessage(event),
    }),
  }),
};

/** NetGet has an action for each version of HTTP, where we have one. */
export function byVersion(type: string): Legacy {
  return Object.fromEntries(
    ['http2', 'http3'].map((name) => [type.replace('http', name), (one) => ({ ...one, type })]),
  );
}
