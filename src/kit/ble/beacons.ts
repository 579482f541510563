// Apple's iBeacon and Google's Eddystone, written and read. Their numbers are big-endian.
import type { Fields } from '../../base/json.ts';
import { Invalid } from '../vocabulary.ts';
import { AD, FLAGS, structure } from './advertising.ts';
import { joined, le16, reversed, uuidFrom } from './fields.ts';

const IBEACON = Buffer.from('4c000215', 'hex');
const EDDYSTONE = le16(0xfeaa);
const FRAMES = { uid: 0x00, url: 0x10, telemetry: 0x20 };
const SCHEMES = ['http://www.', 'https://www.', 'http://', 'https://'];
const DOMAINS = ['.com', '.org', '.edu', '.net', '.info', '.biz', '.gov'];
const ENDINGS = [...DOMAINS.map((domain) => `${domain}/`), ...DOMAINS];
const MAX_URL_BYTES = 17;
/** iBeacon gives its power at one metre, and Eddystone at none. */
const LOSS_IN_A_METRE = 41;

const be16 = (value: number): Buffer => reversed(le16(value & 0xffff));

function eddystone(...frame: (number | Buffer)[]): Buffer {
  return joined(FLAGS, structure(AD.shortUuids, EDDYSTONE), structure(AD.serviceData, EDDYSTONE, ...frame));
}

/** `rssi` is the signal at one metre, in dBm. */
export function ibeacon(uuid: string, major: number, minor: number, rssi: number): Buffer {
  const id = Buffer.from(uuid.replaceAll('-', ''), 'hex');
  return joined(FLAGS, structure(AD.manufacturer, IBEACON, id, be16(major), be16(minor), rssi));
}

export function eddystoneUid(namespace: string, instance: string, rssi: number): Buffer {
  return eddystone(FRAMES.uid, rssi + LOSS_IN_A_METRE, Buffer.from(namespace + instance, 'hex'), 0, 0);
}

export function eddystoneUrl(url: string, rssi: number): Buffer {
  const scheme = SCHEMES.find((one) => url.startsWith(one));
  if (!scheme || /[^!-~]/.test(url)) throw new Invalid(['url'], 'must be an http:// or https:// URL, in ASCII');
  const rest = ENDINGS.reduce(
    (text, ending, code) => text.replaceAll(ending, String.fromCharCode(code)),
    url.slice(scheme.length),
  );
  if (rest.length === 0 || rest.length > MAX_URL_BYTES)
    throw new Invalid(
      ['url'],
      `takes ${rest.length} bytes after its scheme, and Eddystone holds 1 to ${MAX_URL_BYTES}`,
    );
  return eddystone(FRAMES.url, rssi + LOSS_IN_A_METRE, SCHEMES.indexOf(scheme), Buffer.from(rest));
}

/** Its counts of advertisements and of time are zero. */
export function eddystoneTelemetry(millivolts: number, celsius: number): Buffer {
  return eddystone(FRAMES.telemetry, 0, be16(millivolts), be16(Math.round(celsius * 256)), Buffer.alloc(8));
}

export function beaconIn(structures: Map<number, Buffer>): Fields | undefined {
  const apple = structures.get(AD.manufacturer);
  if (apple?.length === 25 && apple.subarray(0, 4).equals(IBEACON)) {
    const uuid = uuidFrom(reversed(apple.subarray(4, 20)));
    return { kind: 'ibeacon', uuid, major: apple.readUInt16BE(20), minor: apple.readUInt16BE(22) };
  }
  const data = structures.get(AD.serviceData);
  if (!data || data.length < 6 || !data.subarray(0, 2).equals(EDDYSTONE)) return undefined;
  if (data[2] === FRAMES.uid && data.length >= 20)
    return { kind: 'eddystone_uid', namespace: data.toString('hex', 4, 14), instance: data.toString('hex', 14, 20) };
  if (data[2] === FRAMES.telemetry && data[3] === 0 && data.length >= 8)
    return { kind: 'eddystone_telemetry', battery_mv: data.readUInt16BE(4), celsius: data.readInt16BE(6) / 256 };
  const scheme = data[2] === FRAMES.url ? SCHEMES[data.readUInt8(4)] : undefined;
  const rest = [...data.subarray(5)].map((code) => ENDINGS[code] ?? String.fromCharCode(code));
  return scheme ? { kind: 'eddystone_url', url: scheme + rest.join('') } : undefined;
}
