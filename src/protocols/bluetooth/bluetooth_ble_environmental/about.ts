import { rule, script } from '../../../kit/about.ts';
import { aboutProfile, example, watching } from '../../../kit/ble/texts.ts';

const DUE = 'bluetooth_ble_environmental_reading_due';
const type = 'set_environment';
const watch = watching('netget environment', 'temperature');

export default aboutProfile({
  summary: 'A Bluetooth LE sensor of temperature, humidity and pressure',
  nouns: ['environmental sensor', 'environment sensor', 'weather station', 'temperature sensor'],
  supports: ['the Environmental Sensing Service: temperature, humidity and pressure, to read or to subscribe to'],
  lacks: ['its other quantities', 'trigger and measurement descriptors'],
  task: {
    sentence: 'Every 2 minutes report -4.1 degrees and 33 percent humidity',
    action: { type, celsius: -4.1, humidity: 33 },
  },
  examples: [
    example(
      [
        'Environmental sensor that reports -4.1 degrees and 33 percent humidity',
        [rule(DUE, undefined, { type, celsius: -4.1, humidity: 33 })],
      ],
      watch,
      'temperature: celsius=-4.1\n',
    ),
    example(
      [
        'Environmental sensor that warms by 0.3 with each reading, up to 43',
        [
          script(
            DUE,
            undefined,
            "function handle(type, event) { return [{type: 'set_environment', celsius: Math.min(43, event.celsius + 0.3)}]; }",
          ),
        ],
      ],
      watch,
      'temperature: celsius=20.3\n',
    ),
    example(['Environmental sensor in some stormy place'], watch),
  ],
});
