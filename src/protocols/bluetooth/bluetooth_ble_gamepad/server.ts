import { z } from 'zod';
import { defineHid, REPORT_ID } from '../../../kit/ble/hid.ts';
import { action } from '../../../kit/vocabulary.ts';

/** In the order in which Linux and Android name a gamepad's buttons. */
const BUTTONS = ['a', 'b', 'c', 'x', 'y', 'z', 'l1', 'r1', 'l2', 'r2', 'select', 'start', 'home', 'l3', 'r3'] as const;
const DIRECTIONS = ['up', 'up_right', 'right', 'down_right', 'down', 'down_left', 'left', 'up_left', 'none'] as const;
const PLACES = { buttons: 0, left: 2, right: 4, pad: 6 };
const FULL_TILT = 127;

/** Sixteen buttons, X and Y, Z and Rz, and a hat switch. */
const descriptor = Buffer.from(
  [
    [0x05, 0x01, 0x09, 0x05, 0xa1, 0x01, 0x85, REPORT_ID],
    [0x05, 0x09, 0x19, 0x01, 0x29, 0x10, 0x15, 0x00, 0x25, 0x01, 0x75, 0x01, 0x95, 0x10, 0x81, 0x02],
    [0x05, 0x01, 0x09, 0x30, 0x09, 0x31, 0x09, 0x32, 0x09, 0x35],
    [0x15, 0x81, 0x25, 0x7f, 0x75, 0x08, 0x95, 0x04, 0x81, 0x02],
    [0x09, 0x39, 0x15, 0x00, 0x25, 0x07, 0x35, 0x00, 0x46, 0x3b, 0x01, 0x65, 0x14, 0x95, 0x01, 0x81, 0x42, 0xc0],
  ].flat(),
);

const buttons = z.array(z.enum(BUTTONS)).max(BUTTONS.length);
const tilt = z.number().min(-1).max(1);

export default defineHid({
  protocol: 'bluetooth_ble_gamepad',
  deviceName: 'netget gamepad',
  appearance: 0x03c4,
  descriptor,
  idle: Buffer.of(0, 0, 0, 0, 0, 0, DIRECTIONS.indexOf('none')),
  actions: {
    press_buttons: action({ about: 'Press buttons together, and let go.', fields: { buttons }, repeats: true }),
    hold_buttons: action({
      about: 'Hold these buttons down, and let go of others.',
      fields: { buttons },
      repeats: true,
    }),
    move_stick: action({
      about: 'Tilt a stick, which stays there.',
      fields: {
        stick: z.enum(['left', 'right']).default('left'),
        x: tilt.describe('From -1 at the left to 1 at the right.'),
        y: tilt.describe('From -1 at the top to 1 at the bottom.'),
      },
      repeats: true,
    }),
    hold_pad: action({
      about: 'Hold the direction pad, or let go with none.',
      fields: { direction: z.enum(DIRECTIONS) },
      repeats: true,
    }),
  },
  reports(step, last) {
    const next = Buffer.from(last);
    if (step.type === 'hold_pad') next[PLACES.pad] = DIRECTIONS.indexOf(step.direction);
    else if (step.type === 'move_stick')
      next.set([Math.round(step.x * FULL_TILT), Math.round(step.y * FULL_TILT)], PLACES[step.stick]);
    else {
      const held = step.type === 'press_buttons' ? last.readUInt16LE(PLACES.buttons) : 0;
      const down = step.buttons.reduce((bits, name) => bits | (1 << BUTTONS.indexOf(name)), held);
      next.writeUInt16LE(down, PLACES.buttons);
    }
    return step.type === 'press_buttons' ? [next, last] : [next];
  },
});
