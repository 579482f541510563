import { z } from 'zod';
import { bytesOf, incomingBytes, outgoingBytes } from '../../../kit/bytes.ts';
import type { Peer } from '../../../kit/peer.ts';
import type { ParamsOf } from '../../../kit/server.ts';
import { action, hidden, notice, request, said, waitForMore } from '../../../kit/vocabulary.ts';

export const params = {
  nickname: said(
    z
      .string()
      .regex(/^[a-zA-Z\d]{1,19}$/, 'must be 1 to 19 letters and digits')
      .default('Unnamed')
      .describe('For its descriptor.'),
    /\bnickname[d:]?\s+(?:is\s+)?"?([a-z\d]{1,19})\b/i,
  ),
};

const circuit_id = hidden(z.int());
const target = { host: z.string().describe('In lower case.'), port: z.int(), circuit_id };
const sample = { host: 'alpha.test', port: 80, circuit_id: 1 };
const normalize = { host: (name: string) => name.toLowerCase() };

export const events = {
  tor_directory_request: request({
    about: "A client asks for a directory document, other than the relay's own descriptor.",
    fields: { method: z.string(), path: z.string().describe('Without a final .z.'), circuit_id },
    example: { method: 'GET', path: '/tor/alpha', circuit_id: 1 },
    answers: {
      send_directory_response: action({
        about: 'Send the document, or an HTTP error.',
        fields: { status: z.int().min(200).max(599).default(200), body: z.string().default('') },
      }),
    },
    one: true,
    keys: ['path'],
  }),
  tor_stream_request: request({
    about: 'A client asks for a stream to a host. Nothing is connected: handlers answer in its place.',
    fields: target,
    example: sample,
    answers: {
      accept_stream: action({ about: 'Say that the stream is open.' }),
      refuse_stream: action({ about: 'Refuse it, as an exit policy does.' }),
    },
    one: true,
    keys: ['host', 'port'],
    normalize,
  }),
  tor_stream_data: request({
    about: 'A client sent data on a stream that was accepted.',
    fields: { ...target, ...incomingBytes },
    example: { ...sample, data: 'some text', encoding: 'utf8' },
    answers: {
      send_stream_data: action({ about: 'Send bytes.', fields: outgoingBytes, check: bytesOf }),
      end_stream: action({ about: 'Close the stream.', effect: 'closed' }),
      wait_for_more: waitForMore,
    },
    keys: ['host', 'port'],
    normalize,
  }),
  tor_circuit_created: notice({
    about: 'A client has built a circuit to the relay.',
    fields: { circuit_id: z.int(), handshake: z.enum(['fast', 'ntor']) },
    example: { circuit_id: 1, handshake: 'ntor' },
    answers: {},
    unplanned: true,
  }),
};

export type TorPeer = Peer<typeof events, ParamsOf<typeof params>>;
