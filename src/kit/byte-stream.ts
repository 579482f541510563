import { z } from 'zod';
import { type Fields, withoutEmpty } from '../base/json.ts';
import type { Connection } from '../transport/connection.ts';
import { OverLimit } from '../wire/fault.ts';
import { bytesOf, describeBytes, incomingBytes, outgoingBytes, showBytes } from './bytes.ts';
import { type Dialogue, heard, type Link } from './client.ts';
import type { Answer, Peer } from './peer.ts';
import { streamDialogue } from './replies.ts';
import type { Legacy, ServerDefinition } from './server.ts';
import {
  type Action,
  type Actions,
  action,
  closeConnection,
  type EventSpec,
  type FieldsOf,
  hidden,
  notice,
  request,
  waitForMore,
} from './vocabulary.ts';
import { wholeText } from './whole-text.ts';

/** What `wait_for_more` may gather. */
const MAX_GATHERED_BYTES = 1024 * 1024;

export type SendBytes = Parameters<typeof bytesOf>[0];

export const sendBytes = action({ about: 'Send bytes. No line end is added.', fields: outgoingBytes, check: bytesOf });

/** Accepts `send_data`, and NetGet's `data_hex`, for the action named `send`. */
export function sendAliases(send: string): Legacy {
  const rewrite = ({ data_hex, ...rest }: Action): Action =>
    data_hex === undefined || data_hex === null
      ? { ...rest, type: send }
      : { ...withoutEmpty(rest), type: send, data: data_hex, encoding: 'hex' };
  return { send_data: rewrite, [send]: rewrite };
}

/** The event of a server that takes bytes as they come. */
export function bytesReceived<A extends Actions>(about: string, answers: A): EventSpec<typeof incomingBytes, A> {
  const example = { data: 'some text\n', encoding: 'utf8', text: 'some text' } as const;
  return request({ about, fields: incomingBytes, example, answers, keys: ['text'] });
}

/** Fields that every event of a connection carries, such as what a TLS handshake settled. */
type Facts = Pick<EventSpec, 'fields' | 'example' | 'keys' | 'normalize'>;

export interface ByteStreamServer extends Pick<ServerDefinition, 'events' | 'pushes' | 'legacy'> {
  serve(peer: Peer, stream: Connection, facts?: Fields): Promise<void>;
}

function withFacts(spec: EventSpec, facts: Facts): EventSpec {
  const keys = [...(spec.keys ?? []), ...(facts.keys ?? [])];
  return {
    ...spec,
    ...facts,
    fields: { ...spec.fields, ...facts.fields },
    example: { ...spec.example, ...facts.example },
    keys,
  };
}

/** The server of every protocol that is plain bytes on a connection. Only the names differ. */
export function byteStreamServer(
  names: { opened: string; received: string; send: string },
  declared?: Facts,
): ByteStreamServer {
  const pushes = { [names.send]: sendBytes, close_connection: closeConnection };
  const opened = notice({ about: 'A peer connected.', fields: {}, example: {}, answers: pushes, opening: true });
  const received = bytesReceived(
    'A peer sent bytes. After wait_for_more, the next event repeats them with what followed.',
    { ...pushes, wait_for_more: waitForMore },
  );
  const complete = (spec: EventSpec): EventSpec => (declared ? withFacts(spec, declared) : spec);
  const events = { [names.opened]: complete(opened), [names.received]: complete(received) };

  async function serve(peer: Peer, stream: Connection, facts: Fields = {}): Promise<void> {
    const perform = (step: Action): void => {
      if (step.type === names.send) stream.write(bytesOf(step as Action & SendBytes));
      if (step.type === 'close_connection') stream.close();
    };
    // Raw bytes have no error reply, so closing is the refusal.
    const apply = (answer: Answer): void => (answer.ok ? answer.actions.forEach(perform) : stream.close());
    peer.onPush(perform);
    apply(await peer.ask(names.opened, facts));
    const read = wholeText(stream);
    let gathered: Buffer | undefined;
    for (let chunk = await read(); chunk && !stream.closed; chunk = await read()) {
      const bytes: Buffer = gathered ? Buffer.concat([gathered, chunk]) : chunk;
      if (bytes.length > MAX_GATHERED_BYTES)
        throw new OverLimit(`wait_for_more gathered over ${MAX_GATHERED_BYTES} bytes`);
      const answer = await peer.ask(names.received, () => ({ ...describeBytes(bytes), ...facts }), {
        bytes: bytes.length,
      });
      apply(answer);
      gathered = answer.ok && answer.actions.some(({ type }) => type === 'wait_for_more') ? bytes : undefined;
    }
  }

  return { events, pushes, legacy: sendAliases(names.send), serve };
}

/** Asks `event` about each piece of input until the stream ends. `waitMs` is how long half a character is held. */
export async function answerInput(
  peer: Peer,
  stream: Connection,
  { event, apply, waitMs }: { event: string; apply(answer: Answer): void; waitMs?: number },
): Promise<void> {
  const read = wholeText(stream, waitMs);
  for (let chunk = await read(); chunk && !stream.closed; chunk = await read()) {
    const bytes = chunk;
    apply(await peer.ask(event, () => describeBytes(bytes), { bytes: bytes.length }));
  }
}

/** What a client hears on a byte stream or in a datagram. */
export const bytesHeard = heard({
  about: 'The server sent bytes.',
  fields: { ...incomingBytes, data_hex: hidden(z.string()), data_length: hidden(z.int()) },
  example: { data: 'some text', encoding: 'utf8', text: 'some text', data_hex: '736f6d652074657874', data_length: 9 },
});

export function describeHeard(bytes: Buffer): FieldsOf<typeof bytesHeard> {
  return { ...describeBytes(bytes), data_hex: bytes.toString('hex'), data_length: bytes.length };
}

/** The client side of `byteStreamServer`. It reports input as the event `received`. */
export function byteStreamDialogue(link: Link, stream: Connection, received: string): Dialogue<SendBytes> {
  const read = wholeText(stream);
  return streamDialogue(link, stream, {
    encode: bytesOf,
    async receive(onHeard) {
      const bytes = await read();
      if (!bytes) return false;
      onHeard();
      await link.report(received, describeHeard(bytes), showBytes(bytes));
      return true;
    },
  });
}
