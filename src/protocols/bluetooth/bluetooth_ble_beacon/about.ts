import { rule } from '../../../kit/about.ts';
import { aboutProfile, example } from '../../../kit/ble/texts.ts';

const STARTED = 'bluetooth_ble_beacon_started';
const uuid = '01234567-89ab-4cde-8f01-23456789abcd';
const scan: Parameters<typeof example>[1] = ['show the first device', { type: 'scan', count: 1, duration_secs: 30 }];

export default aboutProfile({
  summary: 'A Bluetooth LE beacon: iBeacon or Eddystone',
  nouns: ['beacon'],
  supports: ['iBeacon', "Eddystone's UID, URL and plain telemetry frames"],
  lacks: [
    'several frames in turn: a task can change the frame',
    'ephemeral ids, encrypted telemetry, and the counters in telemetry',
  ],
  notes: [
    'It takes no connections. With no handler it advertises what its parameters say, and with none of those an iBeacon. It is silent while its handler fails.',
  ],
  keywords: ['ibeacon', 'eddystone', 'eddystone beacon'],
  peers: { server: ['Bumble', 'BlueZ'] },
  task: {
    sentence: 'Every 2 minutes advertise https://example.org/beta',
    action: { type: 'advertise_eddystone_url', url: 'https://example.org/beta' },
  },
  examples: [
    example(
      [
        `iBeacon ${uuid} with major 41 and minor 13`,
        [rule(STARTED, undefined, { type: 'advertise_ibeacon', uuid, major: 41, minor: 13 })],
      ],
      scan,
      `ibeacon uuid=${uuid} major=41 minor=13\n`,
    ),
    example(
      [
        'Beacon for https://example.org/alpha',
        [rule(STARTED, undefined, { type: 'advertise_eddystone_url', url: 'https://example.org/alpha' })],
      ],
      scan,
      'eddystone_url url=https://example.org/alpha\n',
    ),
    example(['Beacon of some museum'], scan),
  ],
});
