// XML with namespaces, for messages. There are no DTDs, and so no entities but the five that are built in.
import { PeerFault } from './fault.ts';

const MAX_DEPTH = 64;
const MAX_ELEMENTS = 1_000_000;
const MAX_ATTRIBUTES = 64;
const XML_SPACE = 'http://www.w3.org/XML/1998/namespace';
const NAME = String.raw`[\p{L}_][\p{L}\p{N}\p{M}_.·-]*`;
const OPEN = new RegExp(`<(?:(${NAME}):)?(${NAME})`, 'uy');
const ATTRIBUTE = new RegExp(String.raw`\s+(?:(${NAME}):)?(${NAME})\s*=\s*(?:"([^"<]*)"|'([^'<]*)')`, 'uy');
const END = /\s*(\/?)>/y;
const CLOSE = /<\/([^\s<>]+)\s*>/y;
const ENTITIES = new Map(Object.entries({ lt: '<', gt: '>', amp: '&', quot: '"', apos: "'" }));
const SECTIONS = [
  ['<!--', '-->'],
  ['<?', '?>'],
  ['<![CDATA[', ']]>'],
] as const;

export interface XmlElement {
  space: string;
  name: string;
  attributes: { space: string; name: string; value: string }[];
  children: (XmlElement | string)[];
}

interface Scope {
  element: XmlElement;
  tag: string;
  spaces: Map<string, string>;
}

function malformed(problem: string): never {
  throw new PeerFault(`the XML is malformed: ${problem}`);
}

function decode(text: string): string {
  return text.replace(/&(#?\w{1,8};)?/g, (_, reference = ';') => {
    const name: string = reference.slice(0, -1);
    const code = name.startsWith('#') ? Number(`0${name.slice(1)}`) : 0;
    return code > 0 && code <= 0x10ffff
      ? String.fromCodePoint(code)
      : (ENTITIES.get(name) ?? malformed('a bad entity'));
  });
}

export function parseXml(text: string): XmlElement {
  const top: XmlElement = { space: '', name: '', attributes: [], children: [] };
  const scopes: Scope[] = [
    {
      element: top,
      tag: '',
      spaces: new Map([
        ['', ''],
        ['xml', XML_SPACE],
      ]),
    },
  ];
  let [at, count] = [0, 0];
  const take = (pattern: RegExp): RegExpExecArray | null => {
    pattern.lastIndex = at;
    const found = pattern.exec(text);
    if (found) at = pattern.lastIndex;
    return found;
  };
  const open = (parent: XmlElement): void => {
    const [tag, prefix = '', name = ''] = take(OPEN) ?? malformed('a bad tag');
    const spaces = new Map<string, string>();
    const given: [prefix: string | undefined, name: string, value: string][] = [];
    for (let found = take(ATTRIBUTE); found; found = take(ATTRIBUTE)) {
      const [, first, second = '', double, single = ''] = found;
      const value = decode(double ?? single);
      if (first === 'xmlns') spaces.set(second, value || malformed('an empty namespace'));
      else if (!first && second === 'xmlns') spaces.set('', value);
      else given.push([first, second, value]);
      if (given.length + spaces.size > MAX_ATTRIBUTES) malformed('too many attributes');
    }
    const spaceOf = (one: string): string =>
      spaces.get(one) ??
      scopes.findLast((scope) => scope.spaces.has(one))?.spaces.get(one) ??
      malformed('an unknown prefix');
    const attributes = given.map(([one, name, value]) => ({ space: one ? spaceOf(one) : '', name, value }));
    const element = { space: spaceOf(prefix), name, attributes, children: [] };
    parent.children.push(element);
    if (!(take(END) ?? malformed('a bad tag'))[1]) scopes.push({ element, tag: tag.slice(1), spaces });
    if (++count > MAX_ELEMENTS || scopes.length > MAX_DEPTH) malformed('it is too large or too deep');
  };
  while (at < text.length) {
    const { element, tag } = scopes.at(-1) as Scope;
    const section = text[at] === '<' && SECTIONS.find(([start]) => text.startsWith(start, at));
    if (section) {
      const end = text.indexOf(section[1], at + section[0].length);
      if (end < 0) malformed('it ends too soon');
      if (section[1] === ']]>') element.children.push(text.slice(at + section[0].length, end));
      at = end + section[1].length;
    } else if (text.startsWith('</', at)) {
      if (take(CLOSE)?.[1] !== tag) malformed('a tag closes that is not open');
      scopes.pop();
    } else if (text[at] === '<') open(element);
    else element.children.push(decode(take(/[^<]+/y)?.[0] ?? ''));
  }
  const [root, other] = elementsIn(top);
  return root && !other && scopes.length === 1 && !textIn(top).trim() ? root : malformed('it needs one whole root');
}

/** The child elements, or those with this local name. */
export function elementsIn(parent: XmlElement | undefined, name?: string): XmlElement[] {
  return (parent?.children ?? []).filter(
    (child): child is XmlElement => typeof child !== 'string' && (!name || child.name === name),
  );
}

/** The text of an element, or of the first that these local names lead to from it. */
export function textIn(element: XmlElement | undefined, ...names: string[]): string {
  const found = names.reduce((parent, name) => elementsIn(parent, name)[0], element);
  return found?.children.filter((child) => typeof child === 'string').join('') ?? '';
}

/** What XML cannot hold at all becomes U+FFFD. */
export function escapeXml(text: string): string {
  return text
    .replace(/[<>&"\t\n\r]/g, (mark) => `&#${mark.charCodeAt(0)};`)
    .replace(/[^ -\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/gu, '\ufffd');
}

/** It declares every namespace that it uses, so it means the same wherever it is put. */
export function writeXml({ space, name, attributes, children }: XmlElement): string {
  const written = attributes.map((one, at) => {
    const value = `${one.name}="${escapeXml(one.value)}"`;
    if (one.space === XML_SPACE) return ` xml:${value}`;
    return one.space ? ` xmlns:a${at}="${escapeXml(one.space)}" a${at}:${value}` : ` ${value}`;
  });
  const inner = children.map((child) => (typeof child === 'string' ? escapeXml(child) : writeXml(child))).join('');
  return `<${name} xmlns="${escapeXml(space)}"${written.join('')}>${inner}</${name}>`;
}
