// Files as HTTP has them: paths in URLs, media types, validators and ranges.
import { own } from '../../base/json.ts';
import type { Reader } from '../../stores/tree/content.ts';
import { FileError, type FileProblem } from '../../stores/tree/file-error.ts';
import { cleanPath } from '../../stores/tree/paths.ts';
import type { Entry } from '../../stores/tree/store.ts';
import type { HttpRequest, HttpResponse } from '../../transport/http-server.ts';

const TEXT = {
  html: 'html',
  htm: 'html',
  css: 'css',
  js: 'javascript',
  mjs: 'javascript',
  txt: 'plain',
  log: 'plain',
  md: 'markdown',
  csv: 'csv',
};
const BINARY = {
  json: 'application/json',
  map: 'application/json',
  webmanifest: 'application/manifest+json',
  xml: 'application/xml',
  yaml: 'application/yaml',
  yml: 'application/yaml',
  pdf: 'application/pdf',
  wasm: 'application/wasm',
  zip: 'application/zip',
  gz: 'application/gzip',
  svg: 'image/svg+xml',
  png: 'image/png',
  jpg: 'image/jpeg',
  jpeg: 'image/jpeg',
  gif: 'image/gif',
  webp: 'image/webp',
  avif: 'image/avif',
  ico: 'image/x-icon',
  mp3: 'audio/mpeg',
  wav: 'audio/wav',
  mp4: 'video/mp4',
  webm: 'video/webm',
  woff: 'font/woff',
  woff2: 'font/woff2',
  ttf: 'font/ttf',
};
/** Among a file's extras: the type that its uploader gave. */
export const TYPE_KEY = 'http content-type';

export const HTTP_STATUSES: Record<FileProblem, number> = {
  not_found: 404,
  denied: 403,
  exists: 405,
  no_space: 507,
  not_empty: 409,
  is_folder: 405,
  not_folder: 409,
  bad_name: 400,
  unavailable: 503,
};

export function mediaTypeOf({ name, extras }: Pick<Entry, 'name' | 'extras'>): string {
  const ending = /\.(\w+)$/.exec(name)?.[1]?.toLowerCase() ?? '';
  const text = own<string>(TEXT, ending);
  return (
    extras.get(TYPE_KEY) ??
    (text ? `text/${text}; charset=utf-8` : (own<string>(BINARY, ending) ?? 'application/octet-stream'))
  );
}

/** The path of a request's target or of a whole URL, decoded. Node gives each raw byte as one character. */
export function decodedPath(url: string): string {
  const raw = url.replace(/^[a-z]+:\/\/[^/?]*/i, '').replace(/\?.*/s, '');
  try {
    return decodeURIComponent(raw.replace(/[\x80-\xff]/g, (byte) => `%${byte.charCodeAt(0).toString(16)}`)) || '/';
  } catch {
    throw new FileError('bad_name');
  }
}

export function pathOfUrl(url: string): string {
  return cleanPath(decodedPath(url));
}

/** Everything but RFC 3986's unreserved characters is escaped. */
export function escapeName(name: string): string {
  return Buffer.from(name)
    .toString('latin1')
    .replace(/[^\w.~-]/g, (byte) => `%${byte.charCodeAt(0).toString(16).toUpperCase().padStart(2, '0')}`);
}

export function escapePath(path: string): string {
  return path.split('/').map(escapeName).join('/');
}

export function tagOf({ size, modifiedMs, content }: Entry): string {
  return `"${[Math.floor(modifiedMs), size, content?.serial ?? 0].map((part) => part.toString(36)).join('-')}"`;
}

export interface Version {
  tag: string;
  modifiedMs: number;
}

/** The status that conditional headers call for, if any (RFC 9110, 13.2.2). No version means that nothing is there. */
export function unmetCondition({ method, headers }: HttpRequest, version: Version | undefined): 304 | 412 | undefined {
  const lists = (tags: string): boolean =>
    version !== undefined &&
    tags.split(',').some((one) => one.trim() === '*' || one.replace(/^\s*W\/|[\s"]/g, '') === version.tag.slice(1, -1));
  const secondsSince = (date = ''): number =>
    Math.floor((version?.modifiedMs ?? Number.NaN) / 1000) - Date.parse(date) / 1000;
  const isRead = method === 'GET' || method === 'HEAD';
  const { 'if-match': match, 'if-none-match': noneMatch } = headers;
  if (match ? !lists(match) : secondsSince(headers['if-unmodified-since']) > 0) return 412;
  if (noneMatch) return lists(noneMatch) ? (isRead ? 304 : 412) : undefined;
  return isRead && secondsSince(headers['if-modified-since']) <= 0 ? 304 : undefined;
}

/** One range, as a start and an end past its last byte. Undefined asks for the whole, as a list of ranges does here. */
export function rangeOf(header: string | undefined, size: number): [number, number] | 'unsatisfiable' | undefined {
  const [, first, last] = /^bytes=(\d*)-(\d*)$/.exec(header?.trim() ?? '') ?? [];
  if ((!first && !last) || (first && last && Number(last) < Number(first))) return undefined;
  const start = first ? Number(first) : Math.max(0, size - Number(last));
  return start < size ? [start, first && last ? Math.min(Number(last) + 1, size) : size] : 'unsatisfiable';
}

/** It takes over the reader. With none, it answers a HEAD. */
export function fileResponse(
  request: HttpRequest,
  file: { size: number; reader?: Reader; version?: Version },
  more: HttpResponse['headers'],
): HttpResponse {
  const { size, reader, version } = file;
  const validators = version && { ETag: version.tag, 'Last-Modified': new Date(version.modifiedMs).toUTCString() };
  const headers = { 'Accept-Ranges': 'bytes', 'X-Content-Type-Options': 'nosniff', ...validators, ...more };
  const ifRange = request.headers['if-range'];
  const isStale = ifRange !== undefined && !Object.values(validators ?? {}).includes(String(ifRange));
  const range = isStale ? undefined : rangeOf(request.headers.range, size);
  const unmet = version && unmetCondition(request, version);
  if (unmet || range === 'unsatisfiable') {
    reader?.close();
    return {
      status: unmet ?? 416,
      headers: unmet ? { ...validators } : { 'Content-Range': `bytes */${size}` },
      body: Buffer.alloc(0),
    };
  }
  const [start, end] = range ?? [0, size];
  return {
    status: range ? 206 : 200,
    headers: range ? { ...headers, 'Content-Range': `bytes ${start}-${end - 1}/${size}` } : headers,
    body: reader?.stream(start, end) ?? (async function* () {})(),
    length: end - start,
  };
}
