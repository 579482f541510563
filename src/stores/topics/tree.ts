// Topic names and filters as paths of levels, and a tree of either that finds the other.

export const MAX_LEVELS = 128;
/** What a level of a tree is charged. */
const LEVEL_BYTES = 320;

export interface Syntax {
  separator: string;
  /** The wildcard for one level. */
  one: string;
  /** The wildcard for all further levels. */
  rest: string;
  /** `rest` also stands for no level at all. */
  restMayBeEmpty: boolean;
  /** A wildcard at the front does not match a name that starts with this. */
  reserved?: string;
}

interface Node<V> {
  value: V | undefined;
  children: Map<string, Node<V>> | undefined;
}

export function levelsIn(name: string, { separator }: Syntax): number {
  let levels = 1;
  for (let at = name.indexOf(separator); at >= 0; at = name.indexOf(separator, at + 1)) levels++;
  return levels;
}

/** The most that a tree grows by for this name. */
export function treeBytes(name: string, syntax: Syntax): number {
  return name.length * 2 + levelsIn(name, syntax) * LEVEL_BYTES;
}

/** Names have at most MAX_LEVELS levels, which bounds each recursion here. */
export class Tree<V> {
  #syntax: Syntax;
  #root: Node<V> = { value: undefined, children: undefined };

  constructor(syntax: Syntax) {
    this.#syntax = syntax;
  }

  get(name: string): V | undefined {
    let node: Node<V> | undefined = this.#root;
    for (const level of this.#split(name)) node = node?.children?.get(level);
    return node?.value;
  }

  set(name: string, value: V): void {
    let node = this.#root;
    for (const level of this.#split(name)) {
      const child = node.children?.get(level) ?? { value: undefined, children: undefined };
      node.children = (node.children ?? new Map()).set(level, child);
      node = child;
    }
    node.value = value;
  }

  delete(name: string): void {
    const levels = this.#split(name);
    const prune = (node: Node<V> | undefined, depth: number): boolean => {
      const level = levels[depth];
      if (!node) return false;
      if (level === undefined) node.value = undefined;
      else if (prune(node.children?.get(level), depth + 1)) node.children?.delete(level);
      return node.value === undefined && !node.children?.size;
    };
    prune(this.#root, 0);
  }

  /** In a tree of filters: the values of those that match `topic`. */
  covering(topic: string): V[] {
    const { one, rest, restMayBeEmpty } = this.#syntax;
    const levels = this.#split(topic);
    const found: (V | undefined)[] = [];
    const visit = (node: Node<V> | undefined, depth: number): void => {
      if (!node) return;
      const level = levels[depth];
      if (level === undefined) {
        found.push(node.value, restMayBeEmpty ? node.children?.get(rest)?.value : undefined);
        return;
      }
      if (level !== one && level !== rest) visit(node.children?.get(level), depth + 1);
      if (this.#isReserved(level, depth)) return;
      visit(node.children?.get(one), depth + 1);
      found.push(node.children?.get(rest)?.value);
    };
    visit(this.#root, 0);
    return found.filter((value) => value !== undefined);
  }

  /** In a tree of topics: the values of those that `filter` matches. */
  coveredBy(filter: string): V[] {
    const { one, rest, restMayBeEmpty } = this.#syntax;
    const levels = this.#split(filter);
    const found: V[] = [];
    const visit = (node: Node<V> | undefined, depth: number): void => {
      if (!node) return;
      const level = depth >= levels.length && levels.at(-1) === rest ? rest : levels[depth];
      const isMatched = depth >= levels.length || (level === rest && restMayBeEmpty);
      if (isMatched && node.value !== undefined) found.push(node.value);
      if (level === one || level === rest) {
        for (const [name, child] of node.children ?? []) if (!this.#isReserved(name, depth)) visit(child, depth + 1);
      } else if (level !== undefined) visit(node.children?.get(level), depth + 1);
    };
    visit(this.#root, 0);
    return found;
  }

  #split(name: string): string[] {
    return name.split(this.#syntax.separator);
  }

  #isReserved(level: string, depth: number): boolean {
    const { reserved } = this.#syntax;
    return depth === 0 && reserved !== undefined && level.startsWith(reserved);
  }
}

/** For rules: a text with wildcards stands for the topics that it would match as a subscription. */
export function wildcardsOf(syntax: Syntax): (filter: string) => ((topic: string) => boolean) | undefined {
  return (filter) => {
    if (!filter.split(syntax.separator).some((level) => level === syntax.one || level === syntax.rest))
      return undefined;
    const tree = new Tree<boolean>(syntax);
    tree.set(filter, true);
    return (topic) => tree.covering(topic).length > 0;
  };
}
