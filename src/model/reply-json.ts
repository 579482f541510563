import { nestsDeeperThan, tryJson } from '../base/json.ts';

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
 * The JSON in a model's reply, whether bare, in a code fence, after thoughts or among prose.
 * Nothing inside the JSON is touched, so a fence in a string survives.
 */
export function jsonIn(reply: string): unknown {
  const text = /^\s*<think>/.test(reply) ? reply.slice(reply.indexOf('</think>') + 1 || reply.length) : reply;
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
