// The services and characteristics that we know by name, from the Bluetooth SIG's Assigned Numbers.
import { own } from '../../base/json.ts';
import type { Property } from './att.ts';
import { parseUuid } from './fields.ts';
import { dateTime, type Format, flag, medicalFloat, type Part, signed, unsigned } from './values.ts';

interface Known {
  uuid: string;
  /** Those that it usually has. */
  properties: readonly Property[];
  /** Its first part is what a lone number means. */
  format?: Format;
}

const READ = ['read'] as const;
const WATCHED = ['read', 'notify'] as const;
const [U8, U16, U32] = [unsigned(1), unsigned(2), unsigned(4)];
const TICKS = unsigned(2, 1 / 1024);

const plain = (uuid: string, ...properties: Property[]): Known => ({ uuid, properties });
const number = (uuid: string, name: string, kind: Part['kind'], properties: readonly Property[] = READ): Known => ({
  uuid,
  properties,
  format: [{ name, kind }],
});

const temperatureMeasurement: Format = [
  { name: 'celsius', kind: medicalFloat, off: 1 },
  { name: 'fahrenheit', kind: medicalFloat, on: 1 },
  { name: 'time', kind: dateTime, on: 2 },
  { name: 'temperature_type', kind: U8, on: 4 },
];

export const CHARACTERISTICS = {
  device_name: plain('2a00', 'read'),
  appearance: number('2a01', 'appearance', U16),
  service_changed: plain('2a05', 'indicate'),
  alert_level: number('2a06', 'level', U8, ['read', 'write', 'write_without_response']),
  tx_power_level: number('2a07', 'dbm', signed(1)),
  battery_level: number('2a19', 'percent', U8, WATCHED),
  temperature_measurement: { uuid: '2a1c', properties: ['indicate'], format: temperatureMeasurement },
  temperature_type: number('2a1d', 'temperature_type', U8),
  intermediate_temperature: { uuid: '2a1e', properties: ['notify'], format: temperatureMeasurement },
  model_number: plain('2a24', 'read'),
  serial_number: plain('2a25', 'read'),
  firmware_revision: plain('2a26', 'read'),
  hardware_revision: plain('2a27', 'read'),
  software_revision: plain('2a28', 'read'),
  manufacturer_name: plain('2a29', 'read'),
  heart_rate_measurement: {
    uuid: '2a37',
    properties: ['notify'],
    format: [
      { name: 'bpm', kind: U8, off: 1 },
      { name: 'bpm', kind: U16, on: 1, above: 255 },
      { name: 'has_contact', kind: flag, on: 6 },
      { name: 'energy_kj', kind: U16, on: 8 },
      { name: 'rr_secs', kind: TICKS, on: 16, repeats: true },
    ],
  },
  body_sensor_location: number('2a38', 'location', U8),
  heart_rate_control_point: plain('2a39', 'write'),
  hid_information: plain('2a4a', 'read'),
  report_map: plain('2a4b', 'read'),
  hid_control_point: plain('2a4c', 'write_without_response'),
  report: plain('2a4d', 'read', 'notify'),
  pnp_id: plain('2a50', 'read'),
  rsc_measurement: {
    uuid: '2a53',
    properties: ['notify'],
    format: [
      { name: 'speed_kmh', kind: unsigned(2, 3.6 / 256) },
      { name: 'steps_per_min', kind: U8 },
      { name: 'stride_m', kind: unsigned(2, 0.01), on: 1 },
      { name: 'distance_m', kind: unsigned(4, 0.1), on: 2 },
      { name: 'is_running', kind: flag, on: 4 },
    ],
  },
  rsc_feature: number('2a54', 'features', U16),
  sc_control_point: plain('2a55', 'write', 'indicate'),
  csc_measurement: {
    uuid: '2a5b',
    properties: ['notify'],
    format: [
      { name: 'wheel_revolutions', kind: U32, on: 1 },
      { name: 'wheel_secs', kind: TICKS, on: 1 },
      { name: 'crank_revolutions', kind: U16, on: 2 },
      { name: 'crank_secs', kind: TICKS, on: 2 },
    ],
  },
  csc_feature: number('2a5c', 'features', U16),
  pressure: number('2a6d', 'hpa', unsigned(4, 0.001), WATCHED),
  temperature: number('2a6e', 'celsius', signed(2, 0.01), WATCHED),
  humidity: number('2a6f', 'percent', unsigned(2, 0.01), WATCHED),
  weight_measurement: {
    uuid: '2a9d',
    properties: ['indicate'],
    format: [
      { name: 'kg', kind: unsigned(2, 0.005), off: 1 },
      { name: 'lb', kind: unsigned(2, 0.01), on: 1 },
      { name: 'time', kind: dateTime, on: 2 },
      { name: 'user', kind: U8, on: 4 },
      { name: 'bmi', kind: unsigned(2, 0.1), on: 8 },
      { name: 'height_m', kind: unsigned(2, 0.001), on: 8, off: 1 },
      { name: 'height_in', kind: unsigned(2, 0.1), on: 9 },
    ],
  },
  weight_scale_feature: number('2a9e', 'features', U32),
  // These four are Nordic's and Adafruit's, and not the SIG's.
  uart_rx: plain('6e400002-b5a3-f393-e0a9-e50e24dcca9e', 'write', 'write_without_response'),
  uart_tx: plain('6e400003-b5a3-f393-e0a9-e50e24dcca9e', 'notify'),
  file_transfer_version: number('adaf0100-4669-6c65-5472-616e73666572', 'version', U32),
  file_transfer_data: plain('adaf0200-4669-6c65-5472-616e73666572', 'write', 'write_without_response', 'notify'),
} satisfies Record<string, Known>;

type Name = keyof typeof CHARACTERISTICS;

const offering = (uuid: string, ...usual: Name[]): { uuid: string; usual: Name[] } => ({ uuid, usual });

/** `usual` is what a service holds when it is given by its name alone. */
export const SERVICES = {
  generic_access: offering('1800'),
  generic_attribute: offering('1801'),
  immediate_alert: offering('1802', 'alert_level'),
  link_loss: offering('1803', 'alert_level'),
  tx_power: offering('1804', 'tx_power_level'),
  health_thermometer: offering('1809', 'temperature_measurement'),
  device_information: offering('180a', 'manufacturer_name', 'model_number'),
  heart_rate: offering('180d', 'heart_rate_measurement', 'body_sensor_location'),
  battery: offering('180f', 'battery_level'),
  human_interface_device: offering('1812'),
  running_speed_and_cadence: offering('1814', 'rsc_measurement', 'rsc_feature'),
  cycling_speed_and_cadence: offering('1816', 'csc_measurement', 'csc_feature'),
  environmental_sensing: offering('181a', 'temperature', 'humidity', 'pressure'),
  weight_scale: offering('181d', 'weight_measurement', 'weight_scale_feature'),
  uart: offering('6e400001-b5a3-f393-e0a9-e50e24dcca9e', 'uart_rx', 'uart_tx'),
  file_transfer: offering('febb'),
};

type Table = Record<string, { uuid: string }>;

/** Names ignore case, and treat `-`, `_` and space alike. */
export function normalName(text: string): string {
  return text
    .trim()
    .toLowerCase()
    .replace(/[-_\s]+/g, '_');
}

/** The UUID that a name or a UUID stands for. */
export function uuidIn(table: Table, text: string): string | undefined {
  return own(table, normalName(text).replace(/_(?:service|string)$/, ''))?.uuid ?? parseUuid(text);
}

/** A UUID's name, or else the UUID. */
export function nameIn(table: Table, uuid: string): string {
  return Object.keys(table).find((name) => table[name]?.uuid === uuid) ?? uuid;
}

export function knownCharacteristic(uuid: string): Known | undefined {
  return own<Known>(CHARACTERISTICS, nameIn(CHARACTERISTICS, uuid));
}
