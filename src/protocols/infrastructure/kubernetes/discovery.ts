// What a client asks before it works: the version, the groups, their kinds, and the OpenAPI documents.
import type { Fields } from '../../../base/json.ts';
import { jsonResponse, typedResponse } from '../../../kit/api-message.ts';
import type { HttpResponse } from '../../../transport/http-server.ts';
import { apiVersionOf, type Kind, rootOf } from './kinds.ts';
import { digest } from './pretence.ts';

const VERSION = { major: '1', minor: '34', gitVersion: 'v1.34.0', platform: 'linux/amd64', compiler: 'gc' };
const UNSTATED = { gitCommit: '', gitTreeState: '', buildDate: '', goVersion: '' };
const VERBS = ['create', 'delete', 'deletecollection', 'get', 'list', 'patch', 'update', 'watch'];
const OPENAPI = '/openapi/v3';
/** An OpenAPI 2.0 document with no schemas, in protobuf. kubectl wants one to validate a List. */
const EMPTY_SWAGGER = '\n\x032.0';

function resourcesOf(kind: Kind): Fields[] {
  const { plural, isNamespaced: namespaced, shortNames, categories } = kind;
  const sub = (name: string, more?: Fields): Fields => ({
    name: `${plural}/${name}`,
    singularName: '',
    namespaced,
    kind: kind.kind,
    verbs: ['get', 'patch', 'update'],
    ...more,
  });
  return [
    {
      name: plural,
      singularName: kind.kind.toLowerCase(),
      namespaced,
      kind: kind.kind,
      verbs: VERBS,
      shortNames,
      categories,
    },
    ...(kind.hasStatus ? [sub('status')] : []),
    ...(kind.hasScale ? [sub('scale', { group: 'autoscaling', version: 'v1', kind: 'Scale' })] : []),
    ...(plural === 'pods' && !kind.group ? [sub('log', { verbs: ['get'] })] : []),
  ];
}

function groupsOf(kinds: readonly Kind[]): Fields[] {
  const groups = new Map<string, Set<string>>();
  for (const { group, version } of kinds)
    if (group) groups.set(group, (groups.get(group) ?? new Set<string>()).add(version));
  return [...groups].map(([name, all]) => {
    const versions = [...all].map((version) => ({ groupVersion: `${name}/${version}`, version }));
    return { name, versions, preferredVersion: versions[0] };
  });
}

/** It says only that the server validates fields. kubectl then leaves that to it, and patches by its own knowledge. */
function openApiOf(kinds: Kind[]): Fields {
  const parameters = [{ name: 'fieldValidation', in: 'query', schema: { type: 'string' } }];
  const paths = kinds.map(({ group, version, kind, plural, isNamespaced }) => [
    `${rootOf({ group, version })}${isNamespaced ? '/namespaces/{namespace}' : ''}/${plural}/{name}`,
    {
      patch: {
        'x-kubernetes-group-version-kind': { group, version, kind },
        parameters,
        responses: { 200: { description: 'OK' } },
      },
    },
  ]);
  const info = { title: 'Kubernetes', version: VERSION.gitVersion };
  return { openapi: '3.0.0', info, paths: Object.fromEntries(paths), components: { schemas: {} } };
}

function documentAt(path: string, kinds: readonly Kind[], host: string): Fields | undefined {
  const under = (root: string): Kind[] => kinds.filter((kind) => rootOf(kind) === root);
  const head = (kind: string): Fields => ({ kind, apiVersion: 'v1' });
  const roots = (): string[] => [...new Set(kinds.map(rootOf))];
  if (path === '/version') return { ...VERSION, ...UNSTATED };
  if (path === '') return { paths: ['/api', '/apis', ...roots(), '/healthz', OPENAPI, '/version'] };
  if (path === '/api')
    return {
      kind: 'APIVersions',
      versions: ['v1'],
      serverAddressByClientCIDRs: [{ clientCIDR: '0.0.0.0/0', serverAddress: host }],
    };
  if (path === '/apis') return { ...head('APIGroupList'), groups: groupsOf(kinds) };
  if (path === OPENAPI) {
    // The hash tells a client that its cached copy is stale.
    const place = (root: string): Fields => ({
      serverRelativeURL: `${OPENAPI}${root}?hash=${digest(under(root)).toString('hex', 0, 8)}`,
    });
    return { paths: Object.fromEntries(roots().map((root) => [root.slice(1), place(root)])) };
  }
  const served = under(path.replace(OPENAPI, ''));
  if (served[0] && path.startsWith(OPENAPI)) return openApiOf(served);
  if (served[0])
    return {
      ...head('APIResourceList'),
      groupVersion: apiVersionOf(served[0]),
      resources: served.flatMap(resourcesOf),
    };
  const group = groupsOf(kinds).find(({ name }) => path === `/apis/${name}`);
  return group && { ...head('APIGroup'), ...group };
}

export function discover(given: string, kinds: readonly Kind[], host = ''): HttpResponse | undefined {
  const path = given.replace(/\/$/, '');
  if (/^\/(?:healthz|livez|readyz)$/.test(path)) return typedResponse(200, 'text/plain', 'ok');
  if (path === '/openapi/v2') return typedResponse(200, 'application/octet-stream', EMPTY_SWAGGER);
  const document = documentAt(path, kinds, host);
  return document && jsonResponse(200, document);
}
