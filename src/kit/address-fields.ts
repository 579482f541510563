// Addresses as the fields of actions and parameters.
import { isIP, isIPv4 } from 'node:net';
import { z } from 'zod';
import { normalMac, parsePrefix } from '../wire/addresses.ts';

export const ipv4Field = z.string().refine(isIPv4, 'must be an IPv4 address, like 192.0.2.1');
export const ipField = z.string().refine((text) => isIP(text) && !text.includes('%'), 'must be an IP address');
export const prefixField = z.string().refine(parsePrefix, 'must be a network, like 192.0.2.0/24 or 2001:db8::/32');
export const ipv4PrefixField = z
  .string()
  .refine((text) => isIPv4(parsePrefix(text)?.address ?? ''), 'must be an IPv4 network, like 192.0.2.0/24');

/** It comes out in lower case, with colons. */
export const macField = z
  .string()
  .overwrite((text) => normalMac(text) ?? text)
  .refine(normalMac, 'must be a MAC address, like 02:00:00:00:00:01');

/** For an event's `normalize`. */
export function spellMac(text: string): string {
  return normalMac(text) ?? text.toLowerCase();
}
