import { rule, script } from '../../../kit/about.ts';
import { aboutProfile, example, watching } from '../../../kit/ble/texts.ts';

const DUE = 'bluetooth_ble_weight_scale_reading_due';
const type = 'set_weight';
const watch = watching('netget scale', 'weight_measurement');

export default aboutProfile({
  summary: 'A Bluetooth LE weight scale',
  nouns: ['scale', 'weight scale', 'bathroom scale'],
  supports: ['the Weight Scale Service: kilograms in steps of 5 g, by indication'],
  lacks: ['pounds on the wire: a sentence that gives them is converted', 'users, time stamps, height and BMI'],
  task: { sentence: 'Every 2 minutes report 41.3 kg', action: { type, kg: 41.3 } },
  examples: [
    example(
      ['Scale that reports 41.3 kg', [rule(DUE, undefined, { type, kg: 41.3 })]],
      watch,
      'weight_measurement: kg=41.3\n',
    ),
    example(
      [
        'Scale that shows 3 kg more with each reading, up to 133',
        [
          script(
            DUE,
            undefined,
            "function handle(type, event) { return [{type: 'set_weight', kg: Math.min(133, event.kg + 3)}]; }",
          ),
        ],
      ],
      watch,
      'weight_measurement: kg=73\n',
    ),
    example(['Scale that weighs some animal at a zoo'], watch),
  ],
});
