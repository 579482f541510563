// JSON Patch, strategic merge patch, and the merging of a server-side apply. None changes its arguments.
import { isDeepStrictEqual } from 'node:util';
import { type Fields, isFields, nestsDeeperThan, own, valueAt } from '../../../base/json.ts';
import { clip } from '../../../base/text.ts';
import { MAX_JSON_DEPTH } from '../../../kit/json-field.ts';
import { fieldsOf, listOf } from '../../../kit/schema-view.ts';
import { ApiError } from './status.ts';

const MAX_OPERATIONS = 1000;
const MAX_COPIED_BYTES = 3 * 1024 * 1024;
/** The lists that merge, by name, each with the keys that may tell its items apart. */
const MERGE_KEYS: Record<string, string[]> = {
  containers: ['name'],
  initContainers: ['name'],
  ephemeralContainers: ['name'],
  env: ['name'],
  volumes: ['name'],
  imagePullSecrets: ['name'],
  secrets: ['name'],
  webhooks: ['name'],
  schedulingGates: ['name'],
  resourceClaims: ['name'],
  volumeMounts: ['mountPath'],
  volumeDevices: ['devicePath'],
  ports: ['containerPort', 'port'],
  hostAliases: ['ip'],
  conditions: ['type'],
  ownerReferences: ['uid'],
  topologySpreadConstraints: ['topologyKey'],
};

export function jsonPatch(target: Fields, patch: unknown): unknown {
  if (!Array.isArray(patch) || patch.length > MAX_OPERATIONS)
    throw new ApiError(400, `a JSON patch is a list of up to ${MAX_OPERATIONS} operations`);
  const root = { '': structuredClone(target) };
  let copiedBytes = 0;
  for (const { op, path, from, value } of patch.map(fieldsOf)) {
    const refuse = (why: string): never => {
      throw new ApiError(422, `the JSON patch fails at ${clip(JSON.stringify(path) ?? 'no path', 200)}: ${why}`);
    };
    const stepsOf = (pointer: unknown): string[] =>
      typeof pointer === 'string' && /^(?:\/|$)/.test(pointer)
        ? pointer.split('/').map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'))
        : refuse('a path starts with /');
    const read = (steps: string[]): unknown => {
      const isLength = Array.isArray(valueAt(root, steps.slice(0, -1))) && steps.at(-1) === 'length';
      return isLength || valueAt(root, steps) === undefined ? refuse('nothing is there') : valueAt(root, steps);
    };
    const change = (steps: string[], removes: boolean, ...added: unknown[]): void => {
      const [holder, key] = [valueAt(root, steps.slice(0, -1)), String(steps.at(-1))];
      if (removes) read(steps);
      if (added.some((one) => one === undefined || nestsDeeperThan(one, Math.max(MAX_JSON_DEPTH - steps.length, 0))))
        refuse('the value is missing, or too deep');
      if (Array.isArray(holder) && (key === '-' || (/^\d+$/.test(key) && Number(key) <= holder.length)))
        holder.splice(key === '-' ? holder.length : Number(key), Number(removes), ...added);
      else if (!isFields(holder)) refuse('there is no such place');
      else if (added.length === 0) delete holder[key];
      else
        Object.defineProperty(holder, key, { value: added[0], enumerable: true, writable: true, configurable: true });
    };
    if (op === 'add' || op === 'replace') change(stepsOf(path), op === 'replace', structuredClone(value));
    else if (op === 'remove') change(stepsOf(path), true);
    else if (op === 'test') isDeepStrictEqual(read(stepsOf(path)), value) || refuse('the test does not hold');
    else if (op === 'move' || op === 'copy') {
      const text = JSON.stringify(read(stepsOf(from)));
      copiedBytes += text.length;
      if (copiedBytes > MAX_COPIED_BYTES) refuse('it copies too much');
      if (op === 'move') change(stepsOf(from), true);
      change(stepsOf(path), false, JSON.parse(text));
    } else refuse('the op is unknown');
  }
  return root[''];
}

/** What tells a list's items apart, or undefined for a list that is replaced whole. */
function identityIn(name: string, ...lists: unknown[]): ((item: unknown) => string) | undefined {
  const items = lists.flatMap(listOf).filter((item) => valueAt(item, ['$patch']) !== 'replace');
  if (name === 'finalizers') return (item) => JSON.stringify(item);
  const key = own(MERGE_KEYS, name)?.find((one) => items.every((item) => valueAt(item, [one]) !== undefined));
  return key === undefined ? undefined : (item) => JSON.stringify(valueAt(item, [key]));
}

/** Each list's items by identity. Two ports may share a number, so a repeat is told by its count. */
function byIdentity(list: unknown, identify: (item: unknown) => string): Map<string, unknown> {
  const counts = new Map<string, number>();
  return new Map(
    listOf(list).map((item) => {
      const id = identify(item);
      counts.set(id, (counts.get(id) ?? 0) + 1);
      return [counts.get(id) === 1 ? id : `${id}#${counts.get(id)}`, item];
    }),
  );
}

function mergeList(name: string, target: unknown, patch: unknown[]): unknown[] {
  const identify = identityIn(name, target, patch);
  const kept = patch.filter((item) => valueAt(item, ['$patch']) !== 'replace');
  if (!identify || kept.length < patch.length) return kept;
  const merged = byIdentity(target, identify);
  for (const [id, item] of byIdentity(patch, identify)) {
    if (valueAt(item, ['$patch']) === 'delete') merged.delete(id);
    else merged.set(id, strategicMerge(merged.get(id), item));
  }
  return [...merged.values()];
}

export function strategicMerge(target: unknown, patch: unknown): unknown {
  if (!isFields(patch)) return patch;
  const merged = new Map(Object.entries(patch.$patch === 'replace' ? {} : fieldsOf(target)));
  const directives: [directive: string, name: string, items: unknown[]][] = [];
  for (const [name, value] of Object.entries(patch)) {
    const [, directive, list = ''] =
      /^\$(patch|retainKeys|setElementOrder|deleteFromPrimitiveList)(?:\/(.*))?$/s.exec(name) ?? [];
    if (directive) directives.push([directive, list, listOf(value)]);
    else if (value === null || valueAt(value, ['$patch']) === 'delete') merged.delete(name);
    else
      merged.set(
        name,
        Array.isArray(value) ? mergeList(name, merged.get(name), value) : strategicMerge(merged.get(name), value),
      );
  }
  for (const [directive, name, items] of directives) {
    const identify = identityIn(name, items) ?? JSON.stringify;
    const ranks = new Map(items.map((item, index) => [identify(item), index]));
    const rank = (item: unknown): number => ranks.get(identify(item)) ?? items.length;
    const list = merged.get(name);
    if (directive === 'retainKeys') for (const key of merged.keys()) ranks.has(identify(key)) || merged.delete(key);
    if (!Array.isArray(list)) continue;
    if (directive === 'setElementOrder')
      merged.set(
        name,
        list.toSorted((a, b) => rank(a) - rank(b)),
      );
    if (directive === 'deleteFromPrimitiveList')
      merged.set(
        name,
        list.filter((item) => !ranks.has(identify(item))),
      );
  }
  return Object.fromEntries(merged);
}

/** The parts of objects or of lists that merge, side by side. It is undefined for values that are taken whole. */
function partsOf(name: string, ...values: unknown[]): Map<string, unknown>[] | undefined {
  if (isFields(values[0])) return values.map((value) => new Map(Object.entries(fieldsOf(value))));
  const identify = Array.isArray(values[0]) && identityIn(name, ...values);
  return identify ? values.map((value) => byIdentity(value, identify)) : undefined;
}

/** `live` without what `dropped` set and none of `kept` sets. */
export function withoutDropped(live: unknown, dropped: unknown, kept: unknown[], name = ''): unknown {
  const [parts, droppedParts, ...keptParts] = partsOf(name, live, dropped, ...kept) ?? [];
  if (!parts) return live;
  const left = [...parts].flatMap(([key, value]): [string, unknown][] => {
    if (!droppedParts?.has(key)) return [[key, value]];
    const owners = keptParts.filter((one) => one.has(key)).map((one) => one.get(key));
    const rest = withoutDropped(value, droppedParts.get(key), owners, key);
    const isShared = isFields(live) && isFields(rest) && Object.keys(rest).length > 0;
    return owners.length > 0 || isShared ? [[key, rest]] : [];
  });
  return isFields(live) ? Object.fromEntries(left) : left.map(([, value]) => value);
}

/** The fields that `applied` would change, and that still hold what `theirs` set. */
export function conflictsOf(applied: unknown, theirs: unknown, live: unknown, name = ''): string[] {
  const [parts, theirParts, liveParts] = partsOf(name, applied, theirs, live) ?? [];
  if (!parts) return isDeepStrictEqual(theirs, live) && !isDeepStrictEqual(applied, live) ? [''] : [];
  return [...parts]
    .filter(([key]) => theirParts?.has(key))
    .flatMap(([key, value]) =>
      conflictsOf(value, theirParts?.get(key), liveParts?.get(key), key).map(
        (rest) => (isFields(applied) ? `.${key}` : `[${key}]`) + rest,
      ),
    );
}
