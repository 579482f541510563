import { rule, script } from '../../../kit/about.ts';
import { aboutProfile, example, watching } from '../../../kit/ble/texts.ts';

const DUE = 'bluetooth_ble_cycling_reading_due';
const type = 'set_ride';
const watch = watching('netget bike', 'csc_measurement');

export default aboutProfile({
  summary: 'A Bluetooth LE cycling speed and cadence sensor',
  nouns: ['cycling sensor', 'bike sensor', 'cadence sensor', 'cycling speed and cadence sensor'],
  supports: [
    'the Cycling Speed and Cadence Service: wheel and crank revolutions',
    "setting the wheel's count through the control point",
  ],
  lacks: ['power, and sensor locations'],
  notes: [
    'Handlers give a speed and a cadence. Code turns them into counts and times of revolutions, for a wheel of 2,105 mm, starting at the first reading.',
  ],
  task: { sentence: 'Every 2 minutes report 41 km/h and 93 rpm', action: { type, speed_kmh: 41, cadence_rpm: 93 } },
  examples: [
    example(
      [
        'Cycling sensor that reports 41 km/h and 93 rpm',
        [rule(DUE, undefined, { type, speed_kmh: 41, cadence_rpm: 93 })],
      ],
      watch,
      'csc_measurement: wheel_revolutions=0 wheel_secs=0 crank_revolutions=0 crank_secs=0\n',
    ),
    example(
      [
        'Cycling sensor that gains 3 km/h with each reading, up to 53',
        [
          script(
            DUE,
            undefined,
            "function handle(type, event) { return [{type: 'set_ride', speed_kmh: Math.min(53, event.speed_kmh + 3)}]; }",
          ),
        ],
      ],
      watch,
      'csc_measurement: wheel_revolutions=0',
    ),
    example(['Cycling sensor of a rider in hilly country'], watch),
  ],
});
