import { type About, rule } from '../../../kit/about.ts';
import { bleKeywords, CONTROLLER_NOTE, example, watching } from '../../../kit/ble/texts.ts';

const services = [
  {
    uuid: 'fff0',
    characteristics: [
      { uuid: 'fff1', properties: ['read', 'notify'] },
      { uuid: 'fff2', properties: ['write'] },
    ],
  },
];
const connect = { type: 'connect', device: 'netget' };
const read = { type: 'read', characteristic: 'fff1' };
const set = (value: string) => ({ type: 'set_value', characteristic: 'fff1', value });

export default {
  summary: 'Bluetooth LE: a GATT peripheral with services of your choice, and a central',
  keywords: [
    'ble',
    'bluetooth le',
    'bluetooth low energy',
    'gatt',
    'ble gatt',
    ...bleKeywords(['device', 'devices', 'peripheral']),
  ],
  local: true,
  needsController: true,
  task: { sentence: 'Every 2 minutes set fff1 to "third text"', action: set('third text') },
  supports: [
    'advertising, scanning and discovery',
    'reads and writes of up to 512 bytes, notifications and indications',
    'pairing by Just Works, with Secure Connections or legacy, and bonds that last until the process ends',
    "the SIG's names and encodings for the values that the profiles use",
  ],
  lacks: [
    'more than one connection at a time',
    'passkeys and numeric comparison, so pairing does not keep out a man in the middle',
    'keys under 128 bits, private addresses of our own, and signed writes',
    'extended advertising, L2CAP channels, included services, and descriptors of your own',
    'Bluetooth Classic',
  ],
  notes: [
    'The server remembers what is written and what `set_value` gives it, and answers a read with that. A read or a write whose handler fails gets an ATT error.',
    "The client's `remote_addr` is its controller, and its `connect` step names the device. With no steps it scans. A refusal is printed, and does not fail the client.",
    CONTROLLER_NOTE,
  ],
  peers: { server: ['Bumble'], client: ['Bumble'] },
  examples: [
    example(
      [
        'BLE device where a read of fff1 gives "first text". Refuse writes to fff2',
        [
          rule('bluetooth_ble_read', { characteristic: 'fff1' }, { type: 'send_value', value: 'first text' }),
          rule(
            'bluetooth_ble_write',
            { characteristic: 'fff2' },
            { type: 'send_att_error', error: 'write_not_permitted' },
          ),
        ],
        { services },
      ],
      ['connect to "netget" and read fff1', connect, read],
      'fff1: first text\n',
    ),
    example(
      [
        'BLE device: when ALPHA is written to fff2, notify "second text" on fff1',
        [rule('bluetooth_ble_write', { characteristic: 'fff2', value: 'ALPHA' }, set('second text'))],
        { services },
      ],
      [
        'connect to "netget", subscribe to fff1, write ALPHA to fff2 and wait for a value',
        connect,
        { type: 'subscribe', characteristic: 'fff1' },
        { type: 'write', characteristic: 'fff2', value: 'ALPHA' },
        { type: 'wait_for_values', count: 1 },
      ],
      'fff1: second text\n',
    ),
    example(
      [
        'BLE device that tells a subscriber that the battery level is 41',
        [rule('bluetooth_ble_subscribed', undefined, { ...set('41'), characteristic: 'battery_level' })],
        { services: [{ name: 'battery' }] },
      ],
      watching('netget', 'battery_level'),
      'battery_level: percent=41\n',
    ),
    example(
      ['BLE device that answers each read with a made-up saying', undefined, { services }],
      ['connect to "netget" and read fff1', connect, read],
    ),
  ],
} satisfies About;
