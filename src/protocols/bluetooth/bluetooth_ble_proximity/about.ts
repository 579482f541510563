import { rule } from '../../../kit/about.ts';
import { aboutProfile, example } from '../../../kit/ble/texts.ts';

const errand: Parameters<typeof example>[1] = [
  'connect to "netget tag" and write 1 to alert_level',
  { type: 'connect', device: 'netget tag' },
  { type: 'write', characteristic: 'alert_level', value: 1 },
];

export default aboutProfile({
  summary: 'A Bluetooth LE key finder',
  nouns: ['proximity tag', 'proximity sensor', 'proximity reporter', 'key finder'],
  supports: ['the Link Loss, Immediate Alert and Tx Power services'],
  lacks: ["changing the radio's power: it only reports one"],
  examples: [
    example(
      [
        'Key finder that refuses a mild alert on link loss',
        [
          rule(
            'bluetooth_ble_proximity_alert',
            { level: 'mild', when: 'link_loss' },
            { type: 'send_att_error', error: 'value_not_allowed' },
          ),
        ],
      ],
      errand,
      'alert_level: refused, value_not_allowed\n',
    ),
    example(['Key finder that is in some mood or other'], errand),
  ],
});
