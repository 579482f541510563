// What file servers on HTTP share.

import type { Reader } from '../../stores/tree/content.ts';
import { FileError } from '../../stores/tree/file-error.ts';
import { nameOf } from '../../stores/tree/paths.ts';
import type { Entry } from '../../stores/tree/store.ts';
import type { HttpResponse } from '../../transport/http-server.ts';
import { PeerFault } from '../../wire/fault.ts';
import { parseXml, type XmlElement } from '../../wire/xml.ts';
import { Files } from './files.ts';
import { type FilePeer, ruledEntry } from './ruled-files.ts';

const MAX_XML_BYTES = 2 * 1024 * 1024;
const byPeer = new WeakMap<FilePeer, Files>();

export function filesOf(peer: FilePeer): Files {
  const files = byPeer.get(peer) ?? new Files(peer);
  byPeer.set(peer, files);
  return files;
}

/** A HEAD is a stat, and a GET is a read and nothing more. */
export async function openForHttp(
  files: Files,
  method: string,
  path: string,
): Promise<{ entry: Entry; reader?: Reader }> {
  if (method === 'HEAD') {
    const entry = await files.stat(path);
    if (entry.isFolder) throw new FileError('is_folder');
    return { entry };
  }
  const reader = await files.read(path);
  const held = files.store.find(path);
  return { reader, entry: held?.content === reader.content ? held : ruledEntry(nameOf(path), reader.size, Date.now()) };
}

export function xmlOf(body: Buffer): XmlElement {
  if (body.length > MAX_XML_BYTES) throw new PeerFault('the XML is over 2 MiB');
  return parseXml(body.toString());
}

export function xmlResponse(status: number, xml: string, headers?: HttpResponse['headers']): HttpResponse {
  const body = Buffer.from(`<?xml version="1.0" encoding="UTF-8"?>\n${xml}`);
  return { status, headers: { 'Content-Type': 'application/xml; charset=utf-8', ...headers }, body };
}

export function emptyResponse(status: number, headers: HttpResponse['headers'] = {}): HttpResponse {
  return { status, headers, body: Buffer.alloc(0) };
}
