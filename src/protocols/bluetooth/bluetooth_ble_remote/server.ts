import { z } from 'zod';
import { le16 } from '../../../kit/ble/fields.ts';
import { defineHid, REPORT_ID } from '../../../kit/ble/hid.ts';
import { action } from '../../../kit/vocabulary.ts';

/** HID Usage Tables, 15. */
const USAGES = {
  play_pause: 0xcd,
  stop: 0xb7,
  next_track: 0xb5,
  previous_track: 0xb6,
  fast_forward: 0xb3,
  rewind: 0xb4,
  volume_up: 0xe9,
  volume_down: 0xea,
  mute: 0xe2,
  channel_up: 0x9c,
  channel_down: 0x9d,
  power: 0x30,
  menu: 0x40,
  select: 0x41,
  up: 0x42,
  down: 0x43,
  left: 0x44,
  right: 0x45,
  home: 0x223,
  back: 0x224,
};

type Button = keyof typeof USAGES;

/** A consumer control whose report is the one usage that is pressed, in 16 bits. */
const descriptor = Buffer.from(
  [
    [0x05, 0x0c, 0x09, 0x01, 0xa1, 0x01, 0x85, REPORT_ID],
    [0x15, 0x00, 0x26, 0xff, 0x03, 0x19, 0x00, 0x2a, 0xff, 0x03, 0x75, 0x10, 0x95, 0x01, 0x81, 0x00, 0xc0],
  ].flat(),
);

export default defineHid({
  protocol: 'bluetooth_ble_remote',
  deviceName: 'netget remote',
  appearance: 0x0180,
  descriptor,
  idle: le16(0),
  actions: {
    press_button: action({
      about: 'Press a button, and let go.',
      fields: {
        button: z.enum(Object.keys(USAGES) as [Button, ...Button[]]),
        count: z.int().min(1).max(100).default(1).describe('How many times.'),
      },
      repeats: true,
    }),
  },
  reports: ({ button, count }) => Array.from({ length: count }, () => [le16(USAGES[button]), le16(0)]).flat(),
});
