import { type Fields, valueAt } from '../base/json.ts';
import { type Condition, isScalar, matches } from './match.ts';

/** Fewer rules than this are quicker to try in turn. */
const WORTH_INDEXING = 8;

interface Conditional {
  conditions: readonly Condition[];
}

function add(lists: Map<string, number[]>, key: string, index: number): void {
  if (!lists.get(key)?.push(index)) lists.set(key, [index]);
}

/** The field whose conditions tell the most rules apart. */
function mostTelling(rules: readonly Conditional[]): string | undefined {
  const values = new Map<string, Set<string>>();
  for (const { field, only, prefix } of rules.flatMap(({ conditions }) => conditions)) {
    const value = only?.[0] ?? prefix;
    if (value !== undefined) values.set(field, (values.get(field) ?? new Set()).add(value));
  }
  return [...values].sort((a, b) => b[1].size - a[1].size)[0]?.[0];
}

/** Finds the earliest rule that matches, and tries only those that one field's value leaves possible. */
export class RuleIndex {
  #rules: readonly Conditional[];
  #path: readonly string[] | undefined;
  #byValue = new Map<string, number[]>();
  #byPrefix = new Map<string, number[]>();
  #prefixLengths: number[];
  /** The rules that any value may match. */
  #others: number[] = [];

  constructor(rules: readonly Conditional[]) {
    this.#rules = rules;
    const field = rules.length >= WORTH_INDEXING ? mostTelling(rules) : undefined;
    for (const [index, { conditions }] of rules.entries()) {
      const condition = conditions.find((one) => one.field === field);
      this.#path ??= condition?.path;
      if (condition?.only) for (const value of new Set(condition.only)) add(this.#byValue, value, index);
      else if (condition?.prefix) add(this.#byPrefix, condition.prefix, index);
      else this.#others.push(index);
    }
    this.#prefixLengths = [...new Set([...this.#byPrefix.keys()].map(({ length }) => length))];
  }

  /** The index of the first rule from `start` that matches, or -1. A rule with no conditions reads no field. */
  first(event: { readonly fields: Fields }, start: number): number {
    const none = this.#rules.length;
    let best = none;
    const value = this.#path && valueAt(event.fields, this.#path);
    if (isScalar(value)) {
      const text = String(value);
      best = this.#firstOf(this.#byValue.get(text), event, start, best);
      for (const length of this.#prefixLengths) {
        best = this.#firstOf(this.#byPrefix.get(text.slice(0, length)), event, start, best);
      }
    }
    best = this.#firstOf(this.#others, event, start, best);
    return best === none ? -1 : best;
  }

  #firstOf(
    candidates: readonly number[] | undefined,
    event: { readonly fields: Fields },
    start: number,
    best: number,
  ): number {
    if (!candidates) return best;
    for (const index of candidates) {
      if (index >= best) break;
      const { conditions } = this.#rules[index] as Conditional;
      if (index >= start && (conditions.length === 0 || matches(conditions, event.fields))) return index;
    }
    return best;
  }
}
