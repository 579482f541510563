// Whole objects from the few fields that a rule or a model gives.
import type { z } from 'zod';
import { type Fields, withoutEmpty } from '../../../base/json.ts';
import { fieldsOf } from '../../../kit/schema-view.ts';
import type { Call } from './call.ts';
import { apiVersionOf, type Kind, type KubeObject, NODES, PODS, textAt } from './kinds.ts';
import { digest, isWorkload, nodeStatus, podStatus, pretendedStatus, withDefaults } from './pretence.ts';
import type { itemSchema } from './vocabulary.ts';

type Item = z.output<typeof itemSchema>;

function specFor(
  kind: Kind,
  name: string,
  { image = name, replicas, labels = { app: name } }: Item,
): Fields | undefined {
  const pod = { containers: [{ name: 'main', image }] };
  if (kind === PODS) return pod;
  if (!isWorkload(kind)) return replicas === undefined ? undefined : { replicas };
  return withoutEmpty({ replicas, selector: { matchLabels: labels }, template: { metadata: { labels }, spec: pod } });
}

function statusFor(kind: Kind, object: KubeObject, given: Item['status']): unknown {
  if (typeof given === 'object') return given;
  const word = given?.replace(/^./, (first) => first.toUpperCase());
  if (kind === PODS) return podStatus(object, word);
  if (kind === NODES) return nodeStatus(object, word);
  return pretendedStatus(kind, object, 1) ?? (word && { phase: word });
}

/** It has the same uid and age each time, so that a fixed rule shows one object and not a new one. */
export function objectFor({ kind, namespace: asked, peer }: Call, item: Item): KubeObject {
  const { name: given, namespace: place, status, image: _image, replicas: _replicas, labels, data, ...rest } = item;
  const name = given || textAt(rest, 'metadata.name');
  const namespace = kind.isNamespaced ? place || textAt(rest, 'metadata.namespace') || asked || 'default' : undefined;
  const uid = digest([kind.plural, namespace, name])
    .toString('hex', 0, 16)
    .replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
  const known = { uid, creationTimestamp: peer.store.startedAt, resourceVersion: '1', generation: 1, labels };
  const object = withDefaults(
    kind,
    withoutEmpty({
      spec: specFor(kind, name, item),
      [kind.kind === 'Secret' && !rest.metadata ? 'stringData' : 'data']: data,
      ...rest,
      apiVersion: apiVersionOf(kind),
      kind: kind.kind,
      metadata: withoutEmpty({ ...known, ...fieldsOf(rest.metadata), name, namespace }),
    }),
  );
  return withoutEmpty({ ...object, status: statusFor(kind, object, status) });
}
