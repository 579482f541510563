import {
  decodedPath,
  fileResponse,
  mediaTypeOf,
  TYPE_KEY,
  tagOf,
  unmetCondition,
} from '../../../kit/files/over-http.ts';
import { emptyResponse, openForHttp, xmlOf } from '../../../kit/files/per-request.ts';
import { Reader } from '../../../stores/tree/content.ts';
import { FileError, orMissing } from '../../../stores/tree/file-error.ts';
import { namesOf, parentOf } from '../../../stores/tree/paths.ts';
import type { Entry, Extras } from '../../../stores/tree/store.ts';
import { elementsIn, textIn } from '../../../wire/xml.ts';
import { type Call, expectBucket, fields, type Operation, pathOf, result } from './call.ts';
import { asS3Error, S3Error } from './errors.ts';
import { receive } from './payload.ts';

const MAX_DELETED = 1000;
const HEADER_KEY = 's3 header ';
/** Among a folder's extras: it was put as a key that ends in /, so it is an object and stays when it is empty. */
export const MARKER_KEY = 's3 marker';
export const TAG_KEY = 's3 etag';
const EMPTY_TAG = '"d41d8cd98f00b204e9800998ecf8427e"';
const KEPT_HEADER = /^(?:x-amz-meta-.+|cache-control|content-(?:disposition|encoding|language)|expires)$/;

/** An ETag with a dash in it is never taken for an MD5. */
export async function etagOf(entry: Entry): Promise<string> {
  if (entry.isFolder) return EMPTY_TAG;
  return (
    entry.extras.get(TAG_KEY) ??
    (entry.content ? `"${await entry.content.digest('md5')}"` : tagOf({ ...entry, modifiedMs: 0 }))
  );
}

export function extrasOf({ request: { headers } }: Call): Map<string, string> {
  const given = { ...headers, 'content-encoding': headers['content-encoding']?.replace(/,?\s*aws-chunked,?\s*/, '') };
  const kept = Object.entries(given).filter(([name, value]) => value && KEPT_HEADER.test(name));
  const extras = new Map(kept.map(([name, value]) => [HEADER_KEY + name, String(value)]));
  return headers['content-type'] ? extras.set(TYPE_KEY, headers['content-type']) : extras;
}

/** If-Match and If-None-Match on a write. */
async function checkConditions({ request, files }: Call, path: string): Promise<void> {
  const held = (request.headers['if-match'] || request.headers['if-none-match']) && files.store.find(path);
  if (unmetCondition(request, held ? { tag: await etagOf(held), modifiedMs: held.modifiedMs } : undefined))
    throw new S3Error(412, 'PreconditionFailed', 'A condition of the request does not hold');
}

async function open(
  { files }: Call,
  method: string,
  bucket: string,
  key: string,
): Promise<{ entry: Entry; reader?: Reader }> {
  const path = pathOf(bucket, key);
  const folder = key.endsWith('/') ? files.store.find(path) : undefined;
  if (folder?.extras.has(MARKER_KEY)) return { entry: folder };
  try {
    if (key.endsWith('/')) throw new FileError('not_found');
    return await openForHttp(files, method, path);
  } catch (error) {
    if (!(error instanceof FileError) || !['not_found', 'is_folder', 'not_folder'].includes(error.problem)) throw error;
    await expectBucket({ files, bucket });
    throw new S3Error(404, 'NoSuchKey', 'The specified key does not exist');
  }
}

export async function openSource(call: Call): Promise<{ entry: Entry; reader: Reader }> {
  const [, bucket, key] =
    /^\/?([^/]+)\/(.*[^/])$/s.exec(decodedPath(String(call.request.headers['x-amz-copy-source']))) ?? [];
  if (!bucket || !key) throw new S3Error(400, 'InvalidArgument', 'The source of a copy is a bucket and a key');
  return (await open(call, 'GET', bucket, key)) as { entry: Entry; reader: Reader };
}

export const getObject: Operation = async (call) => {
  const { request, query, bucket, key } = call;
  const { entry, reader } = await open(call, request.method, bucket, key);
  const kept = [...entry.extras].flatMap(([name, value]) =>
    name.startsWith(HEADER_KEY) ? [[name.slice(HEADER_KEY.length), value]] : [],
  );
  const asked = [...query].flatMap(([name, value]) =>
    /^response-(?:content-(?:type|disposition|language|encoding)|cache-control|expires)$/.test(name) &&
    /^[ -~]*$/.test(value)
      ? [[name.slice('response-'.length), value]]
      : [],
  );
  const headers = Object.fromEntries([['content-type', mediaTypeOf(entry)], ...kept, ...asked]);
  const response = fileResponse(
    request,
    { size: entry.size, reader, version: { tag: await etagOf(entry), modifiedMs: entry.modifiedMs } },
    headers,
  );
  if (response.status === 416) throw new S3Error(416, 'InvalidRange', 'The requested range is not satisfiable');
  if (response.status === 412) throw new S3Error(412, 'PreconditionFailed', 'A condition of the request does not hold');
  return response;
};

export const putObject: Operation = async (call) => {
  const { request, files, bucket, key } = call;
  const path = pathOf(bucket, key);
  await expectBucket(call);
  if (key.endsWith('/')) {
    await receive(call, {
      write(bytes) {
        if (bytes.length > 0) throw new S3Error(400, 'InvalidArgument', 'A key that ends in / cannot hold data');
      },
    });
    await files.makeFolder(path, { parents: true });
    files.change(path, { extras: new Map(files.store.find(path)?.extras).set(MARKER_KEY, '') });
    return emptyResponse(200, { ETag: EMPTY_TAG });
  }
  if (request.headers['x-amz-copy-source']) return copyObject(call, path);
  const draft = await files.upload(path, { parents: true });
  try {
    await receive(call, draft);
    const content = draft.finish();
    const reader = new Reader(content);
    content.release();
    return emptyResponse(200, { ETag: await keep(call, path, reader, extrasOf(call)).finally(() => reader.close()) });
  } finally {
    draft.discard();
  }
};

/** Gives the ETag. */
export async function keep(call: Call, path: string, reader: Reader, extras: Extras): Promise<string> {
  const tag = extras.get(TAG_KEY) ?? `"${await reader.content.digest('md5')}"`;
  await checkConditions(call, path);
  await call.files.write(path, reader, { parents: true, extras });
  return tag;
}

async function copyObject(call: Call, path: string): ReturnType<Operation> {
  const { entry, reader } = await openSource(call);
  const extras = new Map(
    call.request.headers['x-amz-metadata-directive'] === 'REPLACE' ? extrasOf(call) : entry.extras,
  );
  extras.delete(TAG_KEY);
  const ETag = await keep(call, path, reader, extras).finally(() => reader.close());
  return result('CopyObjectResult', fields({ ETag, LastModified: new Date().toISOString() }));
}

/** S3 has no folders, so one that only its keys implied goes with the last of them. */
async function remove({ files, bucket }: Call, key: string): Promise<void> {
  const { store } = files;
  const path = pathOf(bucket, key);
  const held = store.find(path);
  if (!key || (held && held.isFolder !== key.endsWith('/'))) return;
  await files.remove(path).catch((error: unknown) => {
    if (!(error instanceof FileError && error.problem === 'not_empty')) return orMissing(error);
    return files.change(path, { extras: new Map([...(held?.extras ?? [])].filter(([name]) => name !== MARKER_KEY)) });
  });
  for (let at = parentOf(path); held && namesOf(at).length > 1; at = parentOf(at)) {
    if (store.find(at)?.extras.size !== 0 || !store.isEmpty(at)) break;
    store.remove(at);
  }
}

export const deleteObject: Operation = async (call) => {
  await expectBucket(call);
  await remove(call, call.key);
  return emptyResponse(204);
};

export const deleteObjects: Operation = async (call) => {
  await expectBucket(call);
  await receive(call, { write() {} });
  const root = xmlOf(call.request.body);
  const keys = elementsIn(root, 'Object').map((object) => textIn(object, 'Key'));
  if (keys.length > MAX_DELETED) throw new S3Error(400, 'MalformedXML', `Name at most ${MAX_DELETED} keys`);
  const outcomes: string[] = [];
  for (const Key of keys) {
    const failure = await remove(call, Key).then(() => undefined, asS3Error);
    if (failure) outcomes.push(`<Error>${fields({ Key, Code: failure.code, Message: failure.message })}</Error>`);
    else if (textIn(root, 'Quiet') !== 'true') outcomes.push(`<Deleted>${fields({ Key })}</Deleted>`);
  }
  return result('DeleteResult', ...outcomes);
};
