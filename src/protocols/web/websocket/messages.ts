// The actions and fields that both roles have.
import { z } from 'zod';
import { bytesOf, outgoingBytes } from '../../../kit/bytes.ts';
import { TOKEN } from '../../../kit/http-message.ts';
import { asText, jsonEscapeFor, shallowJson, textOrJson } from '../../../kit/text-or-json.ts';
import { type ActionOf, action, hidden, Invalid } from '../../../kit/vocabulary.ts';
import { type Channel, CLOSE, isCloseCode, MAX_CONTROL_BYTES } from './frames.ts';

const MEBIBYTE = 1024 * 1024;
const size = z
  .int()
  .min(1)
  .max(16 * MEBIBYTE);

export const sizeParams = {
  max_message_size: size.default(16 * MEBIBYTE).describe('In bytes. A larger message closes the connection with 1009.'),
  max_frame_size: size.optional().describe('The same for one frame of a message.'),
};

export const subprotocol = z.string().regex(TOKEN, 'must be one word');

function fits(field: string, text: string | undefined, bytes: number): void {
  if (Buffer.byteLength(text ?? '') > bytes) throw new Invalid([field], `must be at most ${bytes} bytes long`);
}

export const sendText = action({
  about: 'Send a text message.',
  fields: { text: textOrJson },
  escapes: ({ text }) => ({ text: jsonEscapeFor(text) }),
});

const closeFields = {
  code: z.int().refine(isCloseCode, 'must be 1000 to 1003, 1007 to 1014, or 3000 to 4999').default(CLOSE.normal),
  reason: z.string().optional(),
};

export const sending = {
  send_websocket_text: sendText,
  send_websocket_binary: action({ about: 'Send a binary message.', fields: outgoingBytes, check: bytesOf }),
  send_websocket_ping: action({
    about: 'Send a ping.',
    fields: { payload: z.string().optional() },
    check: ({ payload }) => fits('payload', payload, MAX_CONTROL_BYTES),
    hidden: true,
  }),
  close_websocket: action({
    about: 'Close the connection.',
    fields: closeFields,
    check: ({ reason }) => fits('reason', reason, MAX_CONTROL_BYTES - 2),
  }),
};

export type Sending = ActionOf<typeof sending>;

export function perform(channel: Channel, step: Sending): void {
  if (step.type === 'close_websocket') channel.close(step.code, step.reason);
  else if (step.type === 'send_websocket_ping') channel.send('ping', Buffer.from(step.payload ?? ''));
  else if (step.type === 'send_websocket_binary') channel.send('binary', bytesOf(step));
  else channel.send('text', Buffer.from(asText(step.text)));
}

export const textFields = {
  text: z.string(),
  json: hidden(z.unknown().optional().describe('The parsed text, when it is a JSON object or list of up to 1 MiB.')),
  message_bytes: hidden(z.int()),
};

export function describeText(payload: Buffer): z.output<z.ZodObject<typeof textFields>> {
  const text = payload.toString();
  return { text, json: shallowJson(text), message_bytes: payload.length };
}

export const binaryFields = { data: z.string(), encoding: z.literal('hex'), message_bytes: hidden(z.int()) };

export function describeBinary(payload: Buffer): z.output<z.ZodObject<typeof binaryFields>> {
  return { data: payload.toString('hex'), encoding: 'hex', message_bytes: payload.length };
}
