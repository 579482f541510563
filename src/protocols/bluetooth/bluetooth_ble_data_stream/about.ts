import { rule, script } from '../../../kit/about.ts';
import { aboutProfile, conversing, example } from '../../../kit/ble/texts.ts';

const RECEIVED = 'bluetooth_ble_data_stream_received';
const sending = (value: string) => conversing('netget uart', ['uart_rx', 'uart_tx'], `send "${value}"`, { value });

export default aboutProfile({
  summary: "A Bluetooth LE byte stream, as Nordic's UART service",
  nouns: ['data stream', 'uart', 'serial port', 'nordic uart'],
  supports: ['text and binary data, both ways', 'a greeting', 'long replies, which are split to fit the link'],
  lacks: ['framing: an event holds one write'],
  notes: [
    'The SIG defines no such service, and terminal apps speak this one. With no handler, what arrives is logged and gets no reply.',
  ],
  examples: [
    example(
      [
        'BLE UART: when it gets ALPHA, answer "first text"',
        [rule(RECEIVED, { text: 'ALPHA' }, { type: 'send_data', data: 'first text\n' })],
      ],
      sending('ALPHA'),
      'uart_tx: first text\n',
    ),
    example(
      [
        'BLE UART that writes the input back in lower case',
        [
          script(
            RECEIVED,
            undefined,
            "function handle(type, event) { return [{type: 'send_data', data: event.data.toLowerCase()}]; }",
          ),
        ],
      ],
      sending('BETA'),
      'uart_tx: beta\n',
    ),
    example(['BLE UART that answers like a wizard'], sending('gamma')),
  ],
});
