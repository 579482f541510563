// A request for a resource, as its path and its query describe it.

import { z } from 'zod';
import type { Fields } from '../../../base/json.ts';
import { bearerParam } from '../../../kit/api-client.ts';
import { BadMessage, decodedSegment, splitUrl } from '../../../kit/api-message.ts';
import { httpParams } from '../../../kit/over-http.ts';
import type { Answer, Peer } from '../../../kit/peer.ts';
import type { ParamsOf } from '../../../kit/server.ts';
import type { ActionOf } from '../../../kit/vocabulary.ts';
import type { HttpRequest } from '../../../transport/http-server.ts';
import { apiVersionOf, at, type Kind, type KubeObject, PODS, rootOf } from './kinds.ts';
import { selectorOf, writeSelector } from './selectors.ts';
import { ApiError } from './status.ts';
import type { ClusterStore } from './store.ts';
import type { events } from './vocabulary.ts';

export const params = {
  kubeconfig_path: z
    .string()
    .optional()
    .describe("Where to write the kubeconfig. Without it, that is in NetGet's data folder."),
  bearer_token: bearerParam.describe('Every request must bring it, and the kubeconfig holds it. It needs TLS.'),
  ...httpParams,
};

export type ClusterPeer = Peer<typeof events, ParamsOf<typeof params>, ClusterStore>;
type Refused = Extract<ActionOf<typeof events.kubernetes_write.answers>, { type: 'send_kubernetes_error' }>;

export interface Call {
  peer: ClusterPeer;
  http: HttpRequest;
  query: URLSearchParams;
  kind: Kind;
  namespace: string | undefined;
  name: string;
  subresource: string;
}

export function callOf(peer: ClusterPeer, http: HttpRequest): Call | undefined {
  const { path, query } = splitUrl(http.url);
  const [, root, rest] = /^(\/api\/[^/]+|\/apis\/[^/]+\/[^/]+)\/(.+?)\/?$/.exec(path) ?? [];
  const steps = rest?.split('/').map(decodedSegment) ?? [];
  const isInside = steps[0] === 'namespaces' && steps.length > 2 && steps[2] !== 'status';
  const [plural, name = '', subresource = '', ...more] = steps.slice(isInside ? 2 : 0);
  const kind = peer.store.storage.kinds.find((one) => one.plural === plural && rootOf(one) === root);
  if (!kind || more.length > 0 || steps.includes('') || (isInside ? !kind.isNamespaced : kind.isNamespaced && name))
    return undefined;
  const offered = ['', kind.hasStatus && 'status', kind.hasScale && 'scale', kind === PODS && 'log'];
  return offered.includes(subresource)
    ? { peer, http, query, kind, namespace: isInside ? steps[1] : undefined, name, subresource }
    : undefined;
}

export function placeOf({
  kind,
  namespace = '',
  name,
  subresource,
}: Call): Record<'resource' | 'group' | 'namespace' | 'name' | 'subresource', string> {
  return { resource: kind.plural, group: kind.group, namespace, name, subresource };
}

export function isSet({ query }: Call, flag: string): boolean {
  return /^(?:true|1)$/i.test(query.get(flag) ?? '');
}

export function countIn({ query }: Call, name: string): number | undefined {
  const text = query.get(name);
  if (text && !/^\d{1,15}$/.test(text)) throw new ApiError(400, `${name} must be a whole number`);
  return text ? Number(text) : undefined;
}

/** The object as this call is to see it: in the version that it names, or as its scale. */
export function viewed({ kind, subresource }: Call, object: KubeObject): KubeObject {
  if (subresource !== 'scale') return { ...object, apiVersion: apiVersionOf(kind) };
  const { name, namespace, uid, resourceVersion, creationTimestamp } = object.metadata;
  return {
    kind: 'Scale',
    apiVersion: 'autoscaling/v1',
    metadata: { name, namespace, uid, resourceVersion, creationTimestamp },
    spec: { replicas: at(object, 'spec.replicas') },
    status: {
      replicas: at(object, 'status.replicas') ?? 0,
      selector: writeSelector(selectorOf(at(object, 'spec.selector'))),
    },
  };
}

/** A failure of the store as an action, for the journal. `granted` throws it again with its details. */
export function refusalFor(error: unknown): Refused[] {
  if (!(error instanceof BadMessage)) throw error;
  const refused: Refused = { type: 'send_kubernetes_error', code: error.status, message: error.message };
  causes.set(refused, error);
  return [refused];
}

const causes = new WeakMap<Fields, BadMessage>();

/** The one action of an answer. A refusal is thrown. */
export function granted<A extends { type: string }>(answer: Answer<A | Refused>): Exclude<A, Refused> {
  const given = answer.ok ? answer.actions[0] : undefined;
  if (!given) throw new ApiError(503, `the service is ${answer.ok ? 'unavailable' : answer.reason}`);
  if (given.type !== 'send_kubernetes_error') return given as Exclude<A, Refused>;
  const { code, message, reason } = given as Refused;
  throw causes.get(given) ?? new ApiError(code, message, { reason });
}
