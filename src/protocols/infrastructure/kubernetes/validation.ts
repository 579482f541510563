// What makes an object invalid.
import type { Path } from '../../../base/errors.ts';
import { type Fields, isFields } from '../../../base/json.ts';
import { fieldsOf } from '../../../kit/schema-view.ts';
import { at, BUILT_IN, DEFINITIONS, type Kind, type KubeObject, listAt, PODS, textAt } from './kinds.ts';
import { type LaidField, layoutOf } from './layouts.ts';
import { matchesLabels, selectorOf } from './selectors.ts';
import { InvalidObject } from './status.ts';

const SUBDOMAIN = /^[a-z\d](?:[a-z\d.-]{0,251}[a-z\d])?$/;
const LABEL_KEY = /^(?:[a-z\d.-]{1,253}\/)?[a-zA-Z\d](?:[\w.-]{0,61}[a-zA-Z\d])?$/;
const LABEL_VALUE = /^(?:[a-zA-Z\d](?:[\w.-]{0,61}[a-zA-Z\d])?)?$/;
const MAX_VERSIONS = 16;

const isText = (value: unknown): boolean => typeof value === 'string';
const isScalar = (value: unknown): boolean => typeof value === 'string' || typeof value === 'number';
const SCALARS: Record<string, [test: (value: unknown) => boolean, wanted: string]> = {
  s: [isText, 'text. Put it in quotes'],
  t: [isText, 'a time'],
  y: [(value) => isText(value) && !/[^A-Za-z\d+/=\r\n]/.test(String(value)), 'base64'],
  i: [Number.isInteger, 'a whole number'],
  b: [(value) => typeof value === 'boolean', 'true or false'],
  q: [isScalar, 'a quantity'],
  x: [isScalar, 'a number or a name'],
  '?': [() => true, 'anything'],
};

type Refuse = (path: Path, problem: string) => never;

function fieldsIn(message: string): LaidField[] {
  return (layoutOf(message) ?? []).flatMap((field) => (field.name === '*' ? fieldsIn(field.type) : field));
}

function checkValue(value: unknown, type: string, path: Path, refuse: Refuse, unknown: Path[]): void {
  if (value === null || value === undefined) return;
  const scalar = type.length === 1 && SCALARS[type.toLowerCase()];
  if (scalar) return void (scalar[0](value) || refuse(path, `must be ${scalar[1]}`));
  if (!isFields(value)) refuse(path, 'must be an object');
  const fields = fieldsIn(type);
  for (const [name, inner] of Object.entries(value)) {
    const [field, place] = [fields.find((one) => one.name === name), [...path, name]];
    if (!field) unknown.push(place);
    if (!field || inner === null) continue;
    if (field.holder === 'list' && !Array.isArray(inner)) refuse(place, 'must be a list');
    if (field.holder === 'map' && !isFields(inner)) refuse(place, 'must be an object');
    if (!field.holder) checkValue(inner, field.type, place, refuse, unknown);
    for (const [key, item] of !field.holder
      ? []
      : Array.isArray(inner)
        ? inner.entries()
        : Object.entries(fieldsOf(inner)))
      checkValue(item, field.type, [...place, key], refuse, unknown);
  }
}

function checkPodSpec(object: Fields, path: string[], refuse: Refuse): void {
  const containers = listAt(object, [...path, 'containers'].join('.'));
  if (containers.length === 0) refuse([...path, 'containers'], 'Required value');
  for (const [index, container] of containers.entries())
    for (const field of ['name', 'image'])
      if (!textAt(container, field)) refuse([...path, 'containers', index, field], 'Required value');
}

function checkWorkload(object: Fields, refuse: Refuse): void {
  const selector = selectorOf(at(object, 'spec.selector'));
  const replicas = at(object, 'spec.replicas') ?? 1;
  if (selector.length === 0) refuse(['spec', 'selector'], 'Required value');
  if (!matchesLabels(selector, at(object, 'spec.template.metadata.labels')))
    refuse(['spec', 'template', 'metadata', 'labels'], 'the selector does not match these labels');
  if (!Number.isInteger(replicas) || Number(replicas) < 0 || Number(replicas) >= 2 ** 31)
    refuse(['spec', 'replicas'], 'must be a whole number, from 0');
}

function checkDefinition(object: KubeObject, refuse: Refuse): void {
  const [plural, group] = [textAt(object, 'spec.names.plural'), textAt(object, 'spec.group')];
  const versions = listAt(object, 'spec.versions');
  if (!group.includes('.') || BUILT_IN.some((kind) => kind.group === group))
    refuse(['spec', 'group'], 'must be a domain with a dot, and no built-in group');
  if (!/^[a-z][a-z\d-]*$/.test(plural)) refuse(['spec', 'names', 'plural'], 'must be a word in lower case');
  if (!/^[A-Za-z][A-Za-z\d]*$/.test(textAt(object, 'spec.names.kind')))
    refuse(['spec', 'names', 'kind'], 'must be a word');
  if (object.metadata.name !== `${plural}.${group}`) refuse(['metadata', 'name'], `must be ${plural}.${group}`);
  if (
    !versions[0] ||
    versions.length > MAX_VERSIONS ||
    versions.some((one) => !/^[a-z][a-z\d-]{0,62}$/.test(textAt(one, 'name')))
  )
    refuse(['spec', 'versions'], `must hold 1 to ${MAX_VERSIONS} versions, each with a name such as v1`);
}

/** Throws an InvalidObject, or gives the places of the fields that its kind does not have. */
export function checkObject(kind: Kind, object: Fields): Path[] {
  const name = at(object, 'metadata.name');
  const refuse: Refuse = (path, problem) => {
    throw new InvalidObject(kind, name, path, problem);
  };
  const unknown: Path[] = [];
  const { apiVersion: _version, kind: _kind, ...rest } = object;
  if (!kind.printed && layoutOf(kind.kind)) checkValue(rest, kind.kind, [], refuse, unknown);
  else checkValue(object.metadata, 'Meta', ['metadata'], refuse, unknown);
  if (typeof name !== 'string' || name === '') refuse(['metadata', 'name'], 'Required value');
  const isFree = /^(?:rbac\.|events\.)/.test(kind.group) || kind.kind === 'Event';
  if (!(isFree ? /^(?!\.\.?$)[^/%\s]{1,253}$/ : SUBDOMAIN).test(name))
    refuse(
      ['metadata', 'name'],
      "must be up to 253 lower case letters, digits, '-' and '.', with a letter or a digit at each end",
    );
  for (const [key, value] of Object.entries(fieldsOf(at(object, 'metadata.labels'))))
    if (!LABEL_KEY.test(key) || !LABEL_VALUE.test(String(value ?? '')))
      refuse(['metadata', 'labels', key], "a label is up to 63 letters, digits, '-', '_' and '.'");
  const hasPods = kind.group === 'apps' || (kind.group === 'batch' && kind.kind === 'Job');
  if (kind === PODS || hasPods) checkPodSpec(object, hasPods ? ['spec', 'template', 'spec'] : ['spec'], refuse);
  if (kind.group === 'apps') checkWorkload(object, refuse);
  if (kind === DEFINITIONS) checkDefinition(object as KubeObject, refuse);
  return unknown;
}
