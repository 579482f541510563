import { nestsDeeperThan, tryJson } from '../base/json.ts';
import { fromModelForm, type ReplyForm } from './shape.ts';

const MAX_DEPTH = 32;
// Each start costs a scan of the rest, so prose full of brackets must not get many.
const MAX_STARTS = 32;

/** Where the bracket at `start` closes, or -1. */
function closingOf(text: string, start: number): number {
  let depth = 0;
  let inString = false;
  for (let at = start; at < text.length; at++) {
    const character = text[at];
    if (inString) {
      if (character === '\\') at++;
      else if (character === '"') inString = false;
    } else if (character === '"') inString = true;
    else if (character === '{' || character === '[') depth++;
    else if ((character === '}' || character === ']') && --depth === 0) return at;
  }
  return -1;
}

/**
 * The JSON in a model's reply, whether bare, in a code fence or among prose.
 * Nothing inside the JSON is touched, so a fence in a string survives.
 */
function jsonIn(text: string): unknown {
  const opening = /\{\s*["}]|\[\s*\{/g;
  for (let starts = 0; starts < MAX_STARTS; starts++) {
    const start = opening.exec(text)?.index;
    const end = start === undefined ? -1 : closingOf(text, start);
    // An unclosed value is a cut reply. A whole value inside it would be only a part of the answer.
    if (end < 0) break;
    const value = tryJson(text.slice(start, end + 1));
    if (value !== undefined) return nestsDeeperThan(value, MAX_DEPTH) ? undefined : value;
    opening.lastIndex = end + 1;
  }
  return undefined;
}

/** The first fence's code, or all of a reply that has no fence. An unclosed fence is a cut reply. */
function codeIn(text: string): string | undefined {
  const [before = '', fenced, after] = text.split('```');
  const code = fenced === undefined ? before : after === undefined ? '' : fenced.slice(fenced.indexOf('\n') + 1);
  return /\bfunction\b|=>/.test(code) && !/^\s*[[{]/.test(code) ? code.trim() : undefined;
}

/** What a model wrote after any thoughts, in the form that our schemas take. Undefined if it cannot be parsed. */
export function replyIn(reply: string, form: ReplyForm): unknown {
  const end = reply.indexOf('</think>');
  const text = /^\s*<think>/.test(reply) ? (end < 0 ? '' : reply.slice(end + '</think>'.length)) : reply;
  return form === 'code' ? codeIn(text) : fromModelForm(jsonIn(text), form);
}
