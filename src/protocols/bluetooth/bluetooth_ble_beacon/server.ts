import { z } from 'zod';
import { eddystoneTelemetry, eddystoneUid, eddystoneUrl, ibeacon } from '../../../kit/ble/beacons.ts';
import { defineProfile } from '../../../kit/ble/profile.ts';
import type { ParamsOf } from '../../../kit/server.ts';
import { keepAsking } from '../../../kit/station.ts';
import { type ActionOf, action, hidden, Invalid, request, said } from '../../../kit/vocabulary.ts';

const UUID = String.raw`[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}`;
/** "netget" in ASCII, in a version 4 UUID. */
const USUAL_UUID = '6e657467-6574-4000-8000-000000000000';

const hex = (digits: number): z.ZodString =>
  z.string().regex(new RegExp(`^[\\da-f]{${digits}}$`, 'i'), `must be ${digits} hex digits`);
const uuid = z.string().regex(new RegExp(`^${UUID}$`, 'i'), `must be like ${USUAL_UUID}`);
const word = z.int().min(0).max(65_535);
const rssi = hidden(z.int().min(-127).max(-21).default(-59).describe('The signal at one metre, in dBm.'));
const after = (name: string, value: string): RegExp =>
  new RegExp(String.raw`\b${name}\s+(?:(?:id|of|is)\s+)?(${value})\b`, 'i');

const params = {
  uuid: said(uuid.optional().describe("An iBeacon's."), new RegExp(String.raw`(?:\buuid\s+)?\b(${UUID})\b`, 'i')),
  major: said(word.optional(), after('major', String.raw`\d+`)),
  minor: said(word.optional(), after('minor', String.raw`\d+`)),
  url: said(
    z.string().optional().describe('For Eddystone-URL.'),
    /(?:\b(?:that\s+)?(?:advertis|broadcast)(?:es?|s|ing)?\s+)?(?:(?:the\s+)?\burl\s+)?\b(https?:\/\/\S*[^\s,;.])/i,
  ),
  namespace: said(hex(20).optional().describe('For Eddystone-UID.'), after('namespace', String.raw`[\da-f]+`)),
  instance: said(hex(12).optional(), after('instance', String.raw`[\da-f]+`)),
};

const pushes = {
  advertise_ibeacon: action({
    about: 'Be an iBeacon.',
    fields: { uuid, major: word.default(0), minor: word.default(0), rssi },
  }),
  advertise_eddystone_url: action({
    about: 'Advertise a short URL.',
    fields: { url: z.string(), rssi },
    check: ({ url }) => eddystoneUrl(url, 0),
  }),
  advertise_eddystone_uid: action({
    about: 'Advertise an Eddystone id.',
    fields: { namespace: hex(20), instance: hex(12).default('000000000000'), rssi },
  }),
  advertise_eddystone_telemetry: action({
    about: "Advertise the beacon's battery and temperature.",
    fields: { battery_mv: word, celsius: z.number().min(-127).max(127) },
  }),
  stay_silent: action({ about: 'Advertise nothing.', effect: 'silent' }),
};

type Frame = ActionOf<typeof pushes>;

function dataOf(frame: Frame): Buffer | undefined {
  if (frame.type === 'advertise_ibeacon') return ibeacon(frame.uuid, frame.major, frame.minor, frame.rssi);
  if (frame.type === 'advertise_eddystone_url') return eddystoneUrl(frame.url, frame.rssi);
  if (frame.type === 'advertise_eddystone_uid') return eddystoneUid(frame.namespace, frame.instance, frame.rssi);
  return frame.type === 'stay_silent' ? undefined : eddystoneTelemetry(frame.battery_mv, frame.celsius);
}

/** What the parameters say to advertise. */
function frameOf({ uuid, major, minor, url, namespace, instance }: ParamsOf<typeof params>): Frame {
  if ([uuid ?? major ?? minor, url, namespace ?? instance].filter((one) => one !== undefined).length > 1)
    throw new Invalid([], 'a beacon is of one kind. Give uuid, major and minor, or url, or namespace and instance');
  if (instance && !namespace) throw new Invalid(['namespace'], 'is required with instance');
  const usual = { rssi: rssi.parse(undefined) };
  if (url !== undefined) return { type: 'advertise_eddystone_url', url, ...usual };
  if (namespace) return { type: 'advertise_eddystone_uid', namespace, instance: instance ?? '0'.repeat(12), ...usual };
  return { type: 'advertise_ibeacon', uuid: uuid ?? USUAL_UUID, major: major ?? 0, minor: minor ?? 0, ...usual };
}

export default defineProfile({
  protocol: 'bluetooth_ble_beacon',
  deviceName: 'netget beacon',
  isBeacon: true,
  params,
  checkParams: (given) => dataOf(frameOf(given)),
  events: {
    bluetooth_ble_beacon_started: request({
      about: 'The beacon asks what to advertise. It asks when it starts and after an update.',
      fields: {},
      example: {},
      answers: pushes,
      one: true,
    }),
  },
  pushes,
  behaviour: (device, given) => ({
    services: [],
    perform: (frame) => device.broadcast(dataOf(frame)),
    started: (own) =>
      keepAsking(
        own,
        () => own.ask('bluetooth_ble_beacon_started', {}, { store: () => [frameOf(given)] }),
        (actions) => device.broadcast(actions?.[0] && dataOf(actions[0] as Frame)),
      ),
  }),
});
