import { z } from 'zod';
import { apduReceived, Card } from '../../../kit/card/card.ts';
import { atrField, fromHex } from '../../../kit/card/fields.ts';
import { defineUsbDevice } from '../../../kit/usb/device.ts';
import { action, said } from '../../../kit/vocabulary.ts';
import { Reader } from './reader.ts';
import { shape } from './shape.ts';

export default defineUsbDevice({
  // libccid takes only the ids on its list. This one is there for a virtual reader, and has no special treatment.
  usbId: '0e0f:0004',
  product: 'Smart card reader',
  shape,
  params: {
    atr: atrField,
    card_present: said(
      z.boolean().default(true).describe('Whether the card is in the reader when a host attaches it.'),
      /\b(?:with\s+no|without\s+a)\s+card(?:\s+in\s+it)?\b/i,
      () => false,
    ),
  },
  events: { usb_smartcard_apdu_received: apduReceived },
  pushes: {
    insert_card: action({ about: 'Put the card in the reader.' }),
    remove_card: action({ about: 'Take the card out.' }),
  },
  attach(peer, bus) {
    const { atr, card_present } = peer.params;
    const reader = new Reader(bus, fromHex(atr), card_present, () => new Card(peer, 'usb_smartcard_apdu_received'));
    peer.onPush(({ type }) => reader.setPresent(type === 'insert_card'));
    // A question has a signal of its own, which must end with the connection.
    peer.signal.addEventListener('abort', () => reader.detached());
    return reader;
  },
});
