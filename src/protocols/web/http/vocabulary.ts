import { z } from 'zod';
import {
  bodyEscapes,
  briefMessage,
  emptyMessage,
  encodeMessage,
  incomingMessage,
  outgoingMessage,
  settleContentType,
} from '../../../kit/http-message.ts';
import { action, hidden, request } from '../../../kit/vocabulary.ts';

export const status = z.int().min(200).max(599);

/** Escapes that stand for a path's own punctuation, such as %2F, stay as they are. */
export function decodePath(path: string): string {
  try {
    return path.includes('%') ? decodeURI(path) : path;
  } catch {
    return path;
  }
}

export const events = {
  http_request: request({
    about: 'A peer sent a request.',
    fields: {
      method: z.string(),
      path: z.string().describe('Percent-decoded, without the query.'),
      query_string: z.string(),
      query: hidden(
        z.record(z.string(), z.string()).describe('The query, decoded. Of a repeated name, the last value.'),
      ),
      ...incomingMessage,
    },
    example: { method: 'GET', path: '/', query_string: '', query: {}, ...emptyMessage, headers: { host: 'localhost' } },
    answers: {
      send_http_response: action({
        about: "Send the response. Its body is the whole content, such as a short page of HTML with 'single quotes'.",
        fields: {
          status,
          ...outgoingMessage,
          body: outgoingMessage.body.meta({ ...outgoingMessage.body.meta(), model: 'required' }),
        },
        check: encodeMessage,
        settle: settleContentType,
        escapes: bodyEscapes,
      }),
      send_stored_file: action({
        about: 'Send a file of the store, with its type and any range that was asked for.',
        fields: { path: z.string() },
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
