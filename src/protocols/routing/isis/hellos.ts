// What our hellos say, and what follows from a neighbour's (ISO 10589 sections 8.2 and 8.4, and RFC 5303).
import { inGroupsOf } from '../../../kit/routing/routes.ts';
import { isWithin } from '../../../wire/addresses.ts';
import type { ValueOf } from '../../../wire/layout.ts';
import { firstOf, valuesOf } from '../../../wire/tagged.ts';
import { CIRCUIT, type Circuit } from './circuit.ts';
import { type Field, IPV4, lanHello, MAX_TLV_BYTES, POINT_TO_POINT_HELLO, pointToPointHello } from './packets.ts';

const HELLOS_A_HOLD = 10;
const MAC_BYTES = 6;

export type Hello = ValueOf<typeof lanHello> | ValueOf<typeof pointToPointHello>;

/** A hello fills the MTU, so that no adjacency forms with a system that could not take our LSPs. */
function padding(missing: number): Field[] {
  const fields: Field[] = [];
  for (let left = missing; left >= 2; left -= 2 + MAX_TLV_BYTES)
    fields.push({ type: 'padding', value: Buffer.alloc(Math.min(MAX_TLV_BYTES, left - 2)) });
  return fields;
}

function handshake({ neighbors }: Circuit): Field {
  const [one] = neighbors.values();
  const state = one ? (one.isUp ? 'up' : 'initializing') : 'down';
  return {
    type: 'handshake',
    value: { state, own: { circuit: CIRCUIT, other: one && { systemId: one.systemId, circuit: one.circuit } } },
  };
}

export function buildHello(circuit: Circuit, holdSecs = circuit.settings.hold_time_secs): Buffer {
  const { settings, systemId, isPointToPoint } = circuit;
  const start = {
    levels: settings.level,
    source: systemId,
    holdSecs: holdSecs ?? HELLOS_A_HOLD * settings.hello_interval_secs,
  };
  const heard = inGroupsOf(Math.floor(MAX_TLV_BYTES / MAC_BYTES), [...circuit.neighbors.keys()]);
  const said: Field[] = [
    { type: 'protocols', value: [IPV4] },
    { type: 'areas', value: [circuit.area] },
    { type: 'addresses', value: [circuit.network.address] },
    ...(isPointToPoint ? [handshake(circuit)] : heard.map((value) => ({ type: 'heard', value }) as const)),
  ];
  const build = (fields: Field[]): Buffer =>
    isPointToPoint
      ? pointToPointHello.build({ ...start, type: POINT_TO_POINT_HELLO, circuit: CIRCUIT, fields })
      : lanHello.build({
          ...start,
          type: circuit.types.hello,
          priority: settings.priority,
          lan: circuit.lan ?? circuit.ownLan,
          fields,
        });
  return build([...said, ...padding(circuit.mtu - build(said).length)]);
}

/** Its address on our network if it has one, and else its first. */
export function addressIn({ fields }: Hello, { network }: Circuit): string | undefined {
  const all = valuesOf(fields, 'addresses').flat();
  return all.find((one) => isWithin(one, network)) ?? all[0];
}

/** Why there can be no adjacency with its sender. */
export function mismatchOf(hello: Hello, circuit: Circuit): string | undefined {
  const { settings, area, systemId, network } = circuit;
  const areas = valuesOf(hello.fields, 'areas').flat();
  const address = addressIn(hello, circuit);
  const isPointToPoint = !('lan' in hello);
  const mayFollow = !settings.network && [...circuit.neighbors.values()].every((one) => one.systemId === hello.source);
  if (hello.source === systemId) return 'it has our system id. Set system_id';
  if (!(hello.levels & settings.level)) return `it does not run level ${settings.level}. Set level`;
  if (firstOf(hello.fields, 'authentication')) return 'it uses authentication, which we lack';
  if (settings.level === 1 && !areas.includes(area))
    return `it is in area ${areas[0]?.replace(/(^..|.{4})(?!$)/g, '$&.') ?? 'none'} and we are in ${settings.area}. Set area`;
  if (isPointToPoint !== circuit.isPointToPoint && !mayFollow)
    return `it treats the link as ${isPointToPoint ? 'point-to-point' : 'broadcast'}. Set network`;
  if (!address || !(isPointToPoint || isWithin(address, network))) return 'it has no IPv4 address on our network';
  return undefined;
}

/** Whether the adjacency is up after this hello. Undefined for one that is meant for another system. */
export function hearsUs(hello: Hello, circuit: Circuit, isKnown: boolean): boolean | undefined {
  if ('lan' in hello) return valuesOf(hello.fields, 'heard').flat().includes(circuit.mac);
  // Without the handshake, one hello is enough.
  const { state = 'initializing', own } = firstOf(hello.fields, 'handshake') ?? {};
  const { systemId = circuit.systemId, circuit: number = CIRCUIT } = own?.other ?? {};
  if (systemId !== circuit.systemId || number !== CIRCUIT) return undefined;
  // One that is up with our earlier run has to hear "down" first.
  if (state === 'up') return isKnown || undefined;
  return state === 'initializing';
}
