// SAML's names, and how its XML is written and read.
import { randomBytes } from 'node:crypto';
import { OverLimit, PeerFault } from '../../wire/fault.ts';
import { elementsIn, parseXml, type XmlElement } from '../../wire/xml.ts';

export const MAX_MESSAGE_BYTES = 256 * 1024;
/** Checking a signature costs far more for each node than parsing does. */
const MAX_NODES = 5000;

const ESCAPES: Record<string, string> = {
  '&': '&amp;',
  '<': '&lt;',
  '>': '&gt;',
  '"': '&quot;',
  '\t': '&#x9;',
  '\n': '&#xA;',
  '\r': '&#xD;',
};
/** What XML cannot hold, and what only some parsers take for a line end, which would break a signature. */
const UNFIT = /[^\t\n\r -\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]|[\u0085\u2028\u2029]/gu;

export const SAML = 'urn:oasis:names:tc:SAML:2.0';
export const SPACES = {
  samlp: `${SAML}:protocol`,
  saml: `${SAML}:assertion`,
  md: `${SAML}:metadata`,
  ds: 'http://www.w3.org/2000/09/xmldsig#',
} as const;
export const BINDINGS = { redirect: `${SAML}:bindings:HTTP-Redirect`, post: `${SAML}:bindings:HTTP-POST` } as const;
export type Binding = keyof typeof BINDINGS;
export const NAME_FORMATS = {
  unspecified: 'urn:oasis:names:tc:SAML:1.1:nameid-format:unspecified',
  email: 'urn:oasis:names:tc:SAML:1.1:nameid-format:emailAddress',
  persistent: `${SAML}:nameid-format:persistent`,
  transient: `${SAML}:nameid-format:transient`,
} as const;
export const BEARER = `${SAML}:cm:bearer`;

type Name = `${keyof typeof SPACES}:${string}`;

/**
 * An element in exclusive canonical form, so that its bytes can be signed as they are: attributes are in order, and a
 * prefix is declared by the outermost elements that use it. `content` is markup.
 */
export function tag(name: Name, attributes: Record<string, string | undefined> = {}, ...content: string[]): string {
  const prefix = name.split(':')[0] as keyof typeof SPACES;
  const written = Object.entries(attributes)
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([key, value]) => (value === undefined ? '' : ` ${key}="${escaped(value, /[&<"\t\n\r]/g)}"`));
  const inner = content.join('').replace(new RegExp(`(<${prefix}:\\w+) xmlns:${prefix}="[^"]*"`, 'g'), '$1');
  return `<${name} xmlns:${prefix}="${SPACES[prefix]}"${written.join('')}>${inner}</${name}>`;
}

function escaped(text: string, special: RegExp): string {
  return text.replace(UNFIT, '\ufffd').replace(special, (mark) => String(ESCAPES[mark]));
}

export function xmlText(text: string): string {
  return escaped(text, /[&<>\r]/g);
}

export function newId(): string {
  return `_${randomBytes(20).toString('hex')}`;
}

export function instant(secsFromNow = 0): string {
  return new Date(Date.now() + secsFromNow * 1000).toISOString().replace(/\.\d+/, '');
}

export function is(element: XmlElement | undefined, name: Name): boolean {
  const [prefix, local] = name.split(':');
  return element?.space === SPACES[prefix as keyof typeof SPACES] && element.name === local;
}

/** The elements that these names lead to. */
export function all(from: XmlElement | undefined, ...path: Name[]): XmlElement[] {
  return path.reduce(
    (parents, name) => parents.flatMap((parent) => elementsIn(parent).filter((child) => is(child, name))),
    from ? [from] : [],
  );
}

/** Two where one is due are refused, since two readers might pick different ones. */
export function one(from: XmlElement | undefined, ...path: Name[]): XmlElement | undefined {
  const [found, other] = all(from, ...path);
  if (other) throw new PeerFault(`there is more than one ${other.name}`);
  return found;
}

export function attribute(element: XmlElement | undefined, name: string): string | undefined {
  return element?.attributes.find((given) => given.name === name && !given.space)?.value;
}

export function isTrue(value: string | undefined): boolean {
  return value === 'true' || value === '1';
}

/** It and all the elements under it. */
export function descendants(element: XmlElement): XmlElement[] {
  return [element, ...elementsIn(element).flatMap(descendants)];
}

/** A request or a response. The parser takes no DTD, so no later one meets an entity. */
export function parseMessage(xml: string, name: Name): XmlElement {
  if (xml.length > MAX_MESSAGE_BYTES || xml.split(/<[^/]|=\s*["']/, MAX_NODES + 1).length > MAX_NODES)
    throw new OverLimit(`the message is over ${MAX_MESSAGE_BYTES} bytes or ${MAX_NODES} nodes`);
  const root = parseXml(xml);
  if (!is(root, name) || attribute(root, 'Version') !== '2.0' || !attribute(root, 'ID'))
    throw new PeerFault(`the message is no SAML 2.0 ${name.split(':')[1]}`);
  return root;
}
