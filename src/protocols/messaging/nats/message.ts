// A message as events show it and as actions give it.
import { z } from 'zod';
import {
  blame,
  describeHeaders,
  describePayload,
  incomingHeaders,
  incomingPayload,
  outgoingEncoding,
  outgoingHeaders,
  outgoingPayload,
  payloadBytes,
  payloadForms,
} from '../../../kit/messaging/payload.ts';
import type { ParamsOf } from '../../../kit/server.ts';
import { hidden } from '../../../kit/vocabulary.ts';
import { fromText, toText } from '../../../stores/keys/reply.ts';
import { DOTTED, type Post, subjectProblem } from '../../../stores/topics/subjects.ts';
import { wildcardsOf } from '../../../stores/topics/tree.ts';
import { HEADER_LINE } from './codec.ts';

export const wildcards = { subject: wildcardsOf(DOTTED) };
export const subjectField = z.string().max(1024);

export const incomingMessage = {
  subject: z.string(),
  payload: incomingPayload,
  ...payloadForms,
  reply_to: z.string().optional().describe('Where the sender of a request waits for its reply.'),
  headers: incomingHeaders,
};

export const contents = {
  payload: outgoingPayload,
  encoding: outgoingEncoding,
  headers: outgoingHeaders,
};

const { payload, ...forms } = contents;
export const outgoingMessage = { payload, subject: subjectField, ...forms, reply_to: hidden(subjectField.nullish()) };

export function describePost({ subject, replyTo, headers, payload }: Post): ParamsOf<typeof incomingMessage> {
  const pairs = toText(headers)
    .split('\r\n')
    .slice(1)
    .filter((line) => line.includes(':'))
    .map((line) => [line.slice(0, line.indexOf(':')), line.slice(line.indexOf(':') + 1).trim()] as const);
  return {
    subject: toText(subject),
    ...describePayload(payload),
    ...(replyTo !== undefined && { reply_to: toText(replyTo) }),
    headers: describeHeaders(pairs),
  };
}

/** It throws Invalid, as does `toPost`, so each is its action's check too. */
export function toContents({
  payload,
  encoding,
  headers = {},
}: ParamsOf<typeof contents>): Pick<Post, 'headers' | 'payload'> {
  const lines = Object.entries(headers).map(([name, value]) => {
    if (!/^[!-9;-~]+$/.test(name)) blame(['headers', name], 'must be a name of ASCII with no space or colon');
    if (/[\r\n]/.test(value)) blame(['headers', name], 'must hold no line break');
    return `${name}: ${value}\r\n`;
  });
  return {
    headers: lines.length > 0 ? fromText(`${HEADER_LINE}\r\n${lines.join('')}\r\n`) : '',
    payload: payloadBytes(payload, encoding),
  };
}

export function toPost(action: ParamsOf<typeof outgoingMessage>): Post {
  const { subject, reply_to } = action;
  blame(['subject'], subjectProblem(subject));
  if (reply_to) blame(['reply_to'], subjectProblem(reply_to));
  return { subject: fromText(subject), replyTo: reply_to ? fromText(reply_to) : undefined, ...toContents(action) };
}
