import { type About, rule, script } from '../../../kit/about.ts';
import { overUsb, USBIP_NOTE } from '../../../kit/usb/texts.ts';

const RECEIVED = 'usb_serial_data_received';
const type = 'send_serial_data';

const sends = (word: string): NonNullable<About['examples'][number]['client']> => ({
  protocol: 'usb',
  sentence: `send the line ${word} and read the reply`,
  steps: [{ type: 'send_usb_data', data: `${word}\r\n` }, { type: 'read_usb_data' }],
});

export default {
  summary: 'A USB serial port (CDC ACM), over USB/IP',
  keywords: [
    ...overUsb('serial port'),
    'usb serial port',
    'usb serial device',
    'cdc acm',
    'usb modem',
    'virtual com port',
  ],
  supports: ['text and binary data, both ways', 'a greeting when the port is opened', "the line's settings, as events"],
  lacks: ['modem status lines, such as carrier detect', 'real timing: the baud rate slows nothing'],
  notes: [
    USBIP_NOTE,
    'With no handler it only logs what it gets. A serial line has no error reply, so a failed handler means silence. An event holds up to 64 KiB.',
    'Linux echoes what a port receives back into it. Turn that off first: `stty -F /dev/ttyACM0 raw -echo`.',
  ],
  peers: { server: ['Linux (usbip and cdc-acm)'] },
  examples: [
    {
      server: {
        sentence: 'USB serial device: answer ALPHA with "first text", and anything else with "second text"',
        event_handlers: [
          rule(RECEIVED, { text: 'ALPHA' }, { type, data: 'first text\r\n' }),
          rule(RECEIVED, undefined, { type, data: 'second text\r\n' }),
        ],
      },
      client: sends('ALPHA'),
      prints: 'first text\r\n',
    },
    {
      server: {
        sentence: 'USB serial port that greets with "third text", and sends each line back in lower case',
        event_handlers: [
          rule('usb_serial_opened', undefined, { type, data: 'third text\r\n' }),
          script(
            RECEIVED,
            undefined,
            "function handle(type, event) { return [{type: 'send_serial_data', data: event.data.toLowerCase()}]; }",
          ),
        ],
      },
      client: sends('BETA'),
      prints: 'beta\r\n',
    },
    { server: { sentence: 'USB serial device that chats like a wizard' }, client: sends('gamma') },
  ],
} satisfies About;
