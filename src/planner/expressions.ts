import { isFields, leavesOf } from '../base/json.ts';

const BRACES = /\{\{(?!\{)((?:(?!\}\}).)*\bevent\b(?:(?!\}\}).)*)\}\}/s;
const PLAIN_REFERENCE = /^\s*event(\.[\w-]+)*(?<!\.length)\s*$/;

function toSource(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(toSource).join(', ')}]`;
  if (isFields(value)) {
    return `{${Object.entries(value)
      .map(([name, item]) => `${JSON.stringify(name)}: ${toSource(item)}`)
      .join(', ')}}`;
  }
  if (typeof value !== 'string') return JSON.stringify(value);
  return value
    .split(BRACES)
    .map((part, index) => (index % 2 ? `(${part})` : JSON.stringify(part)))
    .join(' + ');
}

/**
 * Models write expressions in templates, as in `{{event.data.toUpperCase()}}`. Templates only copy,
 * so this gives the script that such actions mean, or undefined when they need none.
 */
export function scriptForExpressions(actions: readonly unknown[]): string | undefined {
  const texts = leavesOf(actions);
  const computes = texts.some((text) =>
    text.split(BRACES).some((part, index) => index % 2 && !PLAIN_REFERENCE.test(part)),
  );
  // A script escapes nothing, so markup and JSON stay templates, and the model is told what is wrong with them.
  const structured = texts.some((text) => /html|xml|json|^\s*(<|\[|\{\s*")/i.test(text));
  return computes && !structured ? `function handle(type, event) { return ${toSource(actions)}; }` : undefined;
}
