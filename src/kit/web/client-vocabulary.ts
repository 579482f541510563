// What every client that sends plain HTTP requests declares.
import { z } from 'zod';
import { heard } from '../client.ts';
import {
  bodyEscapes,
  briefMessage,
  emptyMessage,
  incomingMessage,
  outgoingMessage,
  settleContentType,
  TOKEN,
} from '../http-message.ts';
import { hidden } from '../vocabulary.ts';

export const methodField = z
  .string()
  .regex(TOKEN, 'must be a method such as GET')
  .default('GET')
  .meta({ model: 'required' });

export const requestFields = { method: methodField, ...outgoingMessage };
export const requestTraits = { settle: settleContentType, escapes: bodyEscapes };

export const responseHeard = heard({
  about: 'The server answered a request.',
  aliases: ['http2_response_received', 'http3_response_received'],
  fields: {
    status_code: z.int(),
    http_version: hidden(z.string()),
    method: z.string(),
    path: z.string(),
    ...incomingMessage,
  },
  example: { status_code: 200, http_version: 'HTTP/1.1', method: 'GET', path: '/', ...emptyMessage },
  keys: ['status_code', 'path'],
  caseless: ['headers'],
  brief: (event) => ({
    status_code: event.status_code,
    method: event.method,
    path: event.path,
    ...briefMessage(event),
  }),
});
