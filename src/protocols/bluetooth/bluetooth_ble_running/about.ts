import { rule, script } from '../../../kit/about.ts';
import { aboutProfile, example, watching } from '../../../kit/ble/texts.ts';

const DUE = 'bluetooth_ble_running_reading_due';
const type = 'set_pace';
const watch = watching('netget foot pod', 'rsc_measurement');

export default aboutProfile({
  summary: 'A Bluetooth LE running speed and cadence sensor',
  nouns: ['running sensor', 'foot pod', 'running speed and cadence sensor'],
  supports: [
    'the Running Speed and Cadence Service: speed and cadence',
    'the running flag, which is set from 7.5 km/h',
  ],
  lacks: ['stride length, total distance and calibration'],
  task: {
    sentence: 'Every 2 minutes report 13.5 km/h and 141 steps a minute',
    action: { type, speed_kmh: 13.5, steps_per_min: 141 },
  },
  examples: [
    example(
      [
        'Foot pod that reports 13.5 km/h and 141 steps a minute',
        [rule(DUE, undefined, { type, speed_kmh: 13.5, steps_per_min: 141 })],
      ],
      watch,
      'rsc_measurement: speed_kmh=13.5 steps_per_min=141 is_running=true\n',
    ),
    example(
      [
        'Foot pod whose cadence rises by 3 with each reading, up to 193',
        [
          script(
            DUE,
            undefined,
            "function handle(type, event) { return [{type: 'set_pace', steps_per_min: Math.min(193, event.steps_per_min + 3)}]; }",
          ),
        ],
      ],
      watch,
      'steps_per_min=163',
    ),
    example(['Foot pod of a runner who is getting tired'], watch),
  ],
});
