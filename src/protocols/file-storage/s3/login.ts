// What a request claims: an access key, and a proof of its secret.

import { createHmac } from 'node:crypto';
import { isSameProof } from '../../../base/proofs.ts';
import { decodedPath, escapePath } from '../../../kit/files/over-http.ts';
import type { HttpRequest } from '../../../transport/http-server.ts';
import { S3Error } from './errors.ts';
import { ALGORITHM, type Signing, signRequest, UNSIGNED } from './signature.ts';

const MAX_SKEW_MS = 15 * 60_000;
const MAX_EXPIRY_SECS = 7 * 86_400;
const HEADER = /^AWS4-HMAC-SHA256 +Credential=([^,\s]+), *SignedHeaders=([^,\s]+), *Signature=(\w+)$/;
/** The query names that Version 2 signs. */
const SUBRESOURCE = /^(?:acl|delete|location|partNumber|uploadId|uploads|versionId|tagging|response-.+)$/;

export interface Claim {
  accessKey: string;
  /** What a chunk's signature follows from. */
  seed?: Signing & { signature: string };
  proves(secret: string): boolean;
  /** Throws if it is too old, too new, or leaves out what must be signed. */
  checkTerms(): void;
}

function expired(): S3Error {
  return new S3Error(403, 'AccessDenied', 'Request has expired');
}

function version4({ method, url, headers }: HttpRequest, query: URLSearchParams): Claim {
  const isPresigned = !headers.authorization;
  const given = isPresigned
    ? ['Credential', 'SignedHeaders', 'Signature'].map((name) => query.get(`X-Amz-${name}`))
    : HEADER.exec(String(headers.authorization))?.slice(1);
  const [credential, names, signature] = given ?? [];
  const [, accessKey, scope] = /^(.+)\/(\d{8}\/[^/]*\/s3\/aws4_request)$/.exec(credential ?? '') ?? [];
  const time = String(isPresigned ? query.get('X-Amz-Date') : headers['x-amz-date']);
  const ms = Date.parse(time.replace(/^(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)Z$/, '$1-$2-$3T$4:$5:$6Z'));
  if (!accessKey || !scope || !names || !signature || Number.isNaN(ms))
    throw new S3Error(400, 'AuthorizationHeaderMalformed', `Sign the request with ${ALGORITHM}`);
  const signed = {
    time,
    scope,
    method,
    query: [...query].filter(([name]) => name !== 'X-Amz-Signature'),
    headers: names.split(';').map((name) => [name, String(headers[name] ?? '')] as const),
    payload: String(headers['x-amz-content-sha256'] ?? UNSIGNED),
  };
  // Clients differ on whether the path is signed as it is sent or as it ought to be.
  const paths = [url.replace(/\?.*/s, ''), escapePath(decodedPath(url))];
  return {
    accessKey,
    seed: { time, scope, signature },
    proves: (secret) => paths.some((path) => isSameProof(signRequest(secret, { ...signed, path }), signature)),
    checkTerms() {
      const lifeSecs = Number(query.get('X-Amz-Expires'));
      if (isPresigned && !(lifeSecs <= MAX_EXPIRY_SECS && Date.now() <= ms + lifeSecs * 1000)) throw expired();
      if (ms - Date.now() > MAX_SKEW_MS || (!isPresigned && Date.now() - ms > MAX_SKEW_MS))
        throw new S3Error(403, 'RequestTimeTooSkewed', "The request's time is too far from the server's");
      const unsigned = Object.keys(headers).find(
        (name) => /^(?:host$|x-amz-(?!content-sha256))/.test(name) && !names.split(';').includes(name),
      );
      if (unsigned) throw new S3Error(403, 'AccessDenied', `${unsigned} is not signed`);
    },
  };
}

/** boto3 still presigns with Version 2 unless it is told otherwise. */
function version2({ method, headers }: HttpRequest, query: URLSearchParams, resource: string): Claim {
  const expires = query.get('Expires') ?? '';
  const amz = Object.entries({ ...Object.fromEntries(query), ...headers }).filter(([name]) =>
    name.startsWith('x-amz-'),
  );
  const parts = [...query]
    .filter(([name]) => SUBRESOURCE.test(name))
    .sort()
    .map(([name, value]) => (value ? `${name}=${value}` : name));
  const text = [
    method,
    headers['content-md5'] ?? '',
    headers['content-type'] ?? '',
    expires,
    ...amz.sort().map(([name, value]) => `${name}:${value}`),
    parts.length > 0 ? `${resource}?${parts.join('&')}` : resource,
  ].join('\n');
  return {
    accessKey: query.get('AWSAccessKeyId') ?? '',
    proves: (secret) =>
      isSameProof(createHmac('sha1', secret).update(text).digest('base64'), query.get('Signature') ?? ''),
    checkTerms() {
      if (!(Date.now() <= Number(expires) * 1000)) throw expired();
    },
  };
}

/** `resource` is the escaped path, with the bucket in it. Undefined is an anonymous request. */
export function claimOf(request: HttpRequest, query: URLSearchParams, resource: string): Claim | undefined {
  if (request.headers.authorization || query.has('X-Amz-Credential')) return version4(request, query);
  return query.has('AWSAccessKeyId') ? version2(request, query, resource) : undefined;
}
