import { z } from 'zod';
import { oneLine, plural } from '../../../base/text.ts';
import { describeBytes } from '../../../kit/bytes.ts';
import { hexOf, statusName } from '../../../kit/card/apdu.ts';
import { fromHex, hexField } from '../../../kit/card/fields.ts';
import { buildNdef, readNdef, recordsField, showNdef } from '../../../kit/card/ndef.ts';
import { connected, defineClient, heard } from '../../../kit/client.ts';
import { action, Invalid, said } from '../../../kit/vocabulary.ts';
import { formatAddress } from '../../../transport/address.ts';
import { overPcsc, overVpcd } from './readers.ts';
import { exchange, readTag, writeTag } from './terminal.ts';
import { MAX_FRAME_BYTES, VPCD_PORT } from './vpcd.ts';

export default defineClient({
  port: VPCD_PORT,
  isLocal: (written) => /^pcsc(?::\/\/localhost\/?)?$/i.test(written),
  replySecs: 30,
  params: {
    reader: said(
      z.string().optional().describe("Part of a PC/SC reader's name. The first such reader with a card is used."),
      /\b(?:(?:with|using|in|on)\s+)?(?:the\s+)?reader\s+["'](.*?)["']/i,
    ),
  },
  events: {
    nfc_connected: connected,
    nfc_readers_listed: heard({
      about: 'The readers. One with a card in it has an atr.',
      fields: { readers: z.array(z.object({ name: z.string(), atr: z.string().optional() })) },
      example: { readers: [{ name: 'Some Reader 00 00', atr: '3b80800101' }] },
    }),
    nfc_response_received: heard({
      about: 'The card answered a command.',
      fields: {
        status: z.string().describe('The status word. 9000 is success.'),
        meaning: z.string(),
        data: z.string().describe('In hex.'),
        text: z.string().optional().describe('The data, when it is printable.'),
      },
      example: { status: '9000', meaning: 'ok', data: '0102' },
    }),
    nfc_ndef_read: heard({
      about: 'What the tag holds.',
      fields: { records: recordsField, capacity: z.int(), read_only: z.boolean() },
      example: { records: [{ text: 'some text', language: 'en' }], capacity: 8192, read_only: false },
    }),
    nfc_ndef_written: heard({ about: 'The tag took the records.', fields: { bytes: z.int() }, example: { bytes: 16 } }),
  },
  actions: {
    list_readers: action({ about: 'List the readers, and the ATR of the card in each.' }),
    send_apdu: action({
      about: 'Send the card a command.',
      fields: { apdu: hexField().describe('The whole command, in hex.') },
      check({ apdu }) {
        const { length } = fromHex(apdu);
        if (length < 4 || length > MAX_FRAME_BYTES)
          throw new Invalid(['apdu'], `must be 4 to ${MAX_FRAME_BYTES} bytes`);
      },
    }),
    read_ndef: action({ about: 'Read the tag.' }),
    write_ndef: action({ about: 'Replace what the tag holds.', fields: { records: recordsField } }),
  },
  obviousStep: () => ({ type: 'read_ndef' }),
  async connect(link) {
    const { list, transmit, dialogue } = await (link.target.local ? overPcsc : overVpcd)(link);
    await link.report('nfc_connected', { remote_addr: formatAddress(link.target) });
    return dialogue(async (step) => {
      if (step.type === 'list_readers') {
        const readers = await list();
        const lines = readers.map(
          ({ name, atr }) => `${oneLine(name)}: ${atr === undefined ? 'no card' : `ATR ${atr}`}\n`,
        );
        return link.report('nfc_readers_listed', { readers }, lines.join('') || 'There is no reader.\n');
      }
      if (step.type === 'read_ndef') {
        const { message, ...traits } = await readTag(transmit);
        const records = readNdef(message);
        return link.report('nfc_ndef_read', { records, ...traits }, showNdef(records));
      }
      if (step.type === 'write_ndef') {
        const message = buildNdef(step.records);
        await writeTag(transmit, message);
        return link.report(
          'nfc_ndef_written',
          { bytes: message.length },
          `Wrote ${plural(step.records.length, 'record')}.\n`,
        );
      }
      const response = await exchange(transmit, fromHex(step.apdu));
      const [status, meaning, data] = [
        hexOf(response.status, 2),
        statusName(response.status),
        response.data.toString('hex'),
      ];
      const { text } = describeBytes(response.data);
      const line = [status, meaning, data, text && oneLine(JSON.stringify(text))].filter(Boolean).join(' ');
      return link.report('nfc_response_received', { status, meaning, data, ...(text && { text }) }, `${line}\n`);
    });
  },
});
