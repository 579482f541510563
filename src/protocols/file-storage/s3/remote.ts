// Buckets and keys as folders and files, for the client.
import { MAX_LISTED, type RemoteEntry, type RemoteFiles } from '../../../kit/files/client.ts';
import { escapePath } from '../../../kit/files/over-http.ts';
import { FileError, orMissing } from '../../../stores/tree/file-error.ts';
import { cleanPath, nameOf, namesOf } from '../../../stores/tree/paths.ts';
import type { OutgoingRequest, StreamedResponse } from '../../../transport/http-client.ts';
import { OverLimit } from '../../../wire/fault.ts';
import { elementsIn, parseXml, textIn, type XmlElement } from '../../../wire/xml.ts';

const MAX_PAGES = 1000;

interface Request {
  query?: Record<string, string>;
  headers?: Record<string, string>;
  body?: OutgoingRequest['body'];
}

export interface Endpoint {
  /** Rejects unless the status is a success. */
  start(method: string, path: string, request?: Request): Promise<StreamedResponse>;
  gather(chunks: AsyncIterable<Buffer>): Promise<Buffer>;
}

function folder(name: string): RemoteEntry {
  return { name, isFolder: true, size: 0 };
}

export function remoteFiles({ start, gather }: Endpoint): RemoteFiles {
  const ask = async (...request: Parameters<typeof start>): Promise<Buffer> => gather((await start(...request)).chunks);
  const xml = async (...request: Parameters<typeof start>): Promise<XmlElement> =>
    parseXml((await ask(...request)).toString());
  const isBucket = (path: string): boolean => namesOf(path).length === 1;

  async function list(given: string): Promise<RemoteEntry[]> {
    const [bucket, ...names] = namesOf(cleanPath(given));
    if (!bucket)
      return elementsIn(elementsIn(await xml('GET', '/'), 'Buckets')[0]).map((one) => folder(textIn(one, 'Name')));
    const prefix = names.map((name) => `${name}/`).join('');
    const entries: RemoteEntry[] = [];
    for (let token = '', pages = 0; pages === 0 || token; pages++) {
      if (entries.length > MAX_LISTED || pages > MAX_PAGES) throw new OverLimit(`a listing is over ${MAX_LISTED} keys`);
      const page = await xml('GET', `/${bucket}`, {
        query: { 'list-type': '2', delimiter: '/', prefix, ...(token && { 'continuation-token': token }) },
      });
      for (const one of elementsIn(page, 'CommonPrefixes'))
        entries.push(folder(textIn(one, 'Prefix').slice(prefix.length, -1)));
      for (const one of elementsIn(page, 'Contents')) {
        const name = textIn(one, 'Key').slice(prefix.length);
        entries.push({
          name,
          isFolder: false,
          size: Number(textIn(one, 'Size')),
          modifiedMs: Date.parse(textIn(one, 'LastModified')),
        });
      }
      token = textIn(page, 'NextContinuationToken');
    }
    if (prefix && entries.length === 0) throw new FileError('not_found');
    return entries.filter(({ name }) => name);
  }

  async function stat(given: string): Promise<RemoteEntry> {
    const path = cleanPath(given);
    const head = namesOf(path).length > 1 ? await start('HEAD', path).catch(orMissing) : undefined;
    if (!head) return list(path).then(() => folder(nameOf(path)));
    await gather(head.chunks);
    return {
      name: nameOf(path),
      isFolder: false,
      size: Number(head.headers['content-length']),
      modifiedMs: Date.parse(head.headers['last-modified'] ?? ''),
    };
  }

  function objectPath(given: string): string {
    if (namesOf(cleanPath(given)).length < 2)
      throw new FileError('is_folder', 'a file needs a path such as /bucket/key');
    return cleanPath(given);
  }

  return {
    list,
    stat,
    async *read(path) {
      yield* (await start('GET', objectPath(path))).chunks;
    },
    write: async (path, body) => void (await ask('PUT', objectPath(path), { body })),
    async remove(given) {
      const path = cleanPath(given);
      const { isFolder } = await stat(path);
      if (isFolder && (await list(path)).length > 0) throw new FileError('not_empty');
      await ask('DELETE', isFolder && !isBucket(path) ? `${path}/` : path);
    },
    async rename(from, to) {
      const [source, target] = [objectPath(from), objectPath(to)];
      if (source === target) return;
      // A copy can fail after its 200 has been sent.
      const copied = await xml('PUT', target, { headers: { 'x-amz-copy-source': escapePath(source) } });
      if (copied.name !== 'CopyObjectResult') throw new FileError('unavailable');
      await ask('DELETE', source);
    },
    makeFolder: async (path) =>
      void (await ask('PUT', isBucket(cleanPath(path)) ? cleanPath(path) : `${objectPath(path)}/`)),
  };
}
