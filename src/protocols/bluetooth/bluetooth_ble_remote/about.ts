import { rule } from '../../../kit/about.ts';
import { aboutProfile, example, watching } from '../../../kit/ble/texts.ts';

const ATTACHED = 'bluetooth_ble_remote_attached';
const watch = watching('netget remote', 'report');

export default aboutProfile({
  summary: 'A Bluetooth LE media remote control',
  nouns: ['remote', 'remote control', 'media remote'],
  supports: ['HID over GATT, as a consumer control: playback, volume, channels and menus'],
  lacks: ['holding a button down', 'voice'],
  notes: ['The computer must pair first. With no handler nothing is pressed until a task or `send_to_peer` says so.'],
  peers: { server: ['Bumble', 'BlueZ'] },
  task: { sentence: 'Every 2 minutes press rewind', action: { type: 'press_button', button: 'rewind' } },
  examples: [
    example(
      [
        'Remote control that turns the volume down 3 times',
        [rule(ATTACHED, undefined, { type: 'press_button', button: 'volume_down', count: 3 })],
      ],
      watch,
      'report: ea00\n',
    ),
    example(['Remote control that acts like a bored viewer'], watch),
  ],
});
