// A cluster as a client sees it: its kinds, the paths of its objects, and its replies.
import { RunError } from '../../../base/errors.ts';
import { type Fields, isFields, tryJson } from '../../../base/json.ts';
import { clip } from '../../../base/text.ts';
import { type ApiClient, noReplyIn } from '../../../kit/api-client.ts';
import { encodedSegment, parsedJson } from '../../../kit/api-message.ts';
import type { Message } from '../../../kit/http-message.ts';
import { listOf } from '../../../kit/schema-view.ts';
import { at, BUILT_IN, type Kind, kindCalled, listAt, PODS, splitVersion, textAt, textsAt } from './kinds.ts';
import { kindOfManifest, type Manifest, unknownKind } from './manifests.ts';

const MAX_GROUPS = 500;
export const AS_TABLE = { Accept: 'application/json;as=Table;v=v1;g=meta.k8s.io,application/json' };

interface Place {
  name?: string;
  namespace?: string;
  all_namespaces?: boolean;
}

export function replyOf(status: number, body: Buffer): Fields {
  if (status === 401) throw new RunError('the server refused the credentials (401)');
  const value = tryJson(body.toString()) === undefined ? undefined : parsedJson(body);
  if (!isFields(value)) throw noReplyIn({ status }, 'Kubernetes object');
  return value;
}

export function failureText(reply: Fields): string {
  return `Error from server (${textAt(reply, 'reason') || textAt(reply, 'code')}): ${textAt(reply, 'message')}`;
}

/** The objects of a Table, of a list, or the one object. */
export function objectsIn(reply: Fields): Fields[] {
  if (reply.kind === 'Table')
    return listAt(reply, 'rows')
      .map((row) => row.object)
      .filter(isFields);
  return Array.isArray(reply.items) ? listAt(reply, 'items') : reply.kind === 'Status' ? [] : [reply];
}

/** The heading and the rows of a Table, or names alone for a server that sends none. */
export function rowsIn(reply: Fields, showsNamespace: boolean): string[][] {
  const namespace = (object: unknown): string[] => (showsNamespace ? [textAt(object, 'metadata.namespace')] : []);
  const columns = listAt(reply, 'columnDefinitions');
  const isShown = (_: unknown, index: number): boolean => !columns[index]?.priority;
  const headings =
    reply.kind === 'Table' ? columns.filter(isShown).map((one) => textAt(one, 'name').toUpperCase()) : ['NAME'];
  const cellText = (cell: unknown): string =>
    clip(typeof cell === 'string' ? cell : JSON.stringify(cell ?? '<none>').replace(/^"|"$/g, ''), 253);
  const rows =
    reply.kind === 'Table'
      ? listAt(reply, 'rows').map((row) => [
          ...namespace(row.object),
          ...listOf(row.cells).filter(isShown).map(cellText),
        ])
      : objectsIn(reply).map((object) => [...namespace(object), cellText(at(object, 'metadata.name'))]);
  return [[...(showsNamespace ? ['NAMESPACE'] : []), ...headings], ...rows];
}

export function aligned(rows: string[][]): string {
  const widths: number[] = [];
  for (const row of rows)
    for (const [index, cell] of row.entries()) widths[index] = Math.max(widths[index] ?? 0, cell.length);
  return rows
    .map((row) =>
      row
        .map((cell, index) => cell.padEnd(widths[index] ?? 0))
        .join('   ')
        .trimEnd(),
    )
    .join('\n');
}

export class Remote {
  #api: ApiClient;
  #namespace: string;

  constructor(api: ApiClient, namespace: string) {
    this.#api = api;
    this.#namespace = namespace;
  }

  async send(method: string, path: string, message: Message = {}): Promise<{ status: number; reply: Fields }> {
    const headers = { Accept: 'application/json', ...message.headers };
    const { status, body } = await this.#api.send(method, path, { ...message, headers });
    return { status, reply: replyOf(status, body) };
  }

  pathOf(
    kind: Kind,
    { name, namespace = this.#namespace, all_namespaces }: Place,
    query: Fields = {},
    subresource = '',
  ): string {
    const inside = kind.isNamespaced && !(all_namespaces && !name) ? ['namespaces', namespace || this.#namespace] : [];
    const steps = [
      kind.group ? 'apis' : 'api',
      kind.group,
      kind.version,
      ...inside,
      kind.plural,
      name ?? '',
      subresource,
    ];
    const pairs = Object.entries(query).flatMap(([key, value]) =>
      value === undefined || value === '' ? [] : [[key, String(value)] as [string, string]],
    );
    return `${this.#api.base}/${steps.filter(Boolean).map(encodedSegment).join('/')}${pairs[0] ? `?${new URLSearchParams(pairs)}` : ''}`;
  }

  /** The server is asked only about a kind that is not built in. */
  async kindCalled(word: string): Promise<Kind> {
    const known = kindCalled(BUILT_IN, word);
    if (known) return known;
    const groups = listAt((await this.send('GET', `${this.#api.base}/apis`)).reply, 'groups').slice(0, MAX_GROUPS);
    for (const apiVersion of [
      ...groups.map((group) => textAt(group, 'preferredVersion.groupVersion')).reverse(),
      'v1',
    ]) {
      const found = kindCalled(await this.#kindsOf(apiVersion), word);
      if (found) return found;
    }
    throw new RunError(`the server has no resource "${clip(word, 100)}"`);
  }

  async kindOf(manifest: Manifest): Promise<Kind> {
    const kind =
      kindOfManifest(BUILT_IN, manifest) ?? kindOfManifest(await this.#kindsOf(manifest.object.apiVersion), manifest);
    if (!kind) throw unknownKind(BUILT_IN, manifest);
    return kind;
  }

  async #kindsOf(apiVersion: string): Promise<Kind[]> {
    const root = { ...PODS, ...splitVersion(apiVersion), isNamespaced: false, plural: '' };
    const { status, body } = await this.#api.send('GET', this.pathOf(root, {}));
    return listAt(status === 200 || status === 401 ? replyOf(status, body) : {}, 'resources')
      .filter((one) => !textAt(one, 'name').includes('/'))
      .map((one) => ({
        ...root,
        kind: textAt(one, 'kind'),
        plural: textAt(one, 'name'),
        isNamespaced: one.namespaced === true,
        shortNames: textsAt(one, 'shortNames'),
      }));
  }
}
