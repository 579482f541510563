import { z } from 'zod';
import { messageOf } from '../../../base/errors.ts';
import type { Peer } from '../../../kit/peer.ts';
import { type ParamsOf, seconds } from '../../../kit/server.ts';
import { defineUsbDevice } from '../../../kit/usb/device.ts';
import { HID_IN, type Hid, hidFunction, hidInterface } from '../../../kit/usb/hid.ts';
import { notice, said } from '../../../kit/vocabulary.ts';
import { Ctap2 } from './ctap2.ts';
import { CtapHid, REPORT_BYTES } from './ctaphid.ts';
import { ClientPin } from './pin.ts';
import { presenceEvents, presenceOf } from './presence.ts';
import { type KeyStore, keyKind } from './store.ts';
import { U2f } from './u2f.ts';

/** A usage, 64 bytes of 0 to 255, and which way they go. */
const report = (usage: number, item: number): number[] => [
  0x09,
  usage,
  0x15,
  0,
  0x26,
  0xff,
  0,
  0x75,
  8,
  0x95,
  REPORT_BYTES,
  item,
  2,
];

const hid: Hid = {
  // CTAP 2.0, 8.1.8.2: the FIDO Alliance's usage page, by which hosts know a security key.
  reportDescriptor: Buffer.of(0x06, 0xd0, 0xf1, 0x09, 1, 0xa1, 1, ...report(0x20, 0x81), ...report(0x21, 0x91), 0xc0),
  inBytes: REPORT_BYTES,
  outBytes: REPORT_BYTES,
};

const events = {
  ...presenceEvents,
  usb_fido2_winked: notice({
    about: 'The host asks the key to show itself, as a real one does by blinking.',
    fields: {},
    example: {},
    answers: {},
    isNews: true,
    unplanned: true,
  }),
};

const params = {
  u2f: said(
    z.boolean().default(true).describe('It speaks U2F beside CTAP2.'),
    /\b(?:without|with\s+no)\s+u2f\b/i,
    () => false,
  ),
  max_resident_keys: z
    .int()
    .min(0)
    .max(1000)
    .default(100)
    .describe('How many discoverable credentials it has room for.'),
  presence_timeout_secs: seconds.default(120).describe('How long a handler or the model may take to decide.'),
};

export default defineUsbDevice({
  usbId: '1209:0005',
  product: 'Security key',
  shape: { interfaces: [hidInterface(hid)] },
  params,
  events,
  store: keyKind,
  stateless: true,
  attach(peer: Peer<typeof events, ParamsOf<typeof params>, KeyStore>, bus) {
    const { keyring, pin } = peer.store;
    const presence = presenceOf(peer);
    const ctap2 = new Ctap2(keyring, new ClientPin(pin), presence, () => peer.params);
    const u2f = new U2f(keyring, presence);
    const transport = new CtapHid(
      {
        cbor: (message, channel, signal) => ctap2.answer(message, channel, signal),
        msg: peer.params.u2f ? (apdu) => u2f.answer(apdu) : undefined,
        wink: () => bus.inBackground(async () => void (await peer.ask('usb_fido2_winked', {}))),
        failed: (error) => peer.warn(`the connection failed: ${messageOf(error)}`),
      },
      { send: (bytes) => bus.send(HID_IN, [bytes]), isBehind: () => Boolean(bus.inEndpoint(HID_IN)?.unread) },
    );
    function dropRequests(): void {
      transport.close();
      u2f.close();
    }
    return { ...hidFunction(hid, (bytes) => transport.take(bytes)), configured: dropRequests, detached: dropRequests };
  },
});
