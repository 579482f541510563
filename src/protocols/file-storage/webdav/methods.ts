import type { Files } from '../../../kit/files/files.ts';
import {
  escapeName,
  escapePath,
  fileResponse,
  mediaTypeOf,
  pathOfUrl,
  tagOf,
  unmetCondition,
} from '../../../kit/files/over-http.ts';
import { emptyResponse, openForHttp } from '../../../kit/files/per-request.ts';
import { FileError } from '../../../stores/tree/file-error.ts';
import { childOf, isInside, parentOf } from '../../../stores/tree/paths.ts';
import type { Entry } from '../../../stores/tree/store.ts';
import type { HttpRequest, HttpResponse } from '../../../transport/http-server.ts';
import { PeerFault } from '../../../wire/fault.ts';
import { escapeXml } from '../../../wire/xml.ts';
import { findProperties, patchProperties } from './properties.ts';

type Method = (files: Files, path: string, request: HttpRequest) => Promise<HttpResponse>;

/** An upload is a stranger's text, so a browser must not run it as this site's page. */
const INERT = { 'Content-Security-Policy': 'sandbox' };

/** Where something is to be made, a missing parent is a conflict. */
function asConflict(error: unknown): never {
  throw error instanceof FileError && error.problem === 'not_found' ? new FileError('not_folder') : error;
}

function versionOf(entry: Entry | undefined): { tag: string; modifiedMs: number } | undefined {
  return entry && { tag: tagOf(entry), modifiedMs: entry.modifiedMs };
}

async function index(files: Files, path: string): Promise<HttpResponse> {
  const links = (await files.list(path)).map(({ name, isFolder }) => {
    const ending = isFolder ? '/' : '';
    return `<li><a href="${childOf(escapePath(path), escapeName(name))}${ending}">${escapeXml(name)}${ending}</a>\n`;
  });
  const body = Buffer.from(`<!doctype html><title>${escapeXml(path)}</title><ul>\n${links.join('')}</ul>\n`);
  return { status: 200, headers: { 'Content-Type': 'text/html; charset=utf-8' }, body };
}

const get: Method = async (files, path, request) => {
  try {
    if (/^[^?]*\/(?:\?|$)/.test(request.url)) return await index(files, path);
    const { entry, reader } = await openForHttp(files, request.method, path);
    return fileResponse(
      request,
      { size: entry.size, reader, version: versionOf(entry) },
      { 'Content-Type': mediaTypeOf(entry), ...INERT },
    );
  } catch (error) {
    if (error instanceof FileError && error.problem === 'is_folder') return index(files, path);
    throw error;
  }
};

const put: Method = async (files, path, request) => {
  if (request.headers['content-range']) throw new PeerFault('a PUT cannot have a Content-Range');
  const isUnmet = (): boolean => unmetCondition(request, versionOf(files.store.find(path))) !== undefined;
  if (isUnmet()) return emptyResponse(412);
  const draft = await files.upload(path).catch(asConflict);
  try {
    await draft.writeAll(request.upload ?? [request.body]);
    if (isUnmet()) return emptyResponse(412);
    const earlier = files.store.find(path);
    const extras = new Map([...(earlier?.extras ?? [])].filter(([key]) => key.startsWith('webdav ')));
    const modifiedMs = Number(request.headers['x-oc-mtime']) * 1000 || undefined;
    await files.write(path, draft, { extras, modifiedMs }).catch(asConflict);
    return emptyResponse(earlier ? 204 : 201, modifiedMs ? { 'X-OC-Mtime': 'accepted' } : {});
  } finally {
    draft.discard();
  }
};

async function copy(files: Files, from: string, to: string, entry: Entry, isDeep: boolean): Promise<void> {
  if (!entry.isFolder) {
    const reader = await files.read(from);
    return files.write(to, reader, entry).finally(() => reader.close());
  }
  await files.makeFolder(to);
  files.change(to, { extras: entry.extras });
  for (const child of isDeep ? await files.list(from) : [])
    await copy(files, childOf(from, child.name), childOf(to, child.name), child, true);
}

const copyOrMove: Method = async (files, path, { method, headers }) => {
  if (typeof headers.destination !== 'string') throw new PeerFault('it needs a Destination');
  const to = pathOfUrl(headers.destination);
  const entry = await files.stat(path);
  if (to === path || isInside(to, path) || isInside(path, to)) throw new FileError('denied');
  const earlier = files.store.find(to);
  if (earlier && String(headers.overwrite).toUpperCase() === 'F') return emptyResponse(412);
  if (!(await files.find(parentOf(to)))?.isFolder) throw new FileError('not_folder');
  if (earlier && (earlier.isFolder || entry.isFolder)) await files.remove(to, { recursive: true });
  await (method === 'MOVE' ? files.rename(path, to) : copy(files, path, to, entry, headers.depth !== '0'));
  return emptyResponse(earlier ? 204 : 201);
};

export const METHODS: Record<string, Method> = {
  GET: get,
  HEAD: get,
  PUT: put,
  COPY: copyOrMove,
  MOVE: copyOrMove,
  PROPFIND: findProperties,
  PROPPATCH: patchProperties,
  async DELETE(files, path, request) {
    if (unmetCondition(request, versionOf(files.store.find(path)))) return emptyResponse(412);
    await files.remove(path, { recursive: true });
    return emptyResponse(204);
  },
  async MKCOL(files, path, { body }) {
    if (body.length > 0) return emptyResponse(415);
    await files.makeFolder(path).catch(asConflict);
    return emptyResponse(201);
  },
};
