import { z } from 'zod';
import { shellWord } from '../../../base/text.ts';
import { apduReceived, Card } from '../../../kit/card/card.ts';
import { fromHex } from '../../../kit/card/fields.ts';
import { type NdefRecord, readNdef, recordsField } from '../../../kit/card/ndef.ts';
import { overTcp, type ServeStream } from '../../../kit/over-tcp.ts';
import type { Answer, Peer } from '../../../kit/peer.ts';
import { defineServer, type Listener } from '../../../kit/server.ts';
import { withStation } from '../../../kit/station.ts';
import { type ActionOf, action, blamingFields, hidden, notice } from '../../../kit/vocabulary.ts';
import { formatAddress, parseTarget } from '../../../transport/address.ts';
import type { Connection } from '../../../transport/connection.ts';
import { PeerFault } from '../../../wire/fault.ts';
import { dialOut } from './dial-out.ts';
import { firstMessage, messageFor, type Params, params } from './settings.ts';
import { Tag, type Watcher } from './tag.ts';
import { CONTROL, frame, readFrame, VPCD_PORT } from './vpcd.ts';

const pushes = {
  set_ndef_message: action({ about: 'Replace what the tag holds.', fields: { records: recordsField } }),
};

type SetMessage = ActionOf<typeof pushes>;

const events = {
  nfc_apdu_received: apduReceived,
  nfc_tag_selected: notice({
    about: 'A reader is about to read or write the tag.',
    fields: {},
    example: {},
    answers: pushes,
    one: true,
  }),
  nfc_ndef_written: notice({
    about: 'A reader has written the tag.',
    fields: {
      records: recordsField,
      problem: z.string().optional().describe('Why the message is no NDEF. It has no records then.'),
      message: hidden(z.string().describe('In hex.')),
    },
    example: { records: [{ text: 'x', language: 'en' }], message: 'd101045402656e78' },
    answers: pushes,
    one: true,
    isNews: true,
  }),
};

type Reader = Peer<typeof events, Params>;

function describe(message: Buffer): { records: NdefRecord[]; problem?: string } {
  try {
    return { records: readNdef(message) };
  } catch (error) {
    if (error instanceof PeerFault) return { records: [], problem: error.message };
    throw error;
  }
}

function messageIn({ records }: SetMessage, given: Params): Buffer {
  return blamingFields(() => messageFor(records, given));
}

function watcherFor(peer: Reader, tag: Tag): Watcher {
  const options = { check: (set: SetMessage) => void messageIn(set, peer.params) };
  const apply = (answer: Answer<SetMessage>): boolean => {
    for (const set of answer.ok ? answer.actions : []) tag.hold(messageIn(set, peer.params));
    return answer.ok;
  };
  return {
    selected: async () => apply(await peer.ask('nfc_tag_selected', {}, options)),
    written: async (message) =>
      apply(await peer.ask('nfc_ndef_written', { ...describe(message), message: message.toString('hex') }, options)),
  };
}

async function serve(peer: Reader, stream: Connection, tag: Tag): Promise<void> {
  const watcher = watcherFor(peer, tag);
  const powered = () => new Card(peer, 'nfc_apdu_received', (command, state) => tag.answer(command, state, watcher));
  let card = powered();
  for (let bytes = await readFrame(stream); bytes; bytes = await readFrame(stream)) {
    const control = bytes.length === 1 ? Number(bytes[0]) : -1;
    // vpcd asks for the ATR twice a second, to see that the card is still there.
    if (control === CONTROL.getAtr) stream.write(frame(fromHex(peer.params.atr)));
    else if (Object.values(CONTROL).includes(control)) card = powered();
    else stream.write(frame(await card.transmit(bytes)));
    peer.stir();
  }
}

const listener: Listener = async (address, host) => {
  const given = host.params as Params;
  const tag = new Tag(given.capacity, given.read_only);
  tag.hold(firstMessage(given));
  const serveTag: ServeStream<typeof events, Params> = (peer, stream) => serve(peer, stream, tag);
  const vpcd = given.vpcd && parseTarget(given.vpcd, VPCD_PORT);
  const listening = await (vpcd ? dialOut(vpcd, serveTag) : overTcp(serveTag))(address, host);
  return withStation(host, listening, (own) => own.onPush((set: SetMessage) => tag.hold(messageIn(set, given))));
};

export default defineServer({
  port: VPCD_PORT,
  timeouts: [60, 600],
  params,
  checkParams: firstMessage,
  events,
  pushes,
  listeners: [listener],
  tryWith: (address, { vpcd }) => `netget --client nfc --connect ${vpcd ? 'pcsc' : shellWord(formatAddress(address))}`,
});
