import { z } from 'zod';
import { encodingField, incomingBytes, outgoingBytes, toBytes } from '../../../kit/bytes.ts';
import { connected, heard } from '../../../kit/client.ts';
import { IN } from '../../../kit/usb/descriptors.ts';
import { MAX_TRANSFER_BYTES } from '../../../kit/usb/packets.ts';
import { action, hidden, Invalid } from '../../../kit/vocabulary.ts';

const [byte, word] = [z.int().min(0).max(0xff), z.int().min(0).max(0xffff)];
const endpoint = hidden(
  z.int().min(1).max(15).optional().describe('Its number. The default is the first bulk one, or else interrupt one.'),
);

export const busIdField = z.string().regex(/^[\w.:-]{1,31}$/, 'must be like 1-1');

function bytesWithin(
  { data = '', encoding }: { data?: string; encoding?: z.output<typeof encodingField> },
  most: number,
): void {
  if (toBytes(data, encoding).length > most) throw new Invalid(['data'], `is over ${most} bytes`);
}

export const actions = {
  list_usb_devices: action({ about: 'List the devices that the server exports.' }),
  import_usb_device: action({
    about: 'Take a device, and show what it is.',
    fields: { bus_id: busIdField.optional().describe('The default is the parameter of that name.') },
  }),
  send_usb_data: action({
    about: 'Write to a bulk or an interrupt endpoint.',
    fields: { ...outgoingBytes, endpoint },
    check: (step) => bytesWithin(step, MAX_TRANSFER_BYTES),
  }),
  read_usb_data: action({
    about: 'Read from a bulk or an interrupt endpoint.',
    fields: {
      count: z.int().min(1).max(10_000).default(1).describe('How many transfers.'),
      length: hidden(z.int().min(1).max(MAX_TRANSFER_BYTES).optional().describe('The most bytes in each.')),
      endpoint,
    },
  }),
  send_usb_control: action({
    about: 'Make a control transfer. With 128 in request_type it reads `length` bytes, and otherwise it writes `data`.',
    fields: {
      request_type: byte,
      request: byte,
      value: word.default(0),
      index: word.default(0),
      length: word.optional(),
      data: hidden(z.string().optional()),
      encoding: hidden(encodingField),
    },
    check(step) {
      if (step.request_type & IN && step.data) throw new Invalid(['data'], 'cannot go with a request that reads');
      bytesWithin(step, 0xffff);
    },
  }),
};

const device = { bus_id: z.string(), usb_id: z.string(), speed: z.string(), classes: z.array(z.string()) };
const someDevice = { bus_id: '1-1', usb_id: '1209:0001', speed: 'full', classes: ['HID'] };

export const events = {
  usb_connected: connected,
  usb_devices_listed: heard({
    about: 'The server listed its devices.',
    fields: { devices: z.array(z.object(device)) },
    example: { devices: [someDevice] },
  }),
  usb_device_imported: heard({
    about: 'A device is ours, and configured.',
    fields: {
      ...device,
      manufacturer: z.string().optional(),
      product: z.string().optional(),
      serial_number: z.string().optional(),
      endpoints: z.array(z.object({ number: z.int(), direction: z.enum(['in', 'out']), type: z.string() })),
    },
    example: { ...someDevice, product: 'name', endpoints: [{ number: 1, direction: 'in', type: 'interrupt' }] },
  }),
  usb_transfer_completed: heard({
    about: 'A transfer has ended. `data` is what was read.',
    fields: {
      endpoint: z.int(),
      direction: z.enum(['in', 'out']),
      status: z.string().describe('ok, stall, or another error.'),
      length: z.int(),
      ...incomingBytes,
    },
    example: { endpoint: 1, direction: 'in', status: 'ok', length: 2, data: '00ff', encoding: 'hex' },
  }),
};
