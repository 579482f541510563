import { z } from 'zod';
import { connected, defineClient } from '../../../kit/client.ts';
import {
  fileActions,
  fileClientEvents,
  fileClientParams,
  performFileStep,
  type RemoteEntry,
  type RemoteFiles,
} from '../../../kit/files/client.ts';
import { decodedPath, escapePath, HTTP_STATUSES } from '../../../kit/files/over-http.ts';
import { basePath, homeOf, hostHeader, httpClientParams, httpOrigin } from '../../../kit/to-http.ts';
import { FileError, type FileProblem } from '../../../stores/tree/file-error.ts';
import { cleanPath } from '../../../stores/tree/paths.ts';
import { formatAddress } from '../../../transport/address.ts';
import type { OutgoingRequest } from '../../../transport/http-client.ts';
import { elementsIn, parseXml, textIn, type XmlElement } from '../../../wire/xml.ts';

const WANTED = Buffer.from(
  '<propfind xmlns="DAV:"><prop><resourcetype/><getcontentlength/><getlastmodified/></prop></propfind>',
);
const NO_BODY = Buffer.alloc(0);

function entryOf(response: XmlElement): RemoteEntry & { path: string } {
  const path = decodedPath(Buffer.from(textIn(response, 'href').trim()).toString('latin1')).replace(/\/$/, '');
  const properties = elementsIn(response, 'propstat').filter((stat) => / 200\b/.test(textIn(stat, 'status')));
  const find = (name: string): XmlElement | undefined =>
    properties.flatMap((stat) => elementsIn(elementsIn(stat, 'prop')[0], name))[0];
  return {
    path,
    name: path.slice(path.lastIndexOf('/') + 1),
    isFolder: elementsIn(find('resourcetype'), 'collection').length > 0,
    size: Number(textIn(find('getcontentlength'))),
    modifiedMs: Date.parse(textIn(find('getlastmodified'))),
  };
}

function problemOf(status: number): FileProblem {
  if (status === 409) return 'not_found';
  const known = Object.entries(HTTP_STATUSES).find(([, one]) => one === status)?.[0] as FileProblem | undefined;
  return known ?? (status >= 500 ? 'unavailable' : status === 413 ? 'no_space' : 'denied');
}

export default defineClient({
  port: ({ tls_enabled }) => (tls_enabled ? 443 : 80),
  replySecs: 120,
  params: {
    username: z.string().optional().describe('For Basic authentication.'),
    password: z.string().optional(),
    ...httpClientParams,
    ...fileClientParams,
  },
  events: { webdav_connected: connected, ...fileClientEvents },
  actions: fileActions,
  async connect(link) {
    const { username, password = '' } = link.params;
    const home = homeOf(link);
    const origin = httpOrigin(link, home);
    const login = username !== undefined && {
      Authorization: `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}`,
    };
    const targetOf = (path: string): string => basePath(home) + escapePath(cleanPath(path));
    const start = async (
      method: string,
      path: string,
      more = {},
      body: OutgoingRequest['body'] = NO_BODY,
    ): Promise<AsyncIterable<Buffer>> => {
      const { status, chunks } = await origin.stream({
        method,
        path,
        headers: { Host: hostHeader(home), ...login, ...more },
        body,
      });
      if (status < 300 && (status !== 207 || method === 'PROPFIND')) return chunks;
      await origin.gather(chunks);
      if (status === 401) throw new Error('the server refused the login');
      throw new FileError(problemOf(status), `the server said ${status}`);
    };
    const ask = async (...request: Parameters<typeof start>): Promise<Buffer> => origin.gather(await start(...request));
    const find = async (target: string, Depth: string): Promise<(RemoteEntry & { path: string })[]> => {
      const xml = await ask('PROPFIND', target, { Depth, 'Content-Type': 'application/xml' }, WANTED);
      return elementsIn(parseXml(xml.toString()), 'response').map(entryOf);
    };
    const folderOf = (path: string): string => targetOf(path).replace(/\/?$/, '/');
    const isFolderAt = (path: string): Promise<boolean> =>
      remote.stat(path).then(
        ({ isFolder }) => isFolder,
        (error: unknown) => (error instanceof FileError ? false : Promise.reject(error)),
      );
    const remote: RemoteFiles = {
      async list(path) {
        const entries = await find(folderOf(path), '1');
        const own = entries.find((entry) => `${entry.path}/` === decodedPath(folderOf(path)));
        if (own && !own.isFolder) throw new FileError('not_folder');
        return entries.filter((entry) => entry !== own);
      },
      async stat(path) {
        const [entry] = await find(targetOf(path), '0');
        if (!entry) throw new FileError('not_found');
        return entry;
      },
      async *read(path) {
        // GET of a folder gives a page about it.
        if (await isFolderAt(path)) throw new FileError('is_folder');
        yield* await start('GET', targetOf(path));
      },
      write: async (path, source) => void (await ask('PUT', targetOf(path), {}, source)),
      async remove(path) {
        // DELETE takes a whole tree, which the other protocols' remove never does.
        const { isFolder } = await remote.stat(path);
        if (isFolder && (await remote.list(path)).length > 0) throw new FileError('not_empty');
        await ask('DELETE', isFolder ? folderOf(path) : targetOf(path));
      },
      async rename(from, to) {
        if (await isFolderAt(to)) throw new FileError('exists');
        await ask('MOVE', targetOf(from), {
          Destination: `${home.scheme}://${hostHeader(home)}${targetOf(to)}`,
          Overwrite: 'T',
        });
      },
      makeFolder: async (path) => void (await ask('MKCOL', folderOf(path))),
    };
    await origin.open();
    void link.report('webdav_connected', { remote_addr: formatAddress(home) });
    return { perform: (step) => performFileStep(link, remote, step), close: () => origin.close() };
  },
});
