import { FieldError, type Path } from '../base/errors.ts';
import { type Fields, isFields, valueAt } from '../base/json.ts';
import { choices } from '../base/suggest.ts';
import type { Action, Escape, EventSpec } from '../kit/vocabulary.ts';
import { eventPath } from './event-path.ts';

// Three braces count only as a pair, so that `{"n":{{event.n}}}` ends its JSON object.
const REFERENCE = /\{\{\{\s*event((?:\.[^{}\s]+)?)\s*\}\}\}|\{\{\s*event((?:\.[^{}\s]+)?)\s*\}\}/g;
const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;', "'": '&#39;' };

type Render = (event: Fields) => unknown;

/** A template names a field that the event does not have. */
export class UnknownField extends FieldError {}

export interface Template {
  render(event: Fields): Action;
  /** Where its references are. With none, the action is fixed. */
  holes: Path[];
}

function asText(value: unknown): string {
  return typeof value === 'string' ? value : value === undefined || value === null ? '' : JSON.stringify(value);
}

function writerFor(mode: Escape | undefined, inString: boolean): (value: unknown) => string {
  if (mode === 'html') return (value) => asText(value).replace(/[&<>"']/g, (character) => String(ENTITIES[character]));
  if (mode !== 'json') return asText;
  return inString ? (value) => JSON.stringify(asText(value)).slice(1, -1) : (value) => JSON.stringify(value ?? null);
}

function compileText(text: string, spec: EventSpec, mode: Escape | undefined, at: Path): Render | undefined {
  const pieces: ((event: Fields) => string)[] = [];
  let end = 0;
  let quotes = 0;
  for (const found of text.matchAll(REFERENCE)) {
    const dotted = (found[1] ?? found[2] ?? '').slice(1);
    const path = dotted ? eventPath(dotted, spec) : [];
    if (!path) {
      const known = choices(String(dotted.split('.')[0]), Object.keys(spec.fields));
      throw new UnknownField(at, `${found[0]} names no field of the event. ${known}`);
    }
    const raw = found[1] !== undefined;
    if (found[0] === text && (raw || mode !== 'html')) return (event) => valueAt(event, path) ?? null;
    const literal = text.slice(end, found.index);
    quotes += literal.replace(/\\./gs, '').split('"').length - 1;
    const write = writerFor(raw ? undefined : mode, quotes % 2 === 1);
    pieces.push((event) => literal + write(valueAt(event, path)));
    end = found.index + found[0].length;
  }
  const tail = text.slice(end);
  return pieces.length > 0 ? (event) => pieces.reduce((result, piece) => result + piece(event), '') + tail : undefined;
}

/** `escapes` applies to the action's own text fields. Inside a list or an object, values stay values. */
export function compileTemplate(
  action: Action,
  spec: EventSpec,
  escapes: Record<string, Escape | undefined>,
): Template {
  const holes: Path[] = [];

  function compile(value: unknown, at: Path): Render {
    if (typeof value === 'string') {
      const mode = escapes[String(at[0])];
      const render = compileText(value, spec, at.length === 1 || mode === 'html' ? mode : undefined, at);
      if (render) holes.push(at);
      return render ?? (() => value);
    }
    if (Array.isArray(value)) {
      const items = value.map((item, index) => compile(item, [...at, index]));
      return (event) => items.map((item) => item(event));
    }
    if (!isFields(value)) return () => value;
    const entries = Object.entries(value).map(([key, item]) => [key, compile(item, [...at, key])] as const);
    return (event) => Object.fromEntries(entries.map(([key, item]) => [key, item(event)]));
  }

  return { render: compile(action, []) as Template['render'], holes };
}
