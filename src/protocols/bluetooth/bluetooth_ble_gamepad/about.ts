import { rule } from '../../../kit/about.ts';
import { aboutProfile, example, watching } from '../../../kit/ble/texts.ts';

const ATTACHED = 'bluetooth_ble_gamepad_attached';
const watch = watching('netget gamepad', 'report');

export default aboutProfile({
  summary: 'A Bluetooth LE gamepad',
  nouns: ['gamepad', 'game controller', 'joystick'],
  supports: ['HID over GATT: 15 buttons, two sticks and a direction pad'],
  lacks: ['analogue triggers and rumble', 'the protocols of consoles'],
  notes: ['The computer must pair first. With no handler nothing is pressed until a task or `send_to_peer` says so.'],
  peers: { server: ['Bumble', 'BlueZ'] },
  task: { sentence: 'Every 2 minutes press L3', action: { type: 'press_buttons', buttons: ['l3'] } },
  examples: [
    example(
      [
        'Gamepad that presses Y and R2, and tilts the right stick to the left',
        [
          rule(
            ATTACHED,
            undefined,
            { type: 'press_buttons', buttons: ['y', 'r2'] },
            { type: 'move_stick', stick: 'right', x: -1, y: 0 },
          ),
        ],
      ],
      watch,
      'report: 10020000000008\n',
    ),
    example(['Gamepad that enters some cheat code'], watch),
  ],
});
