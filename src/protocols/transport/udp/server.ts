import { z } from 'zod';
import { after, type MaybeAsync } from '../../../base/maybe-async.ts';
import { shellWord } from '../../../base/text.ts';
import { sendAliases } from '../../../kit/byte-stream.ts';
import { bytesOf, describeBytes, incomingBytes, outgoingBytes } from '../../../kit/bytes.ts';
import { overUdp, type Send } from '../../../kit/over-udp.ts';
import type { Peer } from '../../../kit/peer.ts';
import { defineServer } from '../../../kit/server.ts';
import { type ActionOf, action, type FieldsOf, hidden, request } from '../../../kit/vocabulary.ts';
import { formatAddress, parseTarget } from '../../../transport/address.ts';
import { addressField, checkDatagram } from './datagram.ts';

const pushes = {
  send_udp_response: action({ about: 'Send a datagram to the peer.', fields: outgoingBytes, check: checkDatagram }),
  send_to_address: action({
    about: 'Send a datagram to an address in allow_targets.',
    fields: { address: addressField, ...outgoingBytes },
    check: checkDatagram,
    target: ({ address }) => address,
    hidden: true,
  }),
};
const answers = { ...pushes, ignore_datagram: action({ about: 'Send nothing.', effect: 'silent' }) };

const events = {
  udp_datagram_received: request({
    about: 'A peer sent a datagram.',
    fields: {
      ...incomingBytes,
      peer_address: z.string(),
      data_length: hidden(z.int()),
      data_preview: hidden(z.string().describe('The same as data.')),
      data_encoding: hidden(z.string().describe('The same as encoding.')),
    },
    example: {
      data: 'some text',
      encoding: 'utf8',
      text: 'some text',
      peer_address: '127.0.0.1:50000',
      data_length: 9,
      data_preview: 'some text',
      data_encoding: 'utf8',
    },
    answers,
    keys: ['text'],
  }),
};

function serve(peer: Peer<typeof events>, bytes: Buffer, send: Send): MaybeAsync<void> {
  const perform = (step: ActionOf<typeof answers>): void => {
    if (step.type === 'send_udp_response') send(bytesOf(step));
    if (step.type === 'send_to_address') send(bytesOf(step), parseTarget(step.address));
  };
  const describe = (): FieldsOf<typeof events.udp_datagram_received> => {
    const described = describeBytes(bytes);
    const aliases = { data_preview: described.data, data_encoding: described.encoding };
    return { ...described, peer_address: formatAddress(peer.remote), data_length: bytes.length, ...aliases };
  };
  peer.onPush(perform);
  return after(peer.ask('udp_datagram_received', describe, { bytes: bytes.length }), (answer) => {
    if (answer.ok) answer.actions.forEach(perform);
  });
}

export default defineServer({
  port: 0,
  events,
  pushes,
  legacy: sendAliases('send_udp_response'),
  listeners: [overUdp(serve)],
  tryWith: ({ host, port }, _params, { text = 'hello' }) =>
    `echo ${shellWord(String(text))} | nc -u -w2 ${host} ${port}`,
});
