// An answer that has to be worked out. The model writes a plain function of named inputs, which a small one does far
// better than a handler, and code ties that function to the event and the action.
import { isFields, own } from '../base/json.ts';
import type { Action, EventSpec } from '../kit/vocabulary.ts';
import { isFreeText } from './choices.ts';
import type { Lesson } from './lesson.ts';

/** What a function is wanted for: `words` describe it, and its result goes in `field` of the first of `actions`. */
export interface Formula {
  words: string;
  actions: Action[];
  field: string;
}

/** Where a function's inputs may be. */
interface Inputs {
  words: string;
  parts: [name: string, source: string][];
  spec: EventSpec;
}

const ONE_TEXT = 'Its one parameter is the text that was sent, as a string.';
/** The fields that hold a request's named inputs, least telling first. */
const HOLDERS = ['query', 'json', 'path_params', 'params', 'arguments', 'request'];
const TEXTS = ['text', 'message', 'payload', 'body', 'command'];
const FUNCTION =
  /^(?:function\s+([\w$]+)\s*\(([^)]*)\)|(?:const|let|var)\s+([\w$]+)\s*=\s*(?:function\s*\(([^)]*)\)|\(?([^()=\n]*)\)?\s*=>))/gm;
const NUMBERS = String.raw`const typed = (value) => (/^-?(0|[1-9]\d{0,14})(\.\d+)?$/.test(value) ? Number(value) : value);`;

export const FORMULA_LESSON: Lesson = {
  shape: 'code',
  system: [
    'Write one short JavaScript function that works out the answer which the request describes, and returns it.',
    'Its parameters are the inputs, with the names that the request gives them. It uses no modules and no network.',
  ],
  examples: [
    ['/area?w=2&h=5 gives the area', 'function answer(w, h) {\n  return w * h;\n}'],
    [
      `It answers each line with "FIRST x", where x is the first of its fields, which colons separate\n${ONE_TEXT}`,
      "function answer(text) {\n  const fields = text.split(':');\n  return 'FIRST ' + fields[0];\n}",
    ],
    [
      'For a body such as {"cars":[2,6]} the reply is like {"wheels":32}, at four to a car',
      'function answer(cars) {\n  return { wheels: cars.reduce((sum, n) => sum + n, 0) * 4 };\n}',
    ],
    [
      'flip says heads and tails in turn',
      "let turn = 0;\nfunction answer() {\n  turn += 1;\n  return turn % 2 ? 'heads' : 'tails';\n}",
    ],
  ].map(([sentence, plan]) => ({ sentence: String(sentence), plan })),
};

/** An event whose content is a text has none. */
export function holdersOf({ fields, example, keys = [] }: EventSpec): string[] {
  if (keys.some((key) => isFreeText(example[key]))) return [];
  return HOLDERS.filter((name) => own(fields, name) && typeof own(example, name) !== 'string');
}

function textOf({ keys = [], fields }: EventSpec): string {
  return TEXTS.find((name) => own(fields, name)) ?? keys[0] ?? '';
}

/** The words that a model is given. `briefing` tells of the server's own schema. */
export function formulaRequest({ words }: Formula, spec: EventSpec, briefing: readonly string[]): string {
  const named = briefing.filter((line) => words.includes(String(line.split(/\W+/)[1])));
  return [words, ...named, ...(holdersOf(spec).length === 0 ? [ONE_TEXT] : [])].join('\n');
}

function splitParameters(list: string): string[] {
  return /^\s*[{[]/.test(list) ? [list.trim()] : list.split(',').flatMap((one) => one.replace(/=.*/s, '').trim() || []);
}

/** The names of what `code` reads from the variable `name`. Indexing it or spreading it counts as `length`. */
function membersOf(name: string, code: string): string[] {
  const variable = name.replace(/[^\w]/g, '');
  const reads = new RegExp(String.raw`(?<![\w.])${variable}\??(?:\.(\w+)|\[)|(?:\.{3}|\bof )${variable}\b`, 'g');
  return [...code.matchAll(reads)].map(([, member]) => member ?? 'length');
}

/** The parts of a path that a rule leaves open, by the names that the words give them. */
function pathParts(path: string, words: string): [name: string, source: string][] {
  const segments = path.split('/');
  const said =
    words
      .match(/\/[^\s?,]*/g)
      ?.find((one) => one.split('/')[1] === segments[1])
      ?.split('/') ?? [];
  return segments.flatMap((segment, at): [string, string][] =>
    /^[*:{<]/.test(segment)
      ? [[/^[:{<](\w+)/.exec(said[at] ?? segment)?.[1] ?? `part${at}`, `event.path.split('/')[${at}]`]]
      : [],
  );
}

/** The expression for one parameter of a function whose event has named inputs. */
function namedInput(
  name: string,
  at: number,
  count: number,
  members: string[],
  { words, parts, spec }: Inputs,
): string {
  const isBuiltIn = (member: string): boolean => [String, Array, Number].some((type) => member in type.prototype);
  const plain = (word: string): string => word.toLowerCase().replace(/[-_]/g, '');
  const said = words.match(/[\w-]+/g)?.find((word) => plain(word) === plain(name));
  // A name that the words lack stands for the one that they give in its place.
  const listed = [
    ...parts.map(([part]) => part),
    ...[...words.matchAll(/(?<=[?&])\w+(?==)|(?<=")\w+(?=":)/g)].map(String),
  ];
  const key = said ?? (listed.length >= count && count > 1 ? listed[at] : undefined) ?? name;
  const part = parts.find(([one]) => one === key) ?? (listed.includes(key) ? undefined : parts[at]);
  if (name.startsWith('{') || (count === 1 && !members.every(isBuiltIn)))
    return `(given[${JSON.stringify(name)}] ?? given)`;
  if (/^(?:\[|\.{3})/.test(name)) return `${name.startsWith('.') ? '...' : ''}values`;
  if (part) return part[1];
  const field = Object.keys(spec.fields).find((one) => plain(one) === plain(name) && !HOLDERS.includes(one));
  const isMany = members.some((member) => !(member in String.prototype) && member in Array.prototype)
    ? '!Array.isArray(values[0])'
    : 'values.length > 1';
  const byPlace = count === 1 ? `(isList && ${isMany} ? values : values[0])` : `values[${at}]`;
  return [
    ...new Set([name, key].map((one) => `given[${JSON.stringify(one)}]`)),
    ...(own(spec.fields, 'headers') && /\bheader/i.test(words)
      ? [`event.headers[${JSON.stringify(key.toLowerCase())}]`]
      : []),
    ...(field ? [`event.${field}`] : []),
    listed.includes(key) ? `(isList ? values[${at}] : undefined)` : byPlace,
    ...(count === 1 && !listed.includes(key) && own(spec.fields, 'body') ? ['event.body'] : []),
  ].join(' ?? ');
}

/** The lines that gather a request's named inputs. */
function gathering({ spec, parts }: Inputs): string[] {
  const holders = holdersOf(spec).map((name) => `event.${name}`);
  const members = [...holders.map((holder) => `...${holder}`), ...parts.map(([name, source]) => `${name}: ${source}`)];
  return [
    `const given = { ${members.join(', ')} };`,
    'const values = Object.values(given);',
    `const isList = [${holders.join(', ')}].some(Array.isArray);`,
  ];
}

/** Where the words show the answer as an object with one key, a bare result goes under that key. */
function wrapping({ words }: Formula, parameters: readonly string[]): string[] {
  const [, key] = /\{\s*"(\w+)"\s*:\s*(?:"[^"]*"|[^,{}"]+)\}[^{]*$/.exec(words) ?? [];
  const isOnlyObject = words.indexOf('{"') === words.lastIndexOf('{"');
  const isInput = isOnlyObject && !/\b(?:back|returns?|repl\w+|answers?|respon\w+|gives?|gets?)\b[^{]*\{"/i.test(words);
  return key && !isInput && (!isOnlyObject || !parameters.includes(key))
    ? [`if (typeof result !== 'object' && String(result)[0] !== '{') result = { ${JSON.stringify(key)}: result };`]
    : [];
}

/** The source of the actions, with `result` in its field. */
function actionsSource({ actions, field }: Formula): string {
  const [first, ...rest] = actions;
  const text = "typeof result === 'object' ? JSON.stringify(result) : String(result)";
  const lineEnd = /\r?\n$/.exec(String(first?.[field]))?.[0];
  const value = field.endsWith('_json')
    ? 'JSON.stringify(result)'
    : lineEnd
      ? `(${text}).trimEnd() + ${JSON.stringify(lineEnd)}`
      : text;
  const { [field]: _stale, ...fixed } = isFields(first) ? first : ({} as Action);
  const computed = `${JSON.stringify(fixed).slice(0, -1)},${JSON.stringify(field)}: ${value}}`;
  return `[${[computed, ...rest.map((action) => JSON.stringify(action))].join(', ')}]`;
}

/** The text that a function always returns, if it does no more than that. */
export function constantOf(code: string): string | undefined {
  return /^function \w+\([^)]*\)\s*\{\s*return (['"`])((?:\\.|(?!\1|\$\{).)*)\1;?\s*\}$/s.exec(code.trim())?.[2];
}

/** A dry run cannot tell a method that does not exist from an input that its sample lacks. */
function checkCalls(code: string): void {
  const statics = { Math, JSON, Object, Array, String, Number, Date };
  const prototypes = [String, Array, Number, Date, Map, Set, RegExp, Function].map(({ prototype }) => prototype);
  for (const [, owner = '', method = ''] of code.matchAll(/(\w*)\.(\w+)\(/g)) {
    const owners: object[] = Object.hasOwn(statics, owner) ? [own(statics, owner) ?? {}] : prototypes;
    const isOwn = new RegExp(String.raw`(?<!\.)\b${method}\b`).test(code) || /^(?:encode|decode|log)$/.test(method);
    if (!isOwn && !owners.some((one) => method in one))
      throw new Error(`JavaScript has no ${owner}.${method}. Work it out yourself`);
  }
}

/** A handler's script around the function that a model wrote. It throws what the model must mend. */
export function scriptAround(written: string, formula: Formula, path: string, spec: EventSpec): string {
  const code = written.replace(/^(?:console\.log\(|module\.exports|\/\/).*\n?|^export (?:default )?/gm, '').trim();
  const functions = [...code.matchAll(FUNCTION)].map(([, name, list, held, ...lists]) => ({
    name: String(name ?? held),
    parameters: splitParameters(list ?? lists.find((one) => one !== undefined) ?? ''),
  }));
  const main = functions.find(({ name }) => name === 'answer') ?? functions.at(-1);
  if (!main || main.name === 'handle') throw new Error('write one function called answer');
  if (!/\breturn\b|=>/.test(code)) throw new Error('the function must return its answer');
  if (/\brequire\(|^import\b/m.test(code)) throw new Error('there are no modules. Use plain JavaScript');
  checkCalls(code);
  const isNamed = holdersOf(spec).length > 0;
  const named = { words: formula.words, parts: pathParts(path, formula.words), spec };
  const count = main.parameters.length;
  const text = `event.${textOf(spec)}`;
  const inputs = main.parameters.map((name, at) => {
    const members = membersOf(name, code);
    const source = isNamed
      ? namedInput(name, at, count, members, named)
      : count === 1
        ? text
        : `${text}.trim().split(/[\\s,]+/).at(${at - count})`;
    // A query and a line hold only text. What the function treats as a number must be one.
    const isText = members.some((member) => !(member in Number.prototype)) || name.startsWith('.');
    return isText || (isNamed && !own(spec.fields, 'query')) ? source : `typed(${source})`;
  });
  const call = `let result = ${main.name}(${inputs.join(', ')});`;
  const lines = [
    ...(isNamed && count > 0 ? gathering(named) : []),
    ...(call.includes('typed(') ? [NUMBERS] : []),
    call,
    ...wrapping(formula, main.parameters),
    `return ${actionsSource(formula)};`,
  ];
  return [code, 'function handle(type, event) {', ...lines.map((line) => `  ${line}`), '}'].join('\n');
}
