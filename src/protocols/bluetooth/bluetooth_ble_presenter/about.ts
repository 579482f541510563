import { rule } from '../../../kit/about.ts';
import { aboutProfile, example, watching } from '../../../kit/ble/texts.ts';

const ATTACHED = 'bluetooth_ble_presenter_attached';
const watch = watching('netget presenter', 'report');

export default aboutProfile({
  summary: 'A Bluetooth LE presentation clicker',
  nouns: ['presenter', 'clicker', 'presentation remote', 'presentation clicker'],
  supports: ['HID over GATT, as a keyboard that presses Page Down, Page Up, F5, Escape and B'],
  lacks: ['a pointer', 'the boot protocol'],
  notes: ['The computer must pair first. With no handler nothing is pressed until a task or `send_to_peer` says so.'],
  task: { sentence: 'Every 2 minutes go back a slide', action: { type: 'previous_slide', count: 1 } },
  examples: [
    example(
      [
        'Presenter that starts the show and goes 3 slides on',
        [rule(ATTACHED, undefined, { type: 'start_presentation' }, { type: 'next_slide', count: 3 })],
      ],
      watch,
      'report: 00003e0000000000\n',
    ),
    example(['Presenter that clicks like a nervous speaker'], watch),
  ],
});
