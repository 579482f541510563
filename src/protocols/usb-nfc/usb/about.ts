import { type About, rule } from '../../../kit/about.ts';

const server = {
  protocol: 'usb_serial',
  sentence: 'USB serial device that answers ALPHA with "first text"',
  event_handlers: [
    rule('usb_serial_data_received', { text: 'ALPHA' }, { type: 'send_serial_data', data: 'first text\r\n' }),
  ],
};

export default {
  summary: 'The host of a USB/IP server: lists its devices, imports one, and makes transfers',
  keywords: ['usb/ip'],
  aliases: { usbip: {} },
  supports: ['list and import', 'control, bulk and interrupt transfers, of up to 4 MiB'],
  lacks: [
    'isochronous transfers',
    "this machine's own devices, unless usbipd exports them",
    'several transfers at once: a read that gets nothing within `reply_timeout_secs` fails the client',
  ],
  notes: [
    'With no steps it lists the devices. A first transfer imports the device `bus_id`, and selects its first configuration. A stall is printed and cleared, and is no failure.',
  ],
  peers: { client: ['Linux (usbipd and its gadgets)'] },
  examples: [
    {
      server,
      client: {
        sentence: 'send the line ALPHA and read the reply',
        steps: [{ type: 'send_usb_data', data: 'ALPHA\r\n' }, { type: 'read_usb_data' }],
      },
      prints: 'first text\r\n',
    },
    {
      server: { protocol: 'usb_serial', sentence: 'USB serial device that chats like a wizard' },
      client: {
        sentence: 'list the devices, and show 1-1',
        steps: [{ type: 'list_usb_devices' }, { type: 'import_usb_device', bus_id: '1-1' }],
      },
    },
  ],
} satisfies About;
