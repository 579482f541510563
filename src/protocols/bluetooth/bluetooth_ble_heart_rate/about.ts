import { rule, script } from '../../../kit/about.ts';
import { aboutProfile, example, watching } from '../../../kit/ble/texts.ts';

const DUE = 'bluetooth_ble_heart_rate_reading_due';
const type = 'set_heart_rate';
const watch = watching('netget heart rate', 'heart_rate_measurement');

export default aboutProfile({
  summary: 'A Bluetooth LE heart rate monitor',
  nouns: ['heart rate', 'heart rate monitor', 'heart rate sensor'],
  supports: ['the Heart Rate Service: measurements, and the chest as its place'],
  lacks: ['RR intervals, energy expended and sensor contact'],
  task: { sentence: 'Every 2 minutes report 41 bpm', action: { type, bpm: 41 } },
  examples: [
    example(
      ['Heart rate monitor that reports 41 bpm', [rule(DUE, undefined, { type, bpm: 41 })]],
      watch,
      'heart_rate_measurement: bpm=41\n',
    ),
    example(
      [
        'Heart rate monitor that rises by 3 with each reading, up to 133',
        [
          script(
            DUE,
            undefined,
            "function handle(type, event) { return [{type: 'set_heart_rate', bpm: Math.min(133, event.bpm + 3)}]; }",
          ),
        ],
      ],
      watch,
      'heart_rate_measurement: bpm=73\n',
    ),
    example(['Heart rate monitor of someone who watches a scary film'], watch),
  ],
});
