// The response that a handler writes, and those that code sends in its place.
import { z } from 'zod';
import type { HttpResponse } from '../transport/http-server.ts';
import { bodyEscapes, encodeMessage, type Message, outgoingMessage, settleContentType } from './http-message.ts';
import type { Refusal } from './peer.ts';
import { action } from './vocabulary.ts';

export type Reply = Message & { status: number };

export const status = z.int().min(200).max(599);

export const sendHttpResponse = action({
  about: "Send the response. Its body is the content alone, such as a short page of HTML with 'single quotes'.",
  fields: {
    status,
    ...outgoingMessage,
    body: outgoingMessage.body.meta({ ...outgoingMessage.body.meta(), model: 'required' }),
  },
  check: encodeMessage,
  settle: settleContentType,
  escapes: bodyEscapes,
});

export const NOT_FOUND: Reply = { status: 404, body: 'Not Found\n' };
export const REFUSALS: Record<Refusal, Reply> = {
  overloaded: { status: 503, headers: { 'Retry-After': '1' }, body: 'Service overloaded\n' },
  unavailable: { status: 503, body: 'Service unavailable\n' },
};

// A fixed rule gives the same object each time, so its response is encoded once.
const encoded = new WeakMap<Reply, HttpResponse>();

export function encodeReply(reply: Reply): HttpResponse {
  const known = encoded.get(reply);
  if (known) return known;
  const { headers, body } = encodeMessage(reply);
  const response = { status: reply.status, headers, body };
  if (Object.isFrozen(reply)) encoded.set(reply, Object.freeze(response));
  return response;
}
