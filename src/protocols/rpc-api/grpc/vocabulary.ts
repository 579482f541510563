import { z } from 'zod';
import { metadataField, statusField } from '../../../kit/grpc/wire.ts';
import { pauseMs } from '../../../kit/pauses.ts';
import type { Legacy } from '../../../kit/server.ts';
import { jsonEscapeFor } from '../../../kit/text-or-json.ts';
import { action, hidden, request } from '../../../kit/vocabulary.ts';

export const messageField = z
  .union([z.string(), z.record(z.string(), z.unknown())], 'must be an object')
  .describe("The message in protobuf's JSON, as an object or as text.");

const onlyFor = hidden(z.string().optional().describe('When it is sent unasked: only for the calls of this method.'));

export const pushes = {
  send_grpc_message: action({
    about: 'Send a response, as JSON. A stream may have several.',
    fields: {
      message: messageField,
      after_ms: hidden(pauseMs.describe('In an answer: how long after the message before it.')),
      method: onlyFor,
    },
    escapes: ({ message }) => ({ message: jsonEscapeFor(message) }),
  }),
  send_grpc_status: action({
    about: 'End the call with an error.',
    fields: {
      code: statusField
        .default('UNKNOWN')
        .meta({ model: 'required' })
        .describe('A name such as NOT_FOUND, or its number. OK ends a stream early.'),
      message: z.string().default('').meta({ model: 'required' }),
      method: onlyFor,
    },
  }),
};

export const events = {
  grpc_request: request({
    about: 'A peer calls a method. Where both sides stream, each message is an event.',
    aliases: ['grpc_unary_request', 'grpc_stream_message'],
    fields: {
      service: z.string().describe('With its package.'),
      method: z.string(),
      kind: hidden(z.enum(['unary', 'server_streaming', 'client_streaming', 'bidi_streaming'])),
      request: z.unknown().describe("In protobuf's JSON. Of a client's stream, the last message."),
      requests: z.array(z.unknown()).optional().describe('Where only the client streams: all that it sent.'),
      metadata: hidden(z.record(z.string(), z.string())),
      timeout_ms: hidden(z.number().optional().describe("The call's deadline, from its start.")),
      expected_response_schema: hidden(z.unknown().optional().describe('A JSON Schema of the response.')),
    },
    example: { service: 'alpha.Beta', method: 'Gamma', kind: 'unary', request: {}, metadata: {} },
    answers: {
      ...pushes,
      send_grpc_metadata: action({
        about: 'Add metadata: headers before the first message, and trailers to the status.',
        fields: { headers: metadataField, trailers: metadataField },
        hidden: true,
      }),
      keep_grpc_open: action({ about: "Leave the server's stream open, for tasks to write to.", hidden: true }),
    },
    keys: ['method'],
    caseless: ['metadata'],
    meaning: ({ service, method, request, requests }) => ({ service, method, request, requests }),
    brief: ({ method, kind, request, requests }) => ({ method, kind, ...(requests ? { requests } : { request }) }),
  }),
};

export const legacy: Legacy = {
  grpc_unary_response: (given) => ({ ...given, type: 'send_grpc_message' }),
  grpc_stream_send: (given) => ({ ...given, type: 'send_grpc_message' }),
  grpc_error: (given) => ({ ...given, code: given.code ?? 'INTERNAL', type: 'send_grpc_status' }),
  grpc_stream_finish: (given) => ({ code: 'OK', ...given, type: 'send_grpc_status' }),
};

const INSTEAD = 'Use grpc_request, which has every kind of call. A stream that is kept open is written to by a task.';
export const retired = { grpc_stream_opened: INSTEAD, grpc_stream_input_closed: INSTEAD, grpc_stream_tick: INSTEAD };
