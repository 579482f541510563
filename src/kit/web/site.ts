// The file store as a static site.

import { unlessRefused } from '../../stores/tree/file-error.ts';
import { childOf, cleanPath } from '../../stores/tree/paths.ts';
import type { FileStore } from '../../stores/tree/store.ts';
import type { HttpRequest, HttpResponse } from '../../transport/http-server.ts';
import { escapePath, fileResponse, mediaTypeOf, pathOfUrl, TYPE_KEY, tagOf } from '../files/over-http.ts';
import type { Peer } from '../peer.ts';
import type { ActionOf } from '../vocabulary.ts';
import type { events } from './vocabulary.ts';

const INDEX = 'index.html';

type SitePeer = Pick<Peer<typeof events, unknown, FileStore>, 'store' | 'inventsMisses'>;

/** The file that a GET or a HEAD asks for. */
function wanted({ method, url }: HttpRequest): string | undefined {
  if (method !== 'GET' && method !== 'HEAD') return undefined;
  return unlessRefused(() => (/^[^?]*\/(?:\?|$)/.test(url) ? childOf(pathOfUrl(url), INDEX) : pathOfUrl(url)));
}

export function fromSite(
  { store }: SitePeer,
  request: HttpRequest,
): ActionOf<typeof events.http_request.answers>[] | undefined {
  const path = wanted(request);
  const entry = path && store.find(path);
  if (!entry) return undefined;
  if (!entry.isFolder) return [{ type: 'send_stored_file', path }];
  if (!store.find(childOf(path, INDEX))) return undefined;
  const headers = { Location: `${escapePath(path)}/${/\?[!-~]*$/.exec(request.url)?.[0] ?? ''}` };
  return [{ type: 'send_http_response', status: 301, headers }];
}

/** Whether the model is to invent the page. */
export function isOpen(peer: SitePeer, request: HttpRequest): boolean {
  const path = peer.inventsMisses && wanted(request);
  return Boolean(path && peer.store.isOpen(path));
}

export function keepPage(peer: SitePeer, request: HttpRequest, { status, headers, body }: HttpResponse): void {
  if (status !== 200 || request.url.includes('?') || !Buffer.isBuffer(body) || !isOpen(peer, request)) return;
  const type = Object.entries(headers).find(([name]) => name.toLowerCase() === 'content-type')?.[1] ?? 'text/plain';
  const extras = new Map([[TYPE_KEY, String(type)]]);
  unlessRefused(() => peer.store.putBytes(String(wanted(request)), body, { parents: 'imagined', extras }));
}

export function storedFile(store: FileStore, given: string, request: HttpRequest): HttpResponse | undefined {
  return unlessRefused(() => {
    const path = cleanPath(given);
    const entry = store.stat(path);
    const version = { tag: tagOf(entry), modifiedMs: entry.modifiedMs };
    return fileResponse(
      request,
      { size: entry.size, reader: store.open(path), version },
      { 'Content-Type': mediaTypeOf(entry) },
    );
  });
}
