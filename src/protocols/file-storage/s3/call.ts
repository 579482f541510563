import type { Files } from '../../../kit/files/files.ts';
import { xmlResponse } from '../../../kit/files/per-request.ts';
import { cleanPath } from '../../../stores/tree/paths.ts';
import type { HttpRequest, HttpResponse } from '../../../transport/http-server.ts';
import { escapeXml } from '../../../wire/xml.ts';
import { noSuchBucket, S3Error } from './errors.ts';
import type { Claim } from './login.ts';

const MAX_KEY_BYTES = 1024;

/** One request, from a peer who may make it. */
export interface Call {
  request: HttpRequest;
  query: URLSearchParams;
  files: Files;
  bucket: string;
  key: string;
  /** Present where chunks' signatures are checked. */
  signer?: { secret: string; seed: Claim['seed'] };
}

export type Operation = (call: Call) => Promise<HttpResponse>;

/** A key that is not already a clean path could pass for another key, or for another bucket's. */
export function pathOf(bucket: string, key = ''): string {
  const path = `/${bucket}/${key}`.replace(/\/$/, '');
  if (Buffer.byteLength(key) > MAX_KEY_BYTES) throw new S3Error(400, 'KeyTooLongError', 'Your key is too long');
  if (cleanPath(path) !== path) throw new S3Error(400, 'InvalidArgument', 'A key cannot have an empty, . or .. part');
  return path;
}

export async function expectBucket({ files, bucket }: Pick<Call, 'files' | 'bucket'>): Promise<void> {
  const path = pathOf(bucket);
  if (!(files.store.find(path) ?? (await files.find(path)))?.isFolder) throw noSuchBucket();
}

/** One element for each value that is given. */
export function fields(values: Record<string, string | number | boolean | null | undefined>): string {
  return Object.entries(values)
    .map(([name, value]) =>
      value === undefined || value === null ? '' : `<${name}>${escapeXml(String(value))}</${name}>`,
    )
    .join('');
}

export function result(name: string, ...parts: string[]): HttpResponse {
  return xmlResponse(200, `<${name} xmlns="http://s3.amazonaws.com/doc/2006-03-01/">${parts.join('')}</${name}>`);
}
