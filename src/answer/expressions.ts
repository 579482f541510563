import { isFields, leavesOf, own } from '../base/json.ts';
import type { Action, Actions, Escape } from '../kit/vocabulary.ts';

// Braces that name the event, call something or name a file. Others, such as {{name}}, are text.
const BRACES = /\{\{(?!\{)((?:(?!\}\}).)*(?:\bevent\b|\w\()(?:(?!\}\}).)*|\s*(?:text|table|json):[^{}]+)\}\}/s;
const PLAIN_REFERENCE = /^\s*event(\.[\w-]+)*(?<!\.length)\s*$/;
const FILE = /^\s*(text|table|json):\s*(.*?)\s*$/;
/** What a file's form puts in the text, for telling what kind of text it is. */
const STAND_INS: Record<string, string> = { text: 'text', table: '<table></table>', json: '[]' };

function fileSource(form: string, path: string, html: boolean): string {
  const table = `readTable(${JSON.stringify(path)})`;
  if (form === 'table') {
    return html
      ? `htmlTable(${table})`
      : `((t) => [t.columns, ...t.rows].map((row) => row.join('\\t') + '\\n').join(''))(${table})`;
  }
  const objects = `((t) => JSON.stringify(t.rows.map((row) => Object.fromEntries(t.columns.map((name, i) => [name, row[i]])))))(${table})`;
  const text = form === 'json' && !/\.json$/i.test(path) ? objects : `readFile(${JSON.stringify(path)})`;
  return html ? `escapeHtml(${text})` : text;
}

/** A value is escaped as a template's would be. `before` is the literal text in front of it. */
function partSource(part: string, mode: Escape | undefined, before: string): string {
  const [, form, path] = FILE.exec(part) ?? [];
  if (form) return fileSource(form, String(path), mode === 'html');
  if (mode !== 'json') return mode ? `escapeHtml(${part})` : `(${part})`;
  const inString = before.replace(/\\./gs, '').split('"').length % 2 === 0;
  return inString ? `JSON.stringify(String(${part})).slice(1, -1)` : `JSON.stringify(${part})`;
}

function toSource(value: unknown, modes: Record<string, Escape | undefined> = {}, mode?: Escape): string {
  if (Array.isArray(value)) return `[${value.map((item) => toSource(item)).join(', ')}]`;
  if (isFields(value)) {
    const members = Object.entries(value).map(
      ([name, item]) => `${JSON.stringify(name)}: ${toSource(item, {}, own(modes, name))}`,
    );
    return `{${members.join(', ')}}`;
  }
  if (typeof value !== 'string') return JSON.stringify(value);
  const parts = value.split(BRACES);
  const literalBefore = (end: number): string => parts.filter((_, index) => index < end && index % 2 === 0).join('');
  return parts
    .map((part, index) => (index % 2 ? partSource(part, mode, literalBefore(index)) : JSON.stringify(part)))
    .join(' + ');
}

function actionSource(action: Action, answers: Actions): string {
  const spec = own(answers, action.type);
  const standIn = (text: string): string =>
    text
      .split(BRACES)
      .map((part, index) => (index % 2 ? (STAND_INS[FILE.exec(part)?.[1] ?? ''] ?? '0') : part))
      .join('');
  const texts = Object.entries(action).filter(([, value]) => typeof value === 'string') as [string, string][];
  const sketch = { ...action, ...Object.fromEntries(texts.map(([name, text]) => [name, standIn(text)])) };
  const settled = { ...(spec?.settle?.(sketch) ?? sketch), ...Object.fromEntries(texts) };
  return toSource(settled, spec?.escapes?.(settled));
}

/**
 * Models write expressions in templates, as in `{{event.data.toUpperCase()}}`, and are taught `{{table:FILE}}`.
 * Templates only copy, so this gives the script that such actions mean, or undefined when they need none.
 */
export function scriptForExpressions(actions: readonly Action[], answers: Actions): string | undefined {
  const computes = (text: string): boolean =>
    text.split(BRACES).some((part, index) => index % 2 && !PLAIN_REFERENCE.test(part));
  if (!leavesOf(actions).some(computes)) return undefined;
  return `function handle(type, event) { return [${actions.map((action) => actionSource(action, answers)).join(', ')}]; }`;
}
