import type { Files } from '../../../kit/files/files.ts';
import { escapePath } from '../../../kit/files/over-http.ts';
import { emptyResponse } from '../../../kit/files/per-request.ts';
import { orMissing } from '../../../stores/tree/file-error.ts';
import { childOf } from '../../../stores/tree/paths.ts';
import type { Entry } from '../../../stores/tree/store.ts';
import { expectBucket, fields, type Operation, pathOf, result } from './call.ts';
import { noSuchBucket, S3Error } from './errors.ts';
import { etagOf, MARKER_KEY } from './objects.ts';

const MAX_KEYS = 1000;
/** A model that invents a folder in every folder would otherwise never finish a recursive listing. */
const MAX_INVENTED_FOLDERS = 8;

interface Wanted {
  prefix: string;
  delimiter: string;
  after: string;
}

function compare(a: string, b: string): number {
  return Buffer.compare(Buffer.from(a), Buffer.from(b));
}

/** Keys in byte order. With / as the delimiter, a folder stands for all that is in it. */
async function* keysIn(
  files: Files,
  path: string,
  start: string,
  wanted: Wanted,
  budget: { folders: number },
): AsyncGenerator<[string, Entry]> {
  const { prefix, delimiter, after } = wanted;
  const isImagined = files.store.find(path)?.isFolder && files.store.standingOf(path) === 'imagined';
  const entries =
    isImagined && budget.folders-- <= 0 ? files.store.list(path) : await files.list(path).catch(orMissing);
  if (!entries && !start) throw noSuchBucket();
  const keyed = (entries ?? []).map((entry): [string, Entry] => [
    `${start}${entry.name}${entry.isFolder ? '/' : ''}`,
    entry,
  ]);
  for (const [key, entry] of keyed.sort(([a], [b]) => compare(a, b))) {
    const fits = key.startsWith(prefix);
    const isRolledUp = delimiter === '/' && fits && key !== prefix;
    if (fits && (!entry.isFolder || isRolledUp || entry.extras.has(MARKER_KEY))) yield [key, entry];
    const mayHold = (fits || prefix.startsWith(key)) && (compare(key, after) > 0 || after.startsWith(key));
    if (entry.isFolder && !isRolledUp && mayHold) yield* keysIn(files, childOf(path, entry.name), key, wanted, budget);
  }
}

export const listObjects: Operation = async ({ files, bucket, query }) => {
  const isV2 = query.get('list-type') === '2';
  const token = query.get('continuation-token');
  const [prefix, delimiter] = [query.get('prefix') ?? '', query.get('delimiter') ?? ''];
  const startAfter = query.get(isV2 ? 'start-after' : 'marker');
  const after = token ? Buffer.from(token, 'base64url').toString() : (startAfter ?? '');
  if (!/^\d+$/.test(query.get('max-keys') ?? '0'))
    throw new S3Error(400, 'InvalidArgument', 'max-keys must be a number');
  const most = Math.min(Number(query.get('max-keys') ?? MAX_KEYS), MAX_KEYS);
  const encodes = query.get('encoding-type') === 'url';
  const shown = (text: string | null): string | null => (encodes && text ? escapePath(text) : text);
  const [contents, prefixes]: [string[], string[]] = [[], []];
  let [last, isTruncated] = [after, false];
  for await (const [key, entry] of keysIn(
    files,
    pathOf(bucket),
    '',
    { prefix, delimiter, after },
    { folders: MAX_INVENTED_FOLDERS },
  )) {
    const cut = delimiter ? key.indexOf(delimiter, prefix.length) : -1;
    const name = cut < 0 ? key : key.slice(0, cut + delimiter.length);
    if (compare(name, last) <= 0) continue;
    isTruncated = most > 0 && contents.length + prefixes.length === most;
    if (isTruncated || most === 0) break;
    last = name;
    const LastModified = new Date(entry.modifiedMs).toISOString();
    if (cut >= 0) prefixes.push(`<CommonPrefixes>${fields({ Prefix: shown(name) })}</CommonPrefixes>`);
    else
      contents.push(
        `<Contents>${fields({ Key: shown(key), LastModified, ETag: await etagOf(entry), Size: entry.size, StorageClass: 'STANDARD' })}</Contents>`,
      );
  }
  const paging = isV2
    ? {
        KeyCount: contents.length + prefixes.length,
        ContinuationToken: token,
        StartAfter: shown(startAfter),
        NextContinuationToken: isTruncated ? Buffer.from(last).toString('base64url') : null,
      }
    : { Marker: shown(after), NextMarker: isTruncated ? shown(last) : null };
  const head = {
    Name: bucket,
    Prefix: shown(prefix),
    Delimiter: shown(delimiter || null),
    MaxKeys: most,
    EncodingType: encodes ? 'url' : null,
    IsTruncated: isTruncated,
  };
  return result('ListBucketResult', fields({ ...head, ...paging }), ...contents, ...prefixes);
};

export const listBuckets: Operation = async ({ files }) => {
  const buckets = (await files.list('/'))
    .filter(({ isFolder }) => isFolder)
    .map(
      ({ name, modifiedMs }) =>
        `<Bucket>${fields({ Name: name, CreationDate: new Date(modifiedMs).toISOString() })}</Bucket>`,
    );
  return result(
    'ListAllMyBucketsResult',
    `<Owner>${fields({ ID: 'owner' })}</Owner><Buckets>${buckets.join('')}</Buckets>`,
  );
};

export const createBucket: Operation = async ({ files, bucket }) => {
  if (!files.store.find(pathOf(bucket)) && !/^[a-z\d][a-z\d.-]{1,61}[a-z\d]$/.test(bucket))
    throw new S3Error(400, 'InvalidBucketName', 'The specified bucket is not valid');
  await files.makeFolder(pathOf(bucket));
  return emptyResponse(200, { Location: escapePath(pathOf(bucket)) });
};

export const deleteBucket: Operation = async (call) => {
  await expectBucket(call);
  await call.files.remove(pathOf(call.bucket), { only: 'folder' });
  return emptyResponse(204);
};
