// A text that a regular expression matches, for samples of a schema.

const TOKEN =
  /\\[pPu]\{[^}]*\}|\\u[\da-fA-F]{4}|\\x[\da-fA-F]{2}|\\.|\[(?:\\.|[^\]\\])*\]|\(\?<\w+>|\(\?<?[:=!]|\{\d+,?\d*\}|./gsu;
const CHARACTERS = ['a', 'A', '1', ...Array.from({ length: 95 }, (_, index) => String.fromCharCode(32 + index)), 'é'];
const MAX_LENGTH = 4096;
const MAX_GROUP_DEPTH = 32;

/** The test is of one character against one atom, so it cannot backtrack. */
function characterFor(atom: string): string {
  if (/^(?:[$^]|\\[bB])$/.test(atom)) return '';
  if (atom !== '.' && !/^[[\\]/.test(atom)) return atom;
  try {
    const pattern = new RegExp(atom, /\\[pPu]\{/.test(atom) ? 'u' : '');
    return CHARACTERS.find((character) => pattern.test(character)) ?? '';
  } catch {
    return '';
  }
}

/** It takes the first of each alternative. `stretch` is how often it would repeat what may repeat. */
export function patternSample(pattern: string, stretch = 1): string {
  const tokens = (pattern.match(TOKEN) ?? []).reverse();
  const repeated = (text: string): string => {
    const quantifier = /^(?:[*+?]|\{(\d+)(,?)(\d*)\})$/.exec(tokens.at(-1) ?? '');
    if (!quantifier) return text;
    tokens.pop();
    if (tokens.at(-1) === '?') tokens.pop();
    const [whole, least = '0', comma, most] = quantifier;
    const max = whole === '?' ? 0 : whole.length === 1 || (comma && !most) ? MAX_LENGTH : Number(most || least);
    const count = Math.min(Math.max(Number(least), stretch), max, MAX_LENGTH);
    return text.repeat(count).slice(0, MAX_LENGTH);
  };
  const sequence = (depth: number): string => {
    let [text, isFirst] = ['', true];
    for (let token = tokens.pop(); token !== undefined && token !== ')'; token = tokens.pop()) {
      if (token === '|') isFirst = false;
      const isGroup = token.startsWith('(') && depth < MAX_GROUP_DEPTH;
      const piece = repeated(isGroup ? sequence(depth + 1) : characterFor(token));
      if (isFirst && !/^\(\?<?[=!]/.test(token)) text += piece;
    }
    return text.slice(0, MAX_LENGTH);
  };
  return sequence(0);
}
