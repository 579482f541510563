// Services as plain objects, and the table of attributes that GATT makes of them.
import type { MaybeAsync } from '../../base/maybe-async.ts';
import { PROPERTIES, type Property, TYPES } from './att.ts';
import { joined, le16, uuidBytes } from './fields.ts';
import { CHARACTERISTICS, SERVICES } from './sig.ts';

/** What a write leaves to do once it has been answered. */
export type Afterwards = (() => void) | undefined;

/** `C` is what its functions are told of the peer. They refuse by throwing an AttError. */
export interface Characteristic<C = unknown> {
  uuid: string;
  properties: readonly Property[];
  /** What a read gives without `read`. A write that is accepted replaces it. */
  value?: Buffer;
  /** The one length that a write may have. */
  length?: number;
  /** It needs an encrypted link. */
  isSecure?: boolean;
  /** By UUID. They are read only. */
  descriptors?: Record<string, Buffer>;
  read?(central: C): MaybeAsync<Buffer>;
  write?(central: C, value: Buffer): MaybeAsync<Afterwards>;
  subscribed?(central: C, isOn: boolean): MaybeAsync<unknown>;
}

export interface Service<C = unknown> {
  uuid: string;
  characteristics: Characteristic<C>[];
}

export interface Attribute<C> {
  handle: number;
  type: string;
  /** The last handle of a service, and otherwise its own. */
  end: number;
  /** A declaration's or a descriptor's value. */
  fixed?: Buffer;
  /** The characteristic whose value or whose client configuration this is, and that value's handle. */
  of?: { characteristic: Characteristic<C>; handle: number };
}

/** One of the SIG's characteristics, with its usual properties. */
export function standard<C>(
  name: keyof typeof CHARACTERISTICS,
  traits: Partial<Characteristic<C>> = {},
): Characteristic<C> {
  const { uuid, properties } = CHARACTERISTICS[name];
  return { uuid, properties, ...traits };
}

export function service<C>(name: keyof typeof SERVICES, ...characteristics: Characteristic<C>[]): Service<C> {
  return { uuid: SERVICES[name].uuid, characteristics };
}

/** The two services that every device has. */
export function basicServices<C>(name: string, appearance: number): Service<C>[] {
  return [
    service(
      'generic_access',
      standard('device_name', { value: Buffer.from(name) }),
      standard('appearance', { value: le16(appearance) }),
    ),
    service('generic_attribute', standard('service_changed')),
  ];
}

function canSubscribe({ properties }: Pick<Characteristic, 'properties'>): boolean {
  return properties.includes('notify') || properties.includes('indicate');
}

/** Handles count from 1, with no gaps. */
export function attributesOf<C>(services: readonly Service<C>[]): Attribute<C>[] {
  const table: Attribute<C>[] = [];
  const add = (type: string, traits: Pick<Attribute<C>, 'fixed' | 'of'>): Attribute<C> => {
    const attribute = { handle: table.length + 1, end: table.length + 1, type, ...traits };
    table.push(attribute);
    return attribute;
  };
  for (const { uuid, characteristics } of services) {
    const declaration = add(TYPES.primary, { fixed: uuidBytes(uuid) });
    for (const characteristic of characteristics) {
      const of = { characteristic, handle: table.length + 2 };
      const properties = characteristic.properties.reduce((bits, name) => bits | PROPERTIES[name], 0);
      add(TYPES.characteristic, { fixed: joined(properties, le16(of.handle), uuidBytes(characteristic.uuid)) });
      add(characteristic.uuid, { of });
      if (canSubscribe(characteristic)) add(TYPES.configuration, { of });
      for (const [type, fixed] of Object.entries(characteristic.descriptors ?? {})) add(type, { fixed });
    }
    declaration.end = table.length;
  }
  return table;
}
