// An OID is text here: its numbers with dots between them, and none in front.
import { NAMED_OIDS } from './names.ts';

/** RFC 2578, 3.5. */
export const MAX_ARCS = 128;
export const MAX_ARC = 2 ** 32 - 1;
const WRITTEN = /^\.?(?:(?:[\w-]+::)?([a-z][\w-]*)|\d+)(?:\.\d+)*$/i;

/** With a name that it starts with as numbers. What follows is kept, so that it serves for a pattern too. */
export function spellOid(text: string): string {
  return text
    .trim()
    .replace(/^\./, '')
    .replace(/^(?:[\w-]+::)?([a-z][\w-]*)/i, (whole, name: string) => NAMED_OIDS.get(name.toLowerCase()) ?? whole);
}

/** Reads `.1.3.6`, `iso.3.6`, `sysName.0` or `IF-MIB::ifDescr.1`. Undefined is for what is no OID, or has an unknown name. */
export function parseOid(text: string): string | undefined {
  if (text.length > 2048 || !WRITTEN.test(text.trim())) return undefined;
  const arcs = spellOid(text).split('.').map(Number);
  const [first = 0, second = 0] = arcs;
  // The first two numbers share one on the wire (X.690, 8.19.4).
  const isSound =
    first <= 2 && (first === 2 || second < 40) && arcs.length <= MAX_ARCS && arcs.every((arc) => arc <= MAX_ARC);
  return isSound ? [first, second, ...arcs.slice(2)].join('.') : undefined;
}

/** Number by number, and a parent before its children. */
export function compareOids(a: string, b: string): number {
  const [left, right] = [a.split('.'), b.split('.')];
  const at = left.findIndex((arc, index) => arc !== right[index]);
  return at < 0 || at >= right.length ? left.length - right.length : Number(left[at]) - Number(right[at]);
}

export function isUnder(oid: string, root: string): boolean {
  return oid.startsWith(`${root}.`);
}
