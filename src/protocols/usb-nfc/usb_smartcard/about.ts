import { type About, rule } from '../../../kit/about.ts';
import { USBIP_NOTE } from '../../../kit/usb/texts.ts';

const APDU = 'usb_smartcard_apdu_received';
const POWER_ON = '62 00000000 00 00 000000';
const GET_DATA = '6f 07000000 00 01 000000 00ca0100000000';

const client = {
  protocol: 'usb',
  sentence: `send the CCID messages ${POWER_ON} and ${GET_DATA}, and read each reply`,
  steps: [POWER_ON, GET_DATA].flatMap((data) => [
    { type: 'send_usb_data', data, encoding: 'hex' },
    { type: 'read_usb_data' },
  ]),
};

export default {
  summary: 'A USB smart card reader (CCID) with a card in it, over USB/IP',
  keywords: [
    'smart card',
    'smartcard',
    'ccid',
    'ccid reader',
    'smart card reader',
    'smartcard reader',
    'usb smart card',
    'usb smart card reader',
    'usb smartcard reader',
  ],
  supports: [
    'short and extended APDUs, as T=0 or T=1, and long responses in pieces with GET RESPONSE',
    'inserting and removing the card',
    'asking the host for more time while a handler or the model answers, and aborting',
  ],
  lacks: [
    'a ready application such as PIV or OpenPGP: the card knows only what its handlers say',
    'a PIN pad, a display, escape commands and more than one slot',
    'exchanges at the level of characters or TPDUs',
  ],
  notes: [
    USBIP_NOTE,
    'Every command is an event: where no handler answers, a select gets 6a82 and the rest 6d00. A failed handler gives 6f00, and a command whose lengths do not add up 6700. A malformed CCID message gets a failed reply that names the field at fault. A host that leaves 64 replies unread is stalled.',
    "libccid accepts only the ids on its list, so the default `usb_id` is that of VMware's virtual reader. See [smart cards and NFC](../services/cards.md).",
  ],
  peers: { server: ['Linux (usbip, libccid and opensc-tool)'] },
  examples: [
    {
      server: {
        sentence: 'USB smart card: GET DATA returns "first text", and READ BINARY the bytes 0a 0b. The PIN is 0000',
        event_handlers: [
          rule(APDU, { instruction: 'get_data' }, { type: 'respond_to_apdu', status: '9000', data: 'first text' }),
          rule(
            APDU,
            { instruction: 'read_binary' },
            { type: 'respond_to_apdu', status: '9000', data: '0a0b', encoding: 'hex' },
          ),
          rule(APDU, { instruction: 'verify', text: '0000' }, { type: 'respond_to_apdu', status: '9000' }),
          rule(APDU, { instruction: 'verify' }, { type: 'respond_to_apdu', status: '6300' }),
        ],
      },
      client,
      prints: `${Buffer.from('first text').toString('hex')}9000`,
    },
    { server: { sentence: 'USB smart card that acts as a library card' }, client },
  ],
} satisfies About;
