import { z } from 'zod';
import { shownFields, valueFields } from '../../../kit/ble/given-value.ts';
import { connected, heard } from '../../../kit/client.ts';
import { action, hidden } from '../../../kit/vocabulary.ts';

const characteristic = z
  .string()
  .min(1)
  .describe('A SIG name such as battery_level, a UUID, or # and the handle of its value.');
const count = z.int().min(1).max(1_000_000);
const ADDRESS = 'C0:11:22:33:44:55';

const value = {
  fields: {
    characteristic: z.string(),
    ...shownFields,
    decoded: z.record(z.string(), z.unknown()).optional().describe('The parts of a value that the SIG defines.'),
    hex: hidden(z.string()),
    service: hidden(z.string()),
  },
  example: { characteristic: 'battery_level', value: '50', decoded: { percent: 50 }, hex: '32', service: 'battery' },
};

export const events = {
  bluetooth_ble_opened: { ...connected, about: 'The controller is ready.', example: { remote_addr: 'hci0' } },
  bluetooth_ble_device_found: heard({
    about: 'A scan has found a device.',
    fields: {
      address: z.string(),
      name: z.string().optional(),
      rssi: z.int(),
      services: z.array(z.string()).describe('Those that it advertises.'),
      beacon: z.record(z.string(), z.unknown()).optional().describe('What an iBeacon or an Eddystone says.'),
    },
    example: { address: ADDRESS, name: 'name', rssi: -50, services: ['battery'] },
  }),
  bluetooth_ble_connected: heard({
    about: 'The client has connected to a device.',
    fields: { address: z.string(), name: z.string().optional() },
    example: { address: ADDRESS, name: 'name' },
  }),
  bluetooth_ble_services_found: heard({
    about: "The device's services.",
    fields: {
      services: z.array(
        z.object({
          service: z.string(),
          characteristics: z.array(
            z.object({ characteristic: z.string(), handle: z.int(), properties: z.array(z.string()) }),
          ),
        }),
      ),
    },
    example: { services: [{ service: 'battery', characteristics: [] }] },
  }),
  bluetooth_ble_value_read: heard({ ...value, about: 'The device has answered a read.' }),
  bluetooth_ble_value_received: heard({ ...value, about: 'The device has notified or indicated a value.' }),
  bluetooth_ble_value_written: heard({
    about: 'A write is done.',
    fields: { characteristic: z.string() },
    example: { characteristic: 'alert_level' },
    housekeeping: true,
  }),
  bluetooth_ble_error_received: heard({
    about: 'The device has refused a read, a write or a subscription.',
    fields: { characteristic: z.string(), error: z.string(), code: z.int() },
    example: { characteristic: 'battery_level', error: 'read_not_permitted', code: 2 },
  }),
  bluetooth_ble_paired: heard({
    about: 'The link is encrypted.',
    fields: { method: z.enum(['secure_connections', 'legacy', 'bond']) },
    example: { method: 'secure_connections' },
    housekeeping: true,
  }),
};

export const actions = {
  scan: action({
    about: 'List the devices in range.',
    fields: {
      duration_secs: z.number().positive().max(3600).default(5),
      count: count.optional().describe('Stop after so many devices.'),
    },
  }),
  connect: action({
    about: 'Connect to a device. Every action but scan needs this first.',
    fields: { device: z.string().min(1).describe('Its name, or its address.') },
  }),
  discover: action({ about: 'List the services and their characteristics.' }),
  read: action({ about: 'Read a characteristic.', fields: { characteristic } }),
  write: action({
    about: 'Write a characteristic.',
    fields: {
      characteristic,
      ...valueFields,
      without_response: hidden(z.boolean().optional().describe('By default, only where it takes no other write.')),
    },
  }),
  subscribe: action({
    about: 'Have the device send a characteristic whenever it changes.',
    fields: { characteristic, count: count.optional().describe('Wait for so many values.') },
    listens: true,
  }),
  unsubscribe: action({ about: 'End a subscription.', fields: { characteristic }, hidden: true }),
  wait_for_values: action({
    about: 'Wait for values from the subscriptions. Those that came since the last wait count.',
    fields: { count: count.default(1) },
  }),
  pair: action({ about: 'Pair by Just Works. The client also does so when the device demands it.' }),
};
