// PROPFIND and PROPPATCH (RFC 4918, 9.1 and 9.2).
import { STATUS_CODES } from 'node:http';
import type { Files } from '../../../kit/files/files.ts';
import { escapePath, mediaTypeOf, tagOf } from '../../../kit/files/over-http.ts';
import { xmlOf, xmlResponse } from '../../../kit/files/per-request.ts';
import { FileError } from '../../../stores/tree/file-error.ts';
import { childOf } from '../../../stores/tree/paths.ts';
import type { Entry } from '../../../stores/tree/store.ts';
import type { HttpRequest, HttpResponse } from '../../../transport/http-server.ts';
import { PeerFault } from '../../../wire/fault.ts';
import { elementsIn, escapeXml, writeXml, type XmlElement } from '../../../wire/xml.ts';

const DAV = 'DAV:';
const PREFIX = 'webdav ';
const MAX_PROPERTIES = 256;
const MAX_REPLY_LENGTH = 64 * 1024 * 1024;
const LIVE: Record<string, (entry: Entry) => string | false> = {
  resourcetype: ({ isFolder }) => (isFolder ? '<D:collection/>' : ''),
  getlastmodified: ({ modifiedMs }) => new Date(modifiedMs).toUTCString(),
  getcontentlength: ({ isFolder, size }) => !isFolder && String(size),
  getcontenttype: (entry) => !entry.isFolder && escapeXml(mediaTypeOf(entry)),
  getetag: (entry) => !entry.isFolder && tagOf(entry),
  supportedlock: () => '',
};

function keyOf({ name, space }: Pick<XmlElement, 'name' | 'space'>): string {
  return `${PREFIX}${name} ${space}`;
}

function bare(key: string): string {
  const [, name = '', space = ''] = /^\S+ (\S+) (.*)$/s.exec(key) ?? [];
  return writeXml({ name, space, attributes: [], children: [] });
}

/** Each property as XML, by its key. */
function propertiesOf(entry: Entry): Map<string, string> {
  const live = Object.entries(LIVE).flatMap(([name, read]): [string, string][] => {
    const value = read(entry);
    return value === false ? [] : [[keyOf({ name, space: DAV }), `<D:${name}>${value}</D:${name}>`]];
  });
  const shownName = keyOf({ name: 'displayname', space: DAV });
  const dead = [...entry.extras].filter(([key]) => key.startsWith(PREFIX));
  return new Map([...live, [shownName, `<D:displayname>${escapeXml(entry.name)}</D:displayname>`], ...dead]);
}

function response(path: string, { isFolder }: Entry, groups: [status: number, xml: string[]][]): string {
  const stats = groups
    .filter(([, xml], at) => xml.length > 0 || (at === 0 && groups.every(([, other]) => other.length === 0)))
    .map(
      ([status, xml]) =>
        `<D:propstat><D:prop>${xml.join('')}</D:prop><D:status>HTTP/1.1 ${status} ${STATUS_CODES[status]}</D:status></D:propstat>`,
    );
  return `<D:response><D:href>${escapePath(path)}${isFolder && path !== '/' ? '/' : ''}</D:href>${stats.join('')}</D:response>`;
}

function multistatus(responses: string): HttpResponse {
  return xmlResponse(207, `<D:multistatus xmlns:D="${DAV}">${responses}</D:multistatus>`);
}

function rootOf(body: Buffer, name: string): XmlElement {
  const root = xmlOf(body);
  if (root.space !== DAV || root.name !== name) throw new PeerFault(`the body is not a ${name}`);
  return root;
}

function limited<T>(properties: T[]): T[] {
  if (properties.length > MAX_PROPERTIES) throw new PeerFault(`over ${MAX_PROPERTIES} properties are named`);
  return properties;
}

export async function findProperties(
  files: Files,
  path: string,
  { headers, body }: HttpRequest,
): Promise<HttpResponse> {
  const root = body.length > 0 ? rootOf(body, 'propfind') : undefined;
  const [prop] = elementsIn(root, 'prop');
  const wanted = prop && limited(elementsIn(prop)).map(keyOf);
  const wantsNames = elementsIn(root, 'propname').length > 0;
  const top = await files.stat(path);
  if (top.isFolder && headers.depth !== '0' && headers.depth !== '1')
    return xmlResponse(403, `<D:error xmlns:D="${DAV}"><D:propfind-finite-depth/></D:error>`);
  const describe = (at: string, entry: Entry): string => {
    const held = propertiesOf(entry);
    if (!wanted) return response(at, entry, [[200, wantsNames ? [...held.keys()].map(bare) : [...held.values()]]]);
    return response(at, entry, [
      [200, wanted.flatMap((key) => held.get(key) ?? [])],
      [404, wanted.filter((key) => !held.has(key)).map(bare)],
    ]);
  };
  let xml = describe(path, top);
  for (const entry of top.isFolder && headers.depth === '1' ? await files.list(path) : []) {
    xml += describe(childOf(path, entry.name), entry);
    if (xml.length > MAX_REPLY_LENGTH) throw new FileError('no_space');
  }
  return multistatus(xml);
}

/** All of the changes are made, or none. */
export async function patchProperties(files: Files, path: string, { body }: HttpRequest): Promise<HttpResponse> {
  const changes = limited(
    elementsIn(rootOf(body, 'propertyupdate'))
      .filter(({ name }) => name === 'set' || name === 'remove')
      .flatMap((order) =>
        elementsIn(elementsIn(order, 'prop')[0]).map((property) => ({ property, isSet: order.name === 'set' })),
      ),
  );
  const entry = await files.stat(path);
  const held = files.store.find(path);
  const extras = new Map(held?.extras);
  const [allowed, refused] = [new Set<string>(), new Set<string>()];
  for (const { property, isSet } of changes) {
    const isProtected = !held || (property.space === DAV && Object.hasOwn(LIVE, property.name));
    (isProtected ? refused : allowed).add(bare(keyOf(property)));
    if (isSet) extras.set(keyOf(property), writeXml(property));
    else extras.delete(keyOf(property));
  }
  if (refused.size === 0) files.change(path, { extras });
  return multistatus(
    response(path, entry, [
      [refused.size > 0 ? 424 : 200, [...allowed]],
      [403, [...refused]],
    ]),
  );
}
