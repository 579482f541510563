// A profile that measures something. Its readings come from parameters, handlers or pushes, and code encodes them.
import { z } from 'zod';
import { type Fields, withoutEmpty } from '../../base/json.ts';
import type { ServerDefinition } from '../server.ts';
import { every } from '../station.ts';
import { type Action, action, request, said } from '../vocabulary.ts';
import { AttError } from './att.ts';
import { type Characteristic, type Service, standard } from './database.ts';
import type { Behaviour, Central, Device } from './peripheral.ts';
import { defineProfile, granted, refusal } from './profile.ts';
import { type CHARACTERISTICS, knownCharacteristic } from './sig.ts';
import { encodeValue } from './values.ts';

type Name = keyof typeof CHARACTERISTICS;
type Wording = [pattern: RegExp, read?: (found: RegExpExecArray) => unknown];

interface Reading {
  schema: z.ZodType<number>;
  usual: number;
  wording: Wording;
}

/** How a sentence gives a number in one of `units`, as in "at 72 bpm". `convert` is told the unit as written. */
export function measuredIn(units: string, convert: (value: number, unit: string) => number = (same) => same): Wording {
  const lead = String.raw`(?:\b(?:that|which)\s+)?(?:\b(?:at|of|is|reads?|reading|shows?|showing|reports?|reporting)\s+)?`;
  // One end of a range, a step, or what holds only at some time is not the first reading.
  const alone = String.raw`(?<!\b(?:every|after|when|whenever|if|then|until)\b.*)(?<!\b(?:to|by|above|below|over|under|between\s+\S+\s+and|from)\s+)(?<![\w.-])`;
  return [
    new RegExp(String.raw`${lead}${alone}(-?\d+(?:\.\d+)?)\s*(${units})(?!\w)`, 'i'),
    (found) => convert(Number(found[1]), String(found[2]).toLowerCase()),
  ];
}

export const IN_DEGREES = measuredIn(
  String.raw`(?:°\s*|degrees?\s+)?(?:c|celsius|f|fahrenheit)|degrees?|°`,
  (value, unit) => (unit.includes('f') ? Math.round(((value - 32) * 500) / 9) / 100 : value),
);

export const IN_KMH = measuredIn('km/?h|kph|mph', (value, unit) =>
  unit === 'mph' ? Math.round(value * 160.9344) / 100 : value,
);

interface Gauges<R> {
  device: Device;
  /** A characteristic whose value follows the readings. `values` gives the parts of its format. */
  measure(name: Name, values: (readings: R) => Fields): Characteristic<Central>;
}

interface Sensor<K extends string> {
  protocol: string;
  deviceName: string;
  appearance: number;
  /** The action that sets the readings. */
  setter: [type: string, about: string];
  readings: Record<K, Reading>;
  intervalSecs: number;
  services(gauges: Gauges<Record<K, number>>): Service<Central>[];
}

function encoded(uuid: string, values: Fields): Buffer {
  return encodeValue(knownCharacteristic(uuid)?.format ?? [], values);
}

/** One of the SIG's characteristics that never changes. */
export function constant(name: Name, values: Fields): Characteristic<Central> {
  const characteristic = standard<Central>(name);
  return { ...characteristic, value: encoded(characteristic.uuid, values) };
}

function behaviourOf<K extends string>(sensor: Sensor<K>, device: Device, params: Fields): Behaviour {
  const readings = Object.fromEntries(Object.keys(sensor.readings).map((name) => [name, params[name]]));
  const gauges = new Map<Characteristic<Central>, () => Buffer>();
  const [startedAt, intervalMs] = [performance.now(), Number(params.interval_secs) * 1000];
  let timed: Central | undefined;
  let isAsking = false;

  const take = ({ type: _type, ...values }: Action): unknown => Object.assign(readings, withoutEmpty(values));
  const publish = (to: Iterable<Characteristic<Central>>): void => {
    for (const one of to) device.publish(one, gauges.get(one)?.() as Buffer);
  };

  async function refresh({ peer }: Central): Promise<void> {
    const elapsed_secs = Math.round(performance.now() - startedAt) / 1000;
    const store = (): Action[] => [{ type: sensor.setter[0], ...readings }];
    const [first] = granted(await peer.ask(`${sensor.protocol}_reading_due`, { ...readings, elapsed_secs }, { store }));
    if (!first) throw new AttError('unlikely_error');
    take(first);
  }

  /** A notification has no way to refuse, so a failure is silence. */
  const report = (central: Central, to: Iterable<Characteristic<Central>>): Promise<void> =>
    refresh(central).then(
      () => publish(to),
      () => {},
    );

  async function tick(central: Central): Promise<void> {
    if (isAsking || central.gatt.isBehind || ![...gauges.keys()].some((one) => central.gatt.isSubscribed(one))) return;
    isAsking = true;
    await report(central, gauges.keys());
    isAsking = false;
  }

  function measure(name: Name, values: (now: Record<K, number>) => Fields): Characteristic<Central> {
    const value = (): Buffer => encoded(characteristic.uuid, values(readings as Record<K, number>));
    const characteristic: Characteristic<Central> = standard(name, {
      read: (central) => refresh(central).then(value),
      subscribed(central, isOn) {
        if (!isOn) return;
        if (intervalMs > 0 && timed !== central) every(central.peer, intervalMs, () => tick(central));
        timed = central;
        return report(central, [characteristic]);
      },
    });
    gauges.set(characteristic, value);
    return characteristic;
  }

  return {
    services: sensor.services({ device, measure }),
    perform(push) {
      take(push);
      publish(gauges.keys());
    },
  };
}

export function defineSensor<K extends string>(sensor: Sensor<K>): ServerDefinition {
  const { protocol, deviceName, appearance, setter, intervalSecs } = sensor;
  const readings = Object.entries<Reading>(sensor.readings);
  const each = <T>(make: (reading: Reading) => T): Record<string, T> =>
    Object.fromEntries(readings.map(([name, reading]) => [name, make(reading)]));
  const fields = each(({ schema }) => (readings.length > 1 ? schema.optional() : schema));
  const pushes = { [setter[0]]: action({ about: setter[1], fields }) };
  return defineProfile({
    protocol,
    deviceName,
    appearance,
    params: {
      ...each(({ schema, usual, wording }) => said(schema.default(usual), ...wording)),
      interval_secs: z
        .number()
        .max(86_400)
        .refine((secs) => secs === 0 || secs >= 0.01, 'must be 0, or 0.01 at least')
        .default(intervalSecs)
        .describe(
          'How often a subscriber gets a reading. With 0 it gets one on subscribing, and those that are pushed.',
        ),
    },
    events: {
      [`${protocol}_reading_due`]: request({
        about: 'A central reads or subscribes, or its next reading is due. The fields hold the last reading.',
        fields: { ...each(({ schema }) => schema), elapsed_secs: z.number().describe('Since the server started.') },
        example: { ...each(({ usual }) => usual), elapsed_secs: 1 },
        answers: { ...pushes, ...refusal },
        one: true,
      }),
    },
    pushes,
    behaviour: (device, params) => behaviourOf(sensor, device, params) as Behaviour<unknown>,
  });
}
