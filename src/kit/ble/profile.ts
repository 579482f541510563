// What every Bluetooth LE server declares. A profile adds its services, its events and its actions.
import { z } from 'zod';
import type { StoreKind } from '../../stores/store.ts';
import type { Address } from '../../transport/address.ts';
import { CONTROLLER_FORMS, CONTROLLER_PHRASE } from '../../transport/hci-name.ts';
import type { Answer } from '../peer.ts';
import { defineServer, type ParamsOf, type ServerDefinition } from '../server.ts';
import {
  type Action,
  type ActionOf,
  type Actions,
  action,
  type Events,
  Invalid,
  notice,
  request,
  said,
} from '../vocabulary.ts';
import { MAX_NAME_BYTES } from './advertising.ts';
import { AttError, type ErrorName } from './att.ts';
import { controllerParams } from './params.ts';
import { type Behaviour, type Device, Peripheral, type PeripheralParams } from './peripheral.ts';

const REFUSALS = [
  'unlikely_error',
  'read_not_permitted',
  'write_not_permitted',
  'insufficient_authorization',
  'value_not_allowed',
] as const;

export const refusal = {
  send_att_error: action({ about: 'Refuse.', fields: { error: z.enum(REFUSALS).default('unlikely_error') } }),
};

/** The actions of an answer. It throws the ATT error for one that failed or refuses. */
export function granted(answer: Answer): readonly Action[] {
  if (!answer.ok) throw new AttError(answer.reason === 'overloaded' ? 'insufficient_resources' : 'unlikely_error');
  const refused = answer.actions.find(({ type }) => type === 'send_att_error');
  if (refused) throw new AttError(refused.error as ErrorName);
  return answer.actions;
}

export interface Profile<F extends z.ZodRawShape, A extends Actions> {
  /** What each event's name starts with. */
  protocol: string;
  deviceName: string;
  /** From the SIG's Assigned Numbers, 2.6. */
  appearance?: number;
  /** It only advertises, so it has no name and no events of a connection. */
  isBeacon?: boolean;
  params?: F;
  checkParams?(params: ParamsOf<F>): unknown;
  briefing?: ServerDefinition['briefing'];
  sample?: ServerDefinition['sample'];
  store?: StoreKind;
  events: Events;
  pushes?: A;
  behaviour(device: Device, params: ParamsOf<F>): Behaviour<ActionOf<A>>;
}

const hci = said(
  z.string().min(1).optional().describe(`The controller, which is required: ${CONTROLLER_FORMS}.`),
  new RegExp(CONTROLLER_PHRASE, 'i'),
);

const advertising_interval_ms = z.int().min(20).max(10_240).default(100).describe('The time between advertisements.');

function nameParam(usual: string): z.ZodType {
  return said(
    z
      .string()
      .min(1)
      .refine((name) => Buffer.byteLength(name) <= MAX_NAME_BYTES, `must fit in ${MAX_NAME_BYTES} bytes`)
      .default(usual)
      .describe('The name that a scan shows.'),
    /(?<!\b(?:service|characteristic)\s)\b(?:named|called)\s+(?:"([^"]*)"|([\w-]+))/i,
    (found) => found[1] ?? found[2],
  );
}

function linkEvents(protocol: string, answers: Actions): Events {
  const fields = { address: z.string().describe("The central's address.") };
  const example = { address: 'C0:11:22:33:44:55' };
  const common = { fields, example, unplanned: true, isNews: true };
  return {
    [`${protocol}_connected`]: notice({ ...common, about: 'A central has connected.', answers }),
    [`${protocol}_pairing_requested`]: request({
      ...common,
      about: 'A central asks to pair. Any may, unless a handler names this event. Then only those that it accepts may.',
      answers: { accept_pairing: action({ about: 'Pair.' }), refuse_pairing: action({ about: 'Do not pair.' }) },
      one: true,
      onlyByName: true,
      normalize: { address: (text) => text.toUpperCase() },
    }),
    [`${protocol}_paired`]: notice({
      ...common,
      about: 'The link is encrypted, after pairing or with an earlier bond.',
      fields: { ...fields, method: z.enum(['secure_connections', 'legacy', 'bond']) },
      example: { ...example, method: 'secure_connections' },
      answers,
    }),
    [`${protocol}_disconnected`]: notice({
      ...common,
      about: 'The central has gone, and advertising starts again.',
      fields: { ...fields, reason: z.string() },
      example: { ...example, reason: 'the other side hung up' },
      answers: {},
    }),
  };
}

function tryWith({ host }: Address, { hci: name }: PeripheralParams, isBeacon?: boolean): string {
  const [, place, port] = /^tcp:([\w.-]+):(\d+)$/.exec(name) ?? [];
  if (!place) return `bluetoothctl --timeout 10 scan le  # on another adapter, which lists ${host}`;
  // The guide's two controllers are on an odd port and the next.
  const other = `tcp-client:${place}:${Number(port) + (Number(port) % 2 ? 1 : -1)}`;
  return `${isBeacon ? `bumble-scan ${other}` : `bumble-gatt-dump ${other} ${host}`}  # change the address to that of your second controller`;
}

export function defineProfile<F extends z.ZodRawShape = Record<never, never>, A extends Actions = Record<never, never>>(
  profile: Profile<F, A>,
): ServerDefinition {
  const { protocol, appearance = 0, isBeacon, pushes = {}, briefing, sample, store } = profile;
  const named = !isBeacon && { device_name: nameParam(profile.deviceName) };
  return defineServer<z.ZodRawShape>({
    port: 'local',
    onePeer: true,
    params: { hci, ...named, ...profile.params, advertising_interval_ms, ...controllerParams },
    checkParams(params) {
      if (!params.hci)
        throw new Invalid(['hci'], `is required: netget never picks a controller. Name ${CONTROLLER_FORMS}`);
      profile.checkParams?.(params as ParamsOf<F>);
    },
    briefing,
    sample,
    store,
    events: { ...profile.events, ...(!isBeacon && linkEvents(protocol, pushes)) },
    pushes,
    listeners: [
      (_address, host) => {
        const behaviour = (device: Device) => profile.behaviour(device, host.params as ParamsOf<F>) as Behaviour;
        const params = { device_name: profile.deviceName, ...host.params };
        return new Peripheral({ ...host, params }, { protocol, appearance, behaviour }).listen();
      },
    ],
    tryWith: (address, params) => tryWith(address, params as PeripheralParams, isBeacon),
  });
}
