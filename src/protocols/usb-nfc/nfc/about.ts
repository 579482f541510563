import { type About, rule } from '../../../kit/about.ts';

const APDU = 'nfc_apdu_received';
const send = (apdu: string) => ({ sentence: `send the APDU ${apdu}`, steps: [{ type: 'send_apdu', apdu }] });

export default {
  summary: "A virtual smart card and NFC Forum Type 4 tag for vsmartcard's vpcd, and a PC/SC reader",
  keywords: ['nfc tag', 'nfc card', 'nfc reader', 'ndef', 'ndef tag', 'contactless card', 'virtual smart card', 'pcsc'],
  supports: [
    'short and extended APDUs, and long responses in pieces with GET RESPONSE',
    'the Type 4 NDEF application, mapping version 2, writable or read-only',
    'text, URI and MIME records, and any other as bytes',
    'listening for a vpcd, or connecting to one and reconnecting',
    "a client through PC/SC, or straight to a card's port",
  ],
  lacks: [
    'radio: it was tested on virtual readers only, and the client only on Linux',
    'tag types 1, 2, 3 and 5, and MIFARE Classic',
    'NDEF messages over 32,765 bytes',
    'logical channels, secure messaging and joining chained commands, each of which is an event as it stands',
    'waiting for a card to arrive, in the client',
  ],
  notes: [
    'The tag is code, and its message comes from `uri`, `text` and `records`. What a reader writes stays until the server restarts. Every other command is an event: where no handler answers, a select gets 6a82 and the rest 6d00. A failed handler gives 6f00, and undoes a write that it was told of. A command whose lengths do not add up gets 6700.',
    "The client's address is `pcsc` (in a sentence, `pcsc://localhost`) for this machine's readers, or a card's host:port. With no steps it reads the tag. [Smart cards and NFC](../services/cards.md) shows how to set up pcscd.",
    "With vicc the client was tested on listing, APDUs and reading a tag. Its writing was tested only on netget's own tag, through pcscd, since vicc 0.8 fails on UPDATE BINARY.",
  ],
  peers: { server: ['opensc-tool', 'nfcpy'], client: ['vicc'] },
  examples: [
    {
      server: {
        sentence: 'NFC card: GET DATA returns "first text". Selecting the application f001020304 succeeds',
        event_handlers: [
          rule(APDU, { instruction: 'get_data' }, { type: 'respond_to_apdu', status: '9000', data: 'first text' }),
          rule(APDU, { instruction: 'select', data: 'f001020304' }, { type: 'respond_to_apdu', status: '9000' }),
        ],
      },
      client: send('00ca0100000000'),
      prints: 'first text',
    },
    {
      server: {
        sentence: 'NFC tag that holds "second text" as text/plain',
        event_handlers: [
          rule('nfc_tag_selected', undefined, {
            type: 'set_ndef_message',
            records: [{ mime_type: 'text/plain', data: 'second text' }],
          }),
        ],
      },
      client: { sentence: 'read the tag', steps: [{ type: 'read_ndef' }] },
      prints: 'text/plain: second text',
    },
    { server: { sentence: 'NFC card that acts as a library card' }, client: send('00ca010100') },
  ],
} satisfies About;
