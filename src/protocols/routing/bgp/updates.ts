// Routes to UPDATE messages and back. Faults are those of RFC 4271 section 6.3.
import { withoutEmpty } from '../../../base/json.ts';
import { ipv4Prefix, ipv6Prefix } from '../../../kit/routing/packets.ts';
import { inGroupsWithin, type Traits } from '../../../kit/routing/routes.ts';
import { ipBytes, ipText } from '../../../wire/addresses.ts';
import { type Layout, list, u32, type ValueOf } from '../../../wire/layout.ts';
import { BgpFault, decodeOr } from './errors.ts';
import * as packets from './packets.ts';

const { AS_TRANS, FLAGS, UNICAST } = packets;
export type Family = 'ipv4' | 'ipv6';
export const FAMILIES: readonly Family[] = ['ipv4', 'ipv6'];
export const ORIGINS = ['igp', 'egp', 'incomplete'] as const;
export const WELL_KNOWN: Record<string, string> = {
  'no-export': '65535:65281',
  'no-advertise': '65535:65282',
  blackhole: '65535:666',
};
const PREFIX = { ipv4: ipv4Prefix, ipv6: ipv6Prefix };
const USUAL_PREFERENCE = 100;
const NONE = Buffer.alloc(0);
const [KNOWN, OPTIONAL, PASSED_ON] = [FLAGS.transitive, FLAGS.optional, FLAGS.optional | FLAGS.transitive];

/** In the order in which they are sent. */
const ATTRIBUTES = {
  origin: { code: 1, flags: KNOWN, length: 1 },
  path: { code: 2, flags: KNOWN },
  nextHop: { code: 3, flags: KNOWN, length: 4 },
  med: { code: 4, flags: OPTIONAL, length: 4 },
  preference: { code: 5, flags: KNOWN, length: 4 },
  atomic: { code: 6, flags: KNOWN, length: 0 },
  communities: { code: 8, flags: PASSED_ON },
  reach: { code: 14, flags: OPTIONAL },
  unreach: { code: 15, flags: OPTIONAL },
  widePath: { code: 17, flags: PASSED_ON },
  largeCommunities: { code: 32, flags: PASSED_ON },
};
type Name = keyof typeof ATTRIBUTES;
type Values = Partial<Record<Name, Buffer>>;
const KINDS = Object.entries(ATTRIBUTES) as [Name, { code: number; flags: number; length?: number }][];

/** What two speakers have agreed on. */
export interface Terms {
  ownAs: number;
  isInternal: boolean;
  /** Both have 4-byte AS numbers. */
  isWide: boolean;
}

export function familyOf(prefix: string): Family {
  return prefix.includes(':') ? 'ipv6' : 'ipv4';
}

function body(values: Values, withdrawn: Buffer = NONE, prefixes: Buffer = NONE): Buffer {
  const attributes = KINDS.flatMap(([name, { code, flags }]) => {
    const value = values[name];
    return value ? [{ code, flags, value }] : [];
  });
  return packets.update.build({ withdrawn, attributes, prefixes });
}

/** As few messages as hold the prefixes. */
function packed(family: Family, prefixes: readonly string[], build: (prefixes: Buffer) => Buffer): Buffer[] {
  // An attribute's length takes one more byte once it is over 255.
  const room = packets.MAX_MESSAGE_BYTES - packets.HEADER_BYTES - build(NONE).length - 1;
  const built = prefixes.map(PREFIX[family].build);
  return inGroupsWithin(room, built, ({ length }) => length).map((group) => build(Buffer.concat(group)));
}

/** With no prefixes, it is the End-of-RIB marker (RFC 4724). */
export function withdrawal(afi: Family, prefixes: Buffer = NONE): Buffer {
  return afi === 'ipv4'
    ? body({}, prefixes)
    : body({ unreach: packets.unreach.build({ afi, safi: UNICAST, prefixes }) });
}

export function withdrawals(afi: Family, prefixes: readonly string[]): Buffer[] {
  return packed(afi, prefixes, (some) => withdrawal(afi, some));
}

export function announcements(
  afi: Family,
  prefixes: readonly string[],
  traits: Traits & { next_hop: string },
  { ownAs, isInternal, isWide }: Terms,
): Buffer[] {
  const numbers = [...(isInternal ? [] : [ownAs]), ...(traits.as_path ?? [])];
  const narrowed = numbers.map((as) => (as > 0xffff ? AS_TRANS : as));
  const sequence = (all: number[]): Segments => (all.length > 0 ? [{ kind: 'sequence', numbers: all }] : []);
  const tags = (traits.communities ?? []).map((tag) => WELL_KNOWN[tag] ?? tag);
  const tagged = (layout: Layout<string[]>, parts: number): Buffer | undefined => {
    const some = tags.filter((tag) => tag.split(':').length === parts);
    return some.length > 0 ? layout.build(some) : undefined;
  };
  const wide = packets.widePath.build(sequence(numbers));
  const values: Values = {
    origin: Buffer.of(ORIGINS.indexOf((traits.origin ?? 'igp') as 'igp')),
    path: isWide ? wide : packets.narrowPath.build(sequence(narrowed)),
    widePath: !isWide && numbers.some((as) => as > 0xffff) ? wide : undefined,
    med: traits.med === undefined ? undefined : u32.build(traits.med),
    preference: isInternal ? u32.build(traits.local_preference ?? USUAL_PREFERENCE) : undefined,
    communities: tagged(packets.communities, 2),
    largeCommunities: tagged(packets.largeCommunities, 3),
  };
  const nextHop = ipBytes(traits.next_hop);
  return packed(afi, prefixes, (some) =>
    afi === 'ipv4'
      ? body({ ...values, nextHop }, NONE, some)
      : body({ ...values, reach: packets.reach.build({ afi, safi: UNICAST, nextHop, prefixes: some }) }),
  );
}

type Segments = ValueOf<typeof packets.widePath>;
type Found = Partial<Record<Name, packets.Attribute>>;

function sorted(attributes: readonly packets.Attribute[]): Found {
  if (new Set(attributes.map(({ code }) => code)).size < attributes.length)
    throw new BgpFault('malformed attribute list');
  const found: Found = {};
  for (const one of attributes) {
    const [name, kind] = KINDS.find(([, { code }]) => code === one.code) ?? [];
    const problem = !kind
      ? !(one.flags & OPTIONAL) && 'unrecognized well-known attribute'
      : (one.flags & (kind.flags === PASSED_ON ? PASSED_ON : 0xff)) !== kind.flags
        ? 'attribute flags error'
        : (kind.length ?? one.value.length) !== one.value.length && 'attribute length error';
    if (problem) throw new BgpFault(problem, packets.attribute.build(one));
    if (name) found[name] = one;
  }
  return found;
}

function optional<T>(layout: Layout<T>, one: packets.Attribute | undefined): T | undefined {
  return one && decodeOr(layout, one.value, 'optional attribute error', packets.attribute.build(one));
}

function required(found: Found, name: Name): packets.Attribute {
  const one = found[name];
  if (!one) throw new BgpFault('missing well-known attribute', Buffer.of(ATTRIBUTES[name].code));
  return one;
}

function numbersIn(layout: Layout<Segments>, { value }: packets.Attribute): number[] {
  const segments = decodeOr(layout, value, 'malformed AS_PATH');
  if (segments.some(({ kind, numbers }) => typeof kind === 'number' || numbers.length === 0))
    throw new BgpFault('malformed AS_PATH');
  return segments.flatMap(({ numbers }) => numbers);
}

/** RFC 6793 section 4.2.3. A bad AS4_PATH is passed over (section 6). */
function pathOf(found: Found, isWide: boolean): number[] {
  const path = numbersIn(isWide ? packets.widePath : packets.narrowPath, required(found, 'path'));
  try {
    const tail = found.widePath && !isWide ? numbersIn(packets.widePath, found.widePath) : [];
    return tail.length > path.length ? path : [...path.slice(0, path.length - tail.length), ...tail];
  } catch {
    return path;
  }
}

function traitsOf(found: Found, { isInternal, isWide }: Terms): Traits {
  const origin = ORIGINS[required(found, 'origin').value.readUInt8()];
  if (!origin) throw new BgpFault('invalid ORIGIN', packets.attribute.build(required(found, 'origin')));
  const tags = [
    ...(optional(packets.communities, found.communities) ?? []),
    ...(optional(packets.largeCommunities, found.largeCommunities) ?? []),
  ];
  return withoutEmpty({
    as_path: pathOf(found, isWide),
    origin,
    med: optional(u32, found.med),
    local_preference: isInternal ? optional(u32, found.preference) : undefined,
    communities: tags.length > 0 ? tags : undefined,
  });
}

interface Update {
  withdrawn: string[];
  announced: { prefixes: string[]; traits: Traits }[];
  /** It is an End-of-RIB marker. */
  ends?: Family;
}

export function readUpdate(bytes: Buffer, terms: Terms): Update {
  const message = decodeOr(packets.update, bytes, 'malformed attribute list');
  const found = sorted(message.attributes);
  const prefixesIn = (family: Family, some: Buffer): string[] =>
    decodeOr(list(PREFIX[family]), some, 'invalid network field');
  const ours = <T extends { afi: Family | number; safi: number }>(one?: T): (T & { afi: Family }) | undefined =>
    typeof one?.afi === 'string' && one.safi === UNICAST ? { ...one, afi: one.afi } : undefined;
  const [reach, unreach] = [ours(optional(packets.reach, found.reach)), ours(optional(packets.unreach, found.unreach))];
  const withdrawn = [
    ...prefixesIn('ipv4', message.withdrawn),
    ...(unreach ? prefixesIn(unreach.afi, unreach.prefixes) : []),
  ];
  const announced: Update['announced'] = [];
  const add = (family: Family, some: Buffer, nextHop: Buffer): number =>
    announced.push({
      prefixes: prefixesIn(family, some),
      traits: { next_hop: ipText(nextHop), ...traitsOf(found, terms) },
    });
  if (message.prefixes.length > 0) {
    const nextHop = required(found, 'nextHop');
    const first = nextHop.value.readUInt8();
    if (first === 0 || first >= 224) throw new BgpFault('invalid NEXT_HOP', packets.attribute.build(nextHop));
    add('ipv4', message.prefixes, nextHop.value);
  }
  if (reach) {
    // A second IPv6 address is the link-local one (RFC 2545).
    if (!(reach.afi === 'ipv4' ? [4] : [16, 32]).includes(reach.nextHop.length))
      throw new BgpFault('optional attribute error', packets.attribute.build(required(found, 'reach')));
    add(reach.afi, reach.prefixes, reach.nextHop.subarray(0, 16));
  }
  const isEnd = withdrawn.length + announced.length === 0 && message.attributes.length === (unreach ? 1 : 0);
  return { withdrawn, announced, ends: isEnd ? (unreach?.afi ?? 'ipv4') : undefined };
}
