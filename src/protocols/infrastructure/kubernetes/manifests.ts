// Manifests: objects in YAML or JSON documents, alone or in lists.
import { formatPath, type Path, type RunError } from '../../../base/errors.ts';
import { type Fields, isFields } from '../../../base/json.ts';
import type { SourceDocument } from '../../../base/source-documents.ts';
import { apiVersionOf, type Kind } from './kinds.ts';
import { InvalidObject } from './status.ts';

export interface Manifest {
  object: Fields & { apiVersion: string; kind: string };
  fault(path: Path, problem: string): RunError;
}

export function manifestsIn({ value, fault }: SourceDocument, at: Path = []): Manifest[] {
  const within = (items: unknown[], path: Path): Manifest[] =>
    items.flatMap((item, index) => manifestsIn({ value: item, fault }, [...path, index]));
  if (Array.isArray(value)) return within(value, at);
  if (!isFields(value)) throw fault(at, 'a manifest must be an object, with an apiVersion and a kind');
  if (typeof value.kind === 'string' && value.kind.endsWith('List') && Array.isArray(value.items)) {
    const implied = value.kind !== 'List' && {
      apiVersion: value.apiVersion,
      kind: value.kind.slice(0, -'List'.length),
    };
    return within(
      value.items.map((item) => (isFields(item) ? { ...implied, ...item } : item)),
      [...at, 'items'],
    );
  }
  for (const field of ['apiVersion', 'kind'])
    if (typeof value[field] !== 'string' || !value[field]) throw fault([...at, field], `a manifest needs its ${field}`);
  return [{ object: value as Manifest['object'], fault: (path, problem) => fault([...at, ...path], problem) }];
}

export function kindOfManifest(kinds: readonly Kind[], { object }: Manifest): Kind | undefined {
  return kinds.find((kind) => kind.kind === object.kind && apiVersionOf(kind) === object.apiVersion);
}

export function unknownKind(kinds: readonly Kind[], { object, fault }: Manifest): RunError {
  const other = kinds.find(({ kind }) => kind.toLowerCase() === object.kind.toLowerCase());
  const advice = other
    ? `There is ${other.kind} in ${apiVersionOf(other)}`
    : 'A custom kind needs its CustomResourceDefinition';
  return fault(
    [other?.kind === object.kind ? 'apiVersion' : 'kind'],
    `${object.apiVersion} has no kind ${object.kind}. ${advice}`,
  );
}

/** Runs `work`, and gives an invalid object's fault its file and line. */
export function blaming<T>({ fault }: Manifest, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw error instanceof InvalidObject ? fault(error.path, `${formatPath(error.path)}: ${error.problem}`) : error;
  }
}
