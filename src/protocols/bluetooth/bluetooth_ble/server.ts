import { z } from 'zod';
import { FieldError } from '../../../base/errors.ts';
import type { Fields } from '../../../base/json.ts';
import { AttError } from '../../../kit/ble/att.ts';
import type { Characteristic } from '../../../kit/ble/database.ts';
import { bytesOfValue, type GivenValue, shownFields, shownValue, valueFields } from '../../../kit/ble/given-value.ts';
import type { Behaviour, Central, Device } from '../../../kit/ble/peripheral.ts';
import { defineProfile, granted, refusal } from '../../../kit/ble/profile.ts';
import { CHARACTERISTICS, nameIn, SERVICES } from '../../../kit/ble/sig.ts';
import type { ParamsOf } from '../../../kit/server.ts';
import { type Action, action, blamingFields, notice, request } from '../../../kit/vocabulary.ts';
import { type Declared, declare, labelIn, servicesParam } from './services.ts';

const params = { services: servicesParam };
type Params = ParamsOf<typeof params>;

const pushes = {
  set_value: action({
    about: 'Change a characteristic, and tell the central if it has subscribed.',
    fields: { characteristic: z.string(), ...valueFields },
    repeats: true,
  }),
};

const common = {
  fields: {
    characteristic: z.string().describe('Its name, or else its UUID.'),
    ...shownFields,
    service: z.string(),
  },
  example: { characteristic: 'battery_level', value: '50', service: 'battery' },
  keys: ['characteristic'],
  normalize: {
    characteristic: (text: string) => labelIn(CHARACTERISTICS, text),
    service: (text: string) => labelIn(SERVICES, text),
  },
} as const;

const events = {
  bluetooth_ble_read: request({
    ...common,
    about: 'A central reads a characteristic. The event has what that holds now.',
    answers: { send_value: action({ about: 'Give the value.', fields: valueFields }), ...refusal },
    one: true,
  }),
  bluetooth_ble_write: request({
    ...common,
    about: 'A central writes a value. It is kept unless it is refused.',
    answers: { accept_write: action({ about: 'Keep it.' }), ...pushes, ...refusal },
    keys: ['characteristic', 'value'],
  }),
  bluetooth_ble_subscribed: notice({
    ...common,
    about: 'A central has subscribed to a characteristic.',
    answers: pushes,
    isNews: true,
  }),
  bluetooth_ble_unsubscribed: notice({
    ...common,
    about: 'A central has ended a subscription.',
    answers: pushes,
    unplanned: true,
  }),
};

function find<D extends Declared>(all: readonly D[], written: unknown): D {
  const wanted = labelIn(CHARACTERISTICS, String(written));
  const found =
    all.find(({ label }) => label === wanted) ?? all.find(({ uuid }) => nameIn(CHARACTERISTICS, uuid) === wanted);
  if (found) return found;
  const known = all.map(({ label }) => label).join(', ') || 'none';
  throw new FieldError(['characteristic'], `there is no "${wanted}". The device has: ${known}`);
}

function bytesFor({ format }: Declared, given: Fields): Buffer {
  return blamingFields(() => bytesOfValue(given as Fields & GivenValue, format));
}

/** Refuses a value that its characteristic cannot hold. */
function checker(all: readonly Declared[], asked: Declared | undefined): (action: Action) => void {
  return (step) => {
    if (step.type === 'set_value') bytesFor(find(all, step.characteristic), step);
    if (step.type === 'send_value' && asked) bytesFor(asked, step);
  };
}

function declaredIn(given: Fields): Declared[] {
  return declare((given as Params).services).flatMap(({ characteristics }) => characteristics);
}

function behaviour(device: Device, given: Params): Behaviour {
  const services = declare(given.services);
  const all: (Declared & Characteristic<Central>)[] = services.flatMap(({ characteristics }) => characteristics);
  for (const { label: service, characteristics } of services) {
    for (const one of characteristics) {
      const ask = ({ peer }: Central, event: keyof typeof events, value: Buffer, stored?: Action) =>
        peer.ask(
          event,
          { characteristic: one.label, ...shownValue(value, one.format), service },
          {
            store: () => stored && [stored],
            check: checker(all, one),
            alsoAs: { characteristic: nameIn(CHARACTERISTICS, one.uuid) },
          },
        );
      Object.assign(one, {
        async read(central) {
          const held = { type: 'send_value', ...shownValue(one.value, one.format) };
          const [reply] = granted(await ask(central, 'bluetooth_ble_read', one.value, held));
          if (!reply) throw new AttError('unlikely_error');
          return bytesFor(one, reply);
        },
        async write(central, value) {
          const actions = granted(await ask(central, 'bluetooth_ble_write', value, { type: 'accept_write' }));
          if (actions.length === 0) throw new AttError('unlikely_error');
          return () => device.apply({ ok: true, actions: actions.filter(({ type }) => type === 'set_value') });
        },
        async subscribed(central, isOn) {
          device.apply(await ask(central, isOn ? 'bluetooth_ble_subscribed' : 'bluetooth_ble_unsubscribed', one.value));
        },
      } satisfies Partial<Characteristic<Central>>);
    }
  }
  return {
    services,
    perform(push) {
      const one = find(all, push.characteristic);
      device.publish(one, bytesFor(one, push));
    },
  };
}

export default defineProfile({
  protocol: 'bluetooth_ble',
  deviceName: 'netget',
  params,
  checkParams: ({ services }) => declare(services),
  briefing: (given) =>
    declaredIn(given).map(({ label, properties }) => `Characteristic ${label}: ${properties.join(', ')}`),
  sample(given, { characteristic }) {
    const all = declaredIn(given);
    const isNamed = typeof characteristic === 'string';
    const one = isNamed ? all.find(({ label }) => label === labelIn(CHARACTERISTICS, characteristic)) : undefined;
    return { check: checker(all, one) };
  },
  events,
  pushes,
  behaviour,
});
