import { rule, script } from '../../../kit/about.ts';
import { aboutProfile, example, watching } from '../../../kit/ble/texts.ts';

const DUE = 'bluetooth_ble_thermometer_reading_due';
const type = 'set_temperature';
const watch = watching('netget thermometer', 'temperature_measurement');

export default aboutProfile({
  summary: 'A Bluetooth LE health thermometer',
  nouns: ['thermometer', 'health thermometer'],
  supports: ['the Health Thermometer Service: measurements in Celsius, by indication'],
  lacks: [
    'Fahrenheit on the wire: a sentence that gives it is converted',
    'time stamps, intermediate temperatures, and an interval that the central sets',
  ],
  task: { sentence: 'Every 2 minutes report 41.3 degrees', action: { type, celsius: 41.3 } },
  examples: [
    example(
      ['Thermometer that reports 41.3 degrees', [rule(DUE, undefined, { type, celsius: 41.3 })]],
      watch,
      'temperature_measurement: celsius=41.3\n',
    ),
    example(
      [
        'Thermometer that rises by 0.3 with each reading, up to 43',
        [
          script(
            DUE,
            undefined,
            "function handle(type, event) { return [{type: 'set_temperature', celsius: Math.min(43, event.celsius + 0.3)}]; }",
          ),
        ],
      ],
      watch,
      'temperature_measurement: celsius=37.3\n',
    ),
    example(['Thermometer of a patient who is getting better'], watch),
  ],
});
