import { createHash, randomUUID } from 'node:crypto';
import { rangeOf } from '../../../kit/files/over-http.ts';
import { emptyResponse, xmlOf } from '../../../kit/files/per-request.ts';
import { type Content, Reader } from '../../../stores/tree/content.ts';
import { Draft } from '../../../stores/tree/draft.ts';
import type { FileStore } from '../../../stores/tree/store.ts';
import { elementsIn, textIn } from '../../../wire/xml.ts';
import { type Call, expectBucket, fields, type Operation, pathOf, result } from './call.ts';
import { S3Error } from './errors.ts';
import { extrasOf, keep, openSource, TAG_KEY } from './objects.ts';
import { receive } from './payload.ts';

const MAX_UPLOADS = 1000;
const MAX_PARTS = 10_000;
const MAX_IDLE_MS = 3_600_000;
/** What a part costs against the quota, beside its bytes. */
const PART_BYTES = 512;

interface Upload {
  id: string;
  bucket: string;
  key: string;
  extras: Map<string, string>;
  parts: Map<number, Content>;
  /** The parts, joined. It is kept while a completion that was refused may be tried again. */
  whole?: Content;
  startedAt: number;
  touchedAt: number;
}

const byStore = new WeakMap<FileStore, Map<string, Upload>>();

function dropParts({ spool }: FileStore, { parts }: Upload): void {
  for (const part of parts.values()) part.release();
  spool.charge(-PART_BYTES * parts.size);
  parts.clear();
}

function drop(store: FileStore, upload: Upload): void {
  if (!byStore.get(store)?.delete(upload.id)) return;
  dropParts(store, upload);
  upload.whole?.release();
}

/** Those that have not been abandoned. */
export function uploadsIn(store: FileStore): Map<string, Upload> {
  const uploads = byStore.get(store) ?? new Map<string, Upload>();
  byStore.set(store, uploads);
  for (const upload of uploads.values()) if (Date.now() - upload.touchedAt > MAX_IDLE_MS) drop(store, upload);
  return uploads;
}

function uploadOf({ files, query, bucket, key }: Call): Upload {
  const upload = uploadsIn(files.store).get(query.get('uploadId') ?? '');
  if (upload?.bucket !== bucket || upload.key !== key)
    throw new S3Error(404, 'NoSuchUpload', 'The specified upload does not exist');
  return Object.assign(upload, { touchedAt: Date.now() });
}

export const startUpload: Operation = async (call) => {
  const { files, bucket, key } = call;
  pathOf(bucket, `${key}${key.endsWith('/') ? '/' : ''}`);
  await expectBucket(call);
  const uploads = uploadsIn(files.store);
  if (uploads.size >= MAX_UPLOADS) throw new S3Error(503, 'SlowDown', 'Too many uploads are unfinished');
  const [id, now] = [randomUUID(), Date.now()];
  uploads.set(id, { id, bucket, key, extras: extrasOf(call), parts: new Map(), startedAt: now, touchedAt: now });
  return result('InitiateMultipartUploadResult', fields({ Bucket: bucket, Key: key, UploadId: id }));
};

async function copyPart(call: Call, draft: Draft): Promise<void> {
  const { reader } = await openSource(call);
  const range = rangeOf(call.request.headers['x-amz-copy-source-range']?.toString(), reader.size);
  if (range !== 'unsatisfiable') return draft.writeAll(reader.stream(...(range ?? [0, reader.size])));
  reader.close();
  throw new S3Error(416, 'InvalidRange', 'The requested range is not satisfiable');
}

export const putPart: Operation = async (call) => {
  const { files, query, request, bucket, key } = call;
  const number = Number(query.get('partNumber'));
  if (!Number.isInteger(number) || number < 1 || number > MAX_PARTS)
    throw new S3Error(400, 'InvalidArgument', `A part number is from 1 to ${MAX_PARTS}`);
  uploadOf(call);
  const isCopy = request.headers['x-amz-copy-source'] !== undefined;
  const path = pathOf(bucket, key);
  const draft = await files.upload(path, { parents: true });
  try {
    await (isCopy ? copyPart(call, draft) : receive(call, draft));
    const { parts } = uploadOf(call);
    files.store.spool.charge(parts.has(number) ? 0 : PART_BYTES, files.store.find(path)?.size);
    const part = draft.finish();
    parts.get(number)?.release();
    parts.set(number, part);
    const ETag = `"${await part.digest('md5')}"`;
    return isCopy
      ? result('CopyPartResult', fields({ ETag, LastModified: new Date().toISOString() }))
      : emptyResponse(200, { ETag });
  } finally {
    draft.discard();
  }
};

async function join(call: Call, upload: Upload): Promise<Content> {
  const { store } = call.files;
  const named = elementsIn(xmlOf(call.request.body), 'Part');
  if (named.length === 0) throw new S3Error(400, 'MalformedXML', 'Name at least one part');
  const held = [...upload.parts.values()].reduce((sum, { size }) => sum + size + PART_BYTES, 0);
  const draft = new Draft(store.spool, held + (store.find(pathOf(upload.bucket, upload.key))?.size ?? 0));
  const tags = createHash('md5');
  try {
    let last = 0;
    for (const element of named) {
      const number = Number(textIn(element, 'PartNumber'));
      if (number <= last) throw new S3Error(400, 'InvalidPartOrder', 'The parts must be in ascending order');
      last = number;
      const part = upload.parts.get(number);
      const tag = textIn(element, 'ETag').replace(/["\s]/g, '');
      if (!part || tag !== (await part.digest('md5')))
        throw new S3Error(400, 'InvalidPart', 'A part is missing, or has another ETag');
      tags.update(tag, 'hex');
      await draft.writeAll(new Reader(part).stream());
    }
    if (uploadOf(call).whole) throw new S3Error(409, 'OperationAborted', 'The upload is being completed');
    upload.extras.set(TAG_KEY, `"${tags.digest('hex')}-${named.length}"`);
    upload.whole = draft.finish();
    dropParts(store, upload);
    return upload.whole;
  } finally {
    draft.discard();
  }
}

export const completeUpload: Operation = async (call) => {
  const upload = uploadOf(call);
  await receive(
    { ...call, request: { ...call.request, headers: { ...call.request.headers, 'x-amz-checksum-crc32': undefined } } },
    { write() {} },
  );
  const reader = new Reader(upload.whole ?? (await join(call, upload)));
  const ETag = await keep(call, pathOf(call.bucket, call.key), reader, upload.extras).finally(() => reader.close());
  drop(call.files.store, upload);
  return result('CompleteMultipartUploadResult', fields({ Bucket: call.bucket, Key: call.key, ETag }));
};

export const abortUpload: Operation = async (call) => {
  drop(call.files.store, uploadOf(call));
  return emptyResponse(204);
};

export const listParts: Operation = async (call) => {
  const { id, parts, touchedAt } = uploadOf(call);
  const listed: string[] = [];
  for (const [PartNumber, part] of [...parts].sort(([a], [b]) => a - b)) {
    const ETag = `"${await part.digest('md5')}"`;
    listed.push(
      `<Part>${fields({ PartNumber, ETag, Size: part.size, LastModified: new Date(touchedAt).toISOString() })}</Part>`,
    );
  }
  return result(
    'ListPartsResult',
    fields({ Bucket: call.bucket, Key: call.key, UploadId: id, IsTruncated: false }),
    ...listed,
  );
};

export const listUploads: Operation = async (call) => {
  await expectBucket(call);
  const listed = [...uploadsIn(call.files.store).values()]
    .filter(({ bucket, key }) => bucket === call.bucket && key.startsWith(call.query.get('prefix') ?? ''))
    .map(
      ({ key, id, startedAt }) =>
        `<Upload>${fields({ Key: key, UploadId: id, Initiated: new Date(startedAt).toISOString() })}</Upload>`,
    );
  return result('ListMultipartUploadsResult', fields({ Bucket: call.bucket, IsTruncated: false }), ...listed);
};
