import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import { asLine, clip } from '../../../base/text.ts';
import { defineClient, heard } from '../../../kit/client.ts';
import { encodeMessage, headersField } from '../../../kit/http-message.ts';
import { encodePath } from '../../../kit/http-request.ts';
import { Replies } from '../../../kit/replies.ts';
import { dialHttp, homeOf, hostHeader, httpClientParams, pathUnder } from '../../../kit/to-http.ts';
import { formatAddress } from '../../../transport/address.ts';
import { Connection } from '../../../transport/connection.ts';
import { takeOver } from '../../../transport/http-client.ts';
import { acceptKey, Channel, CLOSE, closeOf } from './frames.ts';
import {
  binaryFields,
  describeBinary,
  describeText,
  perform,
  sending,
  sizeParams,
  subprotocol,
  textFields,
} from './messages.ts';

const GREETING_MS = 250;

export default defineClient({
  port: ({ tls_enabled }) => (tls_enabled ? 443 : 80),
  replySecs: 30,
  hearsUnasked: true,
  params: {
    path: z.string().default('').describe("It is added to the address's own path."),
    subprotocols: z.array(subprotocol).default([]).describe('Those to offer, best first.'),
    headers: headersField.describe('Sent with the handshake.'),
    ...sizeParams,
    ...httpClientParams,
  },
  checkParams: ({ headers }) => encodeMessage({ headers }),
  events: {
    websocket_client_connected: heard({
      about: 'The server has accepted the handshake.',
      fields: { remote_addr: z.string(), path: z.string(), subprotocol: z.string().optional() },
      example: { remote_addr: '127.0.0.1:8000', path: '/' },
      opening: true,
    }),
    websocket_client_text_message: heard({
      about: 'The server sent a text message.',
      fields: textFields,
      example: { text: 'some text', message_bytes: 9 },
      keys: ['text'],
    }),
    websocket_client_binary_message: heard({
      about: 'The server sent a binary message.',
      fields: binaryFields,
      example: { data: '00ff', encoding: 'hex', message_bytes: 2 },
    }),
    websocket_client_closed: heard({
      about: 'The server has closed the connection.',
      fields: { code: z.int(), reason: z.string() },
      example: { code: 1000, reason: '' },
      housekeeping: true,
    }),
  },
  actions: sending,
  legacy: { wait_for_websocket_data: () => ({ type: 'wait_for_more' }) },
  async connect(link) {
    const { params } = link;
    const home = homeOf(link);
    const path = pathUnder(home, encodePath(params.path));
    const key = randomBytes(16).toString('base64');
    const headers = {
      Host: hostHeader(home),
      ...encodeMessage({ headers: params.headers }).headers,
      Connection: 'Upgrade',
      Upgrade: 'websocket',
      'Sec-WebSocket-Key': key,
      'Sec-WebSocket-Version': '13',
      ...(params.subprotocols.length > 0 && { 'Sec-WebSocket-Protocol': params.subprotocols.join(', ') }),
    };
    const socket = await dialHttp(link, home);
    const agreed = await takeOver(
      socket,
      { method: 'GET', path, headers },
      params.reply_timeout_secs * 1000,
      link.signal,
    );
    const chosen = agreed['sec-websocket-protocol'];
    if (
      agreed['sec-websocket-accept'] !== acceptKey(key) ||
      agreed['sec-websocket-extensions'] ||
      (chosen && !params.subprotocols.includes(chosen))
    ) {
      socket.destroy();
      throw new Error("the server's handshake does not answer ours");
    }
    const stream = new Connection(socket);
    socket.resume();
    const channel = new Channel(stream, 'client', params);
    const replies = new Replies();

    async function listen(): Promise<void> {
      for (;;) {
        const { kind, payload } = (await channel.receive()) ?? {};
        if (!payload) throw stream.error ?? new Error('the server hung up with no close frame');
        if (kind === 'close') {
          const { code, reason } = closeOf(payload);
          if (code > CLOSE.leaving && code !== CLOSE.none && !hasClosed)
            link.warn(`the server closed with ${code} ${clip(reason, 100)}`);
          return link.report('websocket_client_closed', { code, reason });
        }
        if (kind !== 'ping') replies.heard();
        if (kind === 'text')
          await link.report('websocket_client_text_message', describeText(payload), asLine(payload.toString()));
        if (kind === 'binary')
          await link.report(
            'websocket_client_binary_message',
            describeBinary(payload),
            asLine(payload.toString('hex')),
          );
      }
    }

    let hasClosed = false;
    void link.report('websocket_client_connected', { remote_addr: formatAddress(home), path, subprotocol: chosen });
    // A greeting must not be taken for the first step's reply.
    const greeted = replies.wait(GREETING_MS);
    listen()
      .then(
        () => link.ended(),
        (error: unknown) => link.ended(hasClosed ? undefined : error),
      )
      .finally(() => replies.end());
    return {
      async perform(step) {
        await greeted;
        if (channel.isClosing) throw new Error('the connection is closed');
        hasClosed = step.type === 'close_websocket';
        perform(channel, step);
        await replies.afterStep(link);
      },
      close() {
        replies.end();
        channel.close(CLOSE.normal);
        stream.close();
      },
    };
  },
});
