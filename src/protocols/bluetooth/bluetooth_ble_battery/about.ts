import { rule, script } from '../../../kit/about.ts';
import { aboutProfile, example, watching } from '../../../kit/ble/texts.ts';

const DUE = 'bluetooth_ble_battery_reading_due';
const type = 'set_battery_level';
const watch = watching('netget battery', 'battery_level');

export default aboutProfile({
  summary: 'A Bluetooth LE battery',
  nouns: ['battery', 'battery service'],
  supports: ['the Battery Service: a level to read or to subscribe to'],
  lacks: ['the charging state and the other characteristics of version 1.1'],
  task: { sentence: 'Every 2 minutes report 41 percent', action: { type, percent: 41 } },
  examples: [
    example(
      ['Battery that reports 41 percent', [rule(DUE, undefined, { type, percent: 41 })]],
      watch,
      'battery_level: percent=41\n',
    ),
    example(
      [
        'Battery that loses 3 percent with each reading',
        [
          script(
            DUE,
            undefined,
            "function handle(type, event) { return [{type: 'set_battery_level', percent: Math.max(0, event.percent - 3)}]; }",
          ),
        ],
      ],
      watch,
      'battery_level: percent=97\n',
    ),
    example(['Battery of some worn-out gadget'], watch),
  ],
});
