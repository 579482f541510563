import { z } from 'zod';
import { status } from '../../../kit/http-reply.ts';
import { decodePath, targetFields } from '../../../kit/http-request.ts';
import type { Legacy } from '../../../kit/server.ts';
import { type Action, type ActionSpec, action, hidden, notice, request, waitForMore } from '../../../kit/vocabulary.ts';
import { binaryFields, sending, sendText, subprotocol, textFields } from './messages.ts';

const connection_id = hidden(
  z.int().optional().describe('Only for this connection, which may be another than the one that spoke.'),
);
const onlyAt = hidden(z.string().optional().describe('Only for the connections to this path.'));
const toAll = {
  but_sender: hidden(z.boolean().optional().describe('Leave out the peer that spoke.')),
  path: onlyAt,
  connection_id,
};

/** An action for others too, with the fields that choose them. */
function forAll<F extends z.ZodRawShape>(
  spec: ActionSpec<z.ZodObject<F>>,
  about: string,
): ActionSpec<z.ZodObject<F & typeof toAll>> {
  return {
    ...spec,
    about,
    schema: (spec.schema as z.ZodObject).safeExtend(toAll) as unknown as z.ZodObject<F & typeof toAll>,
  };
}

const broadcasts = {
  broadcast_websocket_text: forAll(sendText, 'Send a text message to every peer.'),
  broadcast_websocket_binary: {
    ...forAll(sending.send_websocket_binary, 'Send a binary message to every peer.'),
    hidden: true,
  },
  broadcast_websocket_close: { ...forAll(sending.close_websocket, "Close every peer's connection."), hidden: true },
};

export const pushes = {
  ...sending,
  ...broadcasts,
  broadcast_websocket_text: { ...broadcasts.broadcast_websocket_text, hidden: true },
};
const answers = { ...sending, ...broadcasts, wait_for_websocket_data: { ...waitForMore, about: 'Send nothing.' } };
const textAnswers = { ...answers, send_websocket_binary: { ...sending.send_websocket_binary, hidden: true } };

const place = { path: hidden(targetFields.path), subprotocol: hidden(z.string().optional()) };
const origin = { query: targetFields.query, client_ip: hidden(z.string()), client_port: hidden(z.int()) };
const ORIGIN = { path: '/', query: {}, client_ip: '127.0.0.1', client_port: 50_000 };
const normalize = { path: decodePath };

export const events = {
  websocket_text_message: request({
    about: 'A peer sent a text message.',
    fields: { ...textFields, ...place },
    example: { text: 'some text', message_bytes: 9, path: '/' },
    answers: textAnswers,
    keys: ['text'],
    scripted: ['json'],
    normalize,
  }),
  websocket_binary_message: request({
    about: 'A peer sent a binary message.',
    fields: { ...binaryFields, ...place },
    example: { data: '00ff', encoding: 'hex', message_bytes: 2, path: '/' },
    answers,
    normalize,
    unplanned: true,
  }),
  websocket_connection_opened: notice({
    about: 'A peer connected.',
    fields: { ...place, path: targetFields.path, ...origin },
    example: ORIGIN,
    answers: textAnswers,
    normalize,
    opening: true,
  }),
  websocket_handshake: request({
    about: 'A peer asks to connect. Unless a handler names this event, it is let in.',
    fields: {
      path: targetFields.path,
      subprotocols: z.array(z.string()).describe('Those that the peer offers.'),
      origin: z.string().optional(),
      headers: z.record(z.string(), z.string()).describe('Names are in lower case.'),
      ...origin,
    },
    example: { ...ORIGIN, subprotocols: [], headers: {} },
    answers: {
      accept_websocket: action({
        about: 'Let the peer in.',
        fields: { subprotocol: subprotocol.optional().describe('One of those offered. The default is the first.') },
      }),
      reject_websocket: action({
        about: 'Turn the peer away.',
        fields: { status_code: status.default(403), reason: z.string().optional() },
      }),
    },
    one: true,
    normalize,
    caseless: ['headers'],
    onlyByName: true,
    unplanned: true,
  }),
  websocket_ping: notice({
    about: 'A peer sent a ping, which has had its pong.',
    fields: { payload: z.string(), encoding: z.enum(['utf8', 'hex', 'base64']) },
    example: { payload: '', encoding: 'utf8' },
    answers,
    unplanned: true,
  }),
  websocket_close: notice({
    about: 'The connection has closed. The code is 1005 when the peer gave none, and 1006 when it only hung up.',
    fields: { code: z.int(), reason: z.string(), ...place },
    example: { code: 1000, reason: '', path: '/' },
    answers: broadcasts,
    unplanned: true,
  }),
};

/** NetGet names a connection as conn-7, or all as *. */
function addressed(type: string): Legacy[string] {
  return ({ server_id: _server, connection_id: id, ...rest }): Action => ({
    ...rest,
    type,
    ...(id !== '*' && { connection_id: typeof id === 'string' ? id.replace(/^conn-/, '') : (id ?? '') }),
  });
}

export const legacy: Legacy = {
  push_websocket_text: addressed('broadcast_websocket_text'),
  push_websocket_binary: addressed('broadcast_websocket_binary'),
  close_websocket_connection: addressed('broadcast_websocket_close'),
  ...Object.fromEntries(
    ['close_connection', 'close_this_connection', 'disconnect', 'close_socket'].map((name) => [
      name,
      () => ({ type: 'close_websocket' }),
    ]),
  ),
};
