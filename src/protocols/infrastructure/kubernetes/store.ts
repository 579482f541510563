// A cluster as a store, filled from manifests.
import { messageOf } from '../../../base/errors.ts';
import type { Fields } from '../../../base/json.ts';
import { documentsIn, type SourceDocument, valueDocument } from '../../../base/source-documents.ts';
import { fieldsOf } from '../../../kit/schema-view.ts';
import type { Note, Seed } from '../../../stores/data/seed.ts';
import type { Store, StoreKind } from '../../../stores/store.ts';
import { Cluster, unknownFields } from './cluster.ts';
import {
  BUILT_IN,
  DEFINITIONS,
  type Kind,
  kindsDefinedBy,
  NAMESPACES,
  NODES,
  resourceOf,
  splitVersion,
  textAt,
} from './kinds.ts';
import { blaming, kindOfManifest, type Manifest, manifestsIn, unknownKind } from './manifests.ts';
import { ApiError } from './status.ts';
import { checkObject } from './validation.ts';

const MAX_SETTLED = 10_000;
/** What other objects rest on goes in first, whatever the order of the files. */
const FIRST = [NODES, NAMESPACES, DEFINITIONS];

const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';
const MAX_ANNOTATION_BYTES = 256 * 1024;

/** A manifest goes in as `kubectl apply` would put it, so that applying it again can tell what was taken out. */
function asApplied(object: Fields): Fields {
  const [metadata, text] = [fieldsOf(object.metadata), JSON.stringify(object)];
  if (metadata.uid || text.length > MAX_ANNOTATION_BYTES) return object;
  return {
    ...object,
    metadata: { ...metadata, annotations: { [LAST_APPLIED]: text, ...fieldsOf(metadata.annotations) } },
  };
}

export class ClusterStore extends Cluster implements Store {
  /** The lists that the model has written or that something was deleted from. It is not asked about them again. */
  #settled = new Set<string>();

  settle(kind: Kind, namespace = ''): void {
    this.#settled.add(`${resourceOf(kind)} ${this.#settled.size < MAX_SETTLED ? namespace : ''}`);
  }

  isSettled(kind: Kind, namespace = ''): boolean {
    return [namespace, ''].some((one) => this.#settled.has(`${resourceOf(kind)} ${one}`));
  }

  /** An object that is there already is replaced. Nothing goes in unless every kind is known. */
  async fill(seed: Seed): Promise<void> {
    const manifests = seed.flatMap((item) => (item.kind === 'records' ? (item.records as Manifest[]) : []));
    const defined = manifests
      .filter((one) => kindOfManifest([DEFINITIONS], one))
      .flatMap(({ object }) => kindsDefinedBy(object));
    const kinds = [...defined, ...this.storage.kinds];
    const placed = manifests.map((manifest) => {
      const kind = kindOfManifest(kinds, manifest);
      if (!kind) throw unknownKind(kinds, manifest);
      return { kind, manifest };
    });
    for (const { kind, manifest } of placed.sort((a, b) => FIRST.indexOf(b.kind) - FIRST.indexOf(a.kind))) {
      const [object, { fault }] = [asApplied(manifest.object), manifest];
      const namespace = kind.isNamespaced ? textAt(object, 'metadata.namespace') || 'default' : undefined;
      const old = this.storage.find(kind, namespace, textAt(object, 'metadata.name'));
      try {
        blaming(manifest, () =>
          old ? this.update(old, kind, object, { isSeed: true }) : this.create(kind, object, { isSeed: true }),
        );
      } catch (error) {
        throw error instanceof ApiError ? fault([], error.message) : error;
      }
    }
  }

  async close(): Promise<void> {}
}

/** All that can be checked without the cluster is checked here, so that `--check` finds it. */
function checkedManifests(document: SourceDocument, note: Note): Manifest[] {
  return manifestsIn(document).filter((manifest) => {
    const { object, fault } = manifest;
    if (object.kind === 'Kustomization') return void note(messageOf(fault([], 'a Kustomization is not applied')));
    const kind = kindOfManifest(BUILT_IN, manifest);
    const { group } = splitVersion(object.apiVersion);
    if (!kind && (!group.includes('.') || BUILT_IN.some((one) => one.group === group)))
      throw unknownKind(BUILT_IN, manifest);
    const named = textAt(object, 'metadata.generateName') && !textAt(object, 'metadata.name');
    const custom = { ...NODES, ...splitVersion(object.apiVersion), kind: object.kind, printed: [] };
    const unknown = named ? [] : blaming(manifest, () => checkObject(kind ?? custom, object));
    if (unknown[0]) note(messageOf(fault(unknown[0], unknownFields(unknown))));
    return true;
  });
}

export const clusterKind: StoreKind<ClusterStore> = {
  name: 'cluster',
  holds: {
    noun: 'object',
    endings: ['.yaml', '.yml', '.json'],
    async ofText(source, note) {
      const documents = await documentsIn(source);
      if (documents.length === 0) note(`${source.name} holds no manifest.`);
      return documents.flatMap((one) => checkedManifests(one, note));
    },
    ofValue: (value, note) => checkedManifests(valueDocument('data', value), note),
  },
  create: ({ maxBytes }) => new ClusterStore(maxBytes),
};
