import { rule } from '../../../kit/about.ts';
import { aboutProfile, example, watching } from '../../../kit/ble/texts.ts';

const ATTACHED = 'bluetooth_ble_keyboard_attached';
const watch = watching('netget keyboard', 'report');

export default aboutProfile({
  summary: 'A Bluetooth LE keyboard',
  nouns: ['keyboard', 'hid keyboard'],
  supports: ['HID over GATT', 'text of up to 4,096 characters, and key combinations', 'the lights, as events'],
  lacks: [
    'layouts other than US: a host with another reads other characters',
    'holding a key down',
    'the boot protocol',
  ],
  notes: ['The computer must pair first. With no handler nothing is pressed until a task or `send_to_peer` says so.'],
  peers: { server: ['Bumble', 'BlueZ'] },
  task: { sentence: 'Every 2 minutes type "third text"', action: { type: 'type_text', text: 'third text' } },
  examples: [
    example(
      [
        'Keyboard that types "first text" and presses Enter',
        [rule(ATTACHED, undefined, { type: 'type_text', text: 'first text' }, { type: 'press_keys', keys: 'enter' })],
      ],
      watch,
      'report: 0000090000000000\n',
    ),
    example(['Keyboard that types a made-up line about wizards'], watch),
  ],
});
