// A client's place in the tunnel's networks, and the options that tell it so.
import { ipBytes, ipText, maskOf, networkText, type Prefix, parsePrefix } from '../../../wire/addresses.ts';
import type { Params } from './vocabulary.ts';

const SERVER_PLACE = 1;

const prefixOf = (text: string): Prefix => parsePrefix(text) as Prefix;

export function addressAt(network: string, place: number): string {
  const address = ipBytes(prefixOf(networkText(prefixOf(network))).address);
  address.writeUInt16BE(address.readUInt16BE(address.length - 2) + place, address.length - 2);
  return ipText(address);
}

/** The lowest that is not `taken`, short of the broadcast address. */
export function freePlace(network: string, taken: ReadonlySet<number>): number | undefined {
  let place = SERVER_PLACE + 1;
  while (taken.has(place)) place++;
  return place < 2 ** (32 - prefixOf(network).length) - 1 ? place : undefined;
}

export function addressOptions({ network, network6, routes }: Params, place: number): string[] {
  const mask = (text: string): string => maskOf(prefixOf(text).length);
  const six = (text: string): string =>
    `ifconfig-ipv6 ${addressAt(text, place)}/${prefixOf(text).length} ${addressAt(text, SERVER_PLACE)}`;
  return [
    'topology subnet',
    `route-gateway ${addressAt(network, SERVER_PLACE)}`,
    `ifconfig ${addressAt(network, place)} ${mask(network)}`,
    ...(network6 ? [six(network6)] : []),
    ...routes.map((route) => `route ${addressAt(route, 0)} ${mask(route)}`),
  ];
}
