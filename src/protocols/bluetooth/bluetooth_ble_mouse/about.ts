import { rule } from '../../../kit/about.ts';
import { aboutProfile, example, watching } from '../../../kit/ble/texts.ts';

const ATTACHED = 'bluetooth_ble_mouse_attached';
const watch = watching('netget mouse', 'report');

export default aboutProfile({
  summary: 'A Bluetooth LE mouse',
  nouns: ['mouse', 'hid mouse'],
  supports: ['HID over GATT', 'moving, clicking, dragging and the wheel'],
  lacks: ['absolute positions', 'the boot protocol'],
  notes: ['The computer must pair first. With no handler nothing is pressed until a task or `send_to_peer` says so.'],
  peers: { server: ['Bumble', 'BlueZ'] },
  task: { sentence: 'Every 2 minutes move 3 to the left', action: { type: 'move_mouse', x: -3, y: 0 } },
  examples: [
    example(
      [
        'Mouse that moves 41 right and 13 up, and clicks',
        [rule(ATTACHED, undefined, { type: 'move_mouse', x: 41, y: -13 }, { type: 'click_mouse', button: 'left' })],
      ],
      watch,
      'report: 0029f300\n',
    ),
    example(['Mouse that draws some shape'], watch),
  ],
});
