// An upload's bytes, taken out of aws-chunked framing and checked against what its headers promise.

import { createHash } from 'node:crypto';
import { crc32 } from 'node:zlib';
import { isSameProof } from '../../../base/proofs.ts';
import type { Draft } from '../../../stores/tree/draft.ts';
import { PeerFault } from '../../../wire/fault.ts';
import { StreamReader } from '../../../wire/stream-reader.ts';
import type { Call } from './call.ts';
import { S3Error } from './errors.ts';
import { ALGORITHM, sha256, sign } from './signature.ts';

const PIECE_BYTES = 256 * 1024;
const MAX_TRAILERS = 16;

function broken(): S3Error {
  return new S3Error(400, 'IncompleteBody', 'The chunks of the body are malformed');
}

async function* unchunked(
  source: AsyncIterator<Buffer> | Iterator<Buffer>,
  signer: Call['signer'],
  trailers: Map<string, string>,
): AsyncGenerator<Buffer> {
  const reader = new StreamReader(async () => (await source.next()).value);
  const line = (): Promise<string | undefined> => reader.readLine({ maxBytes: 1024 });
  for (let size = -1, last = signer?.seed?.signature ?? ''; size !== 0; ) {
    const [, digits, signature = ''] = /^([\da-f]{1,12})(?:;chunk-signature=(\w+))?$/i.exec((await line()) ?? '') ?? [];
    if (!digits) throw broken();
    size = Number.parseInt(digits, 16);
    const hash = createHash('sha256');
    for (let left = size; left > 0; left -= PIECE_BYTES) {
      const piece = await reader.readExactly(Math.min(left, PIECE_BYTES));
      if (!piece) throw broken();
      if (signer) hash.update(piece);
      yield piece;
    }
    if (
      signer?.seed &&
      !isSameProof(
        signature,
        sign(signer.secret, signer.seed, `${ALGORITHM}-PAYLOAD`, last, sha256(''), hash.digest('hex')),
      )
    )
      throw new S3Error(403, 'SignatureDoesNotMatch', "A chunk's signature is wrong");
    last = signature;
    if (size > 0 && (await line()) !== '') throw broken();
  }
  for (let text = await line(), count = 0; text !== undefined; text = await line()) {
    if (++count > MAX_TRAILERS) throw broken();
    trailers.set(text.replace(/:.*/s, '').toLowerCase(), text.replace(/^[^:]*:\s*/, ''));
  }
}

export async function receive({ request, signer }: Call, into: Pick<Draft, 'write'>): Promise<void> {
  const { headers, upload, body } = request;
  const promised = String(headers['x-amz-content-sha256']);
  const trailers = new Map<string, string>();
  const raw = upload?.[Symbol.asyncIterator]() ?? [body].values();
  const isChunked = promised.startsWith('STREAMING-');
  const chunks = isChunked
    ? unchunked(raw, promised.includes('HMAC') ? signer : undefined, trailers)
    : (upload ?? [body]);
  const sha = /^[\da-f]{64}$/.test(promised) ? createHash('sha256') : undefined;
  const md5 = headers['content-md5'] ? createHash('md5') : undefined;
  let [crc, size] = [0, 0];
  try {
    for await (const chunk of chunks) {
      into.write(chunk);
      sha?.update(chunk);
      md5?.update(chunk);
      if (chunk.length > 0) crc = crc32(chunk, crc);
      size += chunk.length;
    }
  } catch (error) {
    throw error instanceof PeerFault ? broken() : error;
  } finally {
    await raw.return?.();
  }
  const givenCrc = Buffer.from(
    String(headers['x-amz-checksum-crc32'] ?? trailers.get('x-amz-checksum-crc32') ?? ''),
    'base64',
  );
  if (isChunked && size !== Number(headers['x-amz-decoded-content-length'] ?? size)) throw broken();
  if (sha && sha.digest('hex') !== promised)
    throw new S3Error(400, 'XAmzContentSHA256Mismatch', 'The body is not the one that was signed');
  if (
    (md5 && md5.digest('base64') !== headers['content-md5']) ||
    (givenCrc.length === 4 && givenCrc.readUInt32BE() !== crc)
  )
    throw new S3Error(400, 'BadDigest', 'The body does not match its checksum');
}
