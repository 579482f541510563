// Label and field selectors.
import { own } from '../../../base/json.ts';
import { clip } from '../../../base/text.ts';
import { fieldsOf } from '../../../kit/schema-view.ts';
import { at, type KubeObject, listAt, textAt, textsAt } from './kinds.ts';
import { ApiError } from './status.ts';

const MAX_SELECTOR_LENGTH = 4096;
const REQUIREMENT = /^(!?) ?([\w./-]+)(?: ?(==?|!=|<|>) ?([^\s=!(),]*)| (in|notin) ?\(([^()]*)\))?$/;
const OPERATORS: Record<string, string> = {
  '=': 'In',
  '==': 'In',
  in: 'In',
  '!=': 'NotIn',
  notin: 'NotIn',
  '<': 'Lt',
  '>': 'Gt',
};

interface Requirement {
  key: string;
  operator: string;
  values: string[];
}

export function parseSelector(text: string): Requirement[] {
  if (text.length > MAX_SELECTOR_LENGTH)
    throw new ApiError(400, `a selector is over ${MAX_SELECTOR_LENGTH} characters`);
  const parts = text.replace(/\s+/g, ' ').match(/(?:\([^()]*\)|[^,])+/g) ?? [];
  return parts
    .filter((part) => part.trim())
    .map((part) => {
      const [, not, key, sign, value = '', word, list] = REQUIREMENT.exec(part.trim()) ?? [];
      if (!key || (not && (sign || word))) throw new ApiError(400, `unable to parse requirement: ${clip(part, 100)}`);
      const operator = own(OPERATORS, sign ?? word ?? '') ?? (not ? 'DoesNotExist' : 'Exists');
      return { key, operator, values: list?.split(',').map((one) => one.trim()) ?? [value] };
    });
}

/** A LabelSelector, as a workload has one. */
export function selectorOf(selector: unknown): Requirement[] {
  return [
    ...Object.entries(fieldsOf(at(selector, 'matchLabels'))).map(([key, value]) => ({
      key,
      operator: 'In',
      values: typeof value === 'string' ? [value] : [],
    })),
    ...listAt(selector, 'matchExpressions').map((one) => ({
      key: textAt(one, 'key'),
      operator: textAt(one, 'operator'),
      values: textsAt(one, 'values'),
    })),
  ];
}

export function writeSelector(requirements: Requirement[]): string {
  const write = ({ key, operator, values }: Requirement): string => {
    if (operator === 'In' && values.length === 1) return `${key}=${values[0]}`;
    return operator.endsWith('In')
      ? `${key} ${operator.toLowerCase()} (${values})`
      : `${operator === 'Exists' ? '' : '!'}${key}`;
  };
  return requirements.map(write).join(',');
}

function holds({ operator, values }: Requirement, value: unknown): boolean {
  if (operator === 'In' || operator === 'NotIn') return values.includes(value as string) === (operator === 'In');
  if (operator === 'Lt' || operator === 'Gt')
    return typeof value === 'string' && Math.sign(Number(value) - Number(values[0])) === (operator === 'Gt' ? 1 : -1);
  return (value !== undefined) === (operator === 'Exists');
}

export function matchesLabels(requirements: Requirement[], labels: unknown): boolean {
  return requirements.every((one) => holds(one, own(fieldsOf(labels), one.key)));
}

/** Any field may be selected on, where a real server allows a few. */
export function filterFor(labels: string, fields: string): (object: KubeObject) => boolean {
  const [byLabel, byField] = [parseSelector(labels), parseSelector(fields)];
  return (object) =>
    matchesLabels(byLabel, object.metadata.labels) && byField.every((one) => holds(one, textAt(object, one.key)));
}
