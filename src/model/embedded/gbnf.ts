import { pairsShape, type ReplyForm, type Shape, type ShapeField } from '../shape.ts';

// Space is allowed only where models expect it. Unbounded space lets a small model pad for ever.
// A small model loses track of its quotes. So a string may not end in "=", as at href=", and from its first brace on its
// brackets must pair up: it can neither end inside JSON or code, nor run on past what should have closed it. A terminal's colour
// code and a bracket in single quotes need no pair.
const PRIMITIVES = String.raw`
gap ::= " "?
character ::= [^"={}[\]\\\x00-\x1f\x7f] | "\\" (["\\/bfnrt] | "u" [0-9a-fA-F]{4})
unpaired ::= "\\u001b[" | "'" [{}[\]] "'"
paired ::= ("="* (character | unpaired | "{" paired "}" | "[" paired "]"))*
string ::= "\"" ("="* (character | "[" | "]"))* ("="* ("{" paired "}" | "[{" paired "}" paired "]") paired)? "\""
integer ::= "-"? ("0" | [1-9] [0-9]{0,14})
number ::= integer ("." [0-9]{1,15})?
boolean ::= "true" | "false"
pair ::= string ":" gap json
json ::= string | number | boolean | "[" (json ("," gap json){0,31})? "]" | "{" (pair ("," gap pair){0,31})? "}"
`;
/** A fence of JavaScript, with nothing around it. */
const CODE = 'root ::= "```javascript\\n" ([^`] | "`" [^`])+ "```"';
const COMMA = '"," gap';

function literal(json: string): string {
  return JSON.stringify(json);
}

/** The whole numbers from `least` to `most`, by their tens. */
function rangeOf([least, most]: [number, number]): string {
  const tens = Array.from({ length: Math.floor(most / 10) + 1 }, (_, ten) => ten).slice(Math.floor(least / 10));
  return tens
    .map((ten) => `"${ten || ''}" [${Math.max(least - ten * 10, 0)}-${Math.min(most - ten * 10, 9)}]`)
    .join(' | ');
}

/** A llama.cpp grammar for `shape`. node-llama-cpp's own converter loses unions and optional keys. */
export function toGbnf(shape: ReplyForm): string {
  if (shape === 'code') return CODE;
  const rules = new Map<string, string>();

  function named(body: string): string {
    if (!rules.has(body)) rules.set(body, `r${rules.size}`);
    return String(rules.get(body));
  }

  function member(field: ShapeField): string {
    return `${literal(`${JSON.stringify(field.name)}:`)} gap ${rule(field.shape)}`;
  }

  /** Fields in order, with a comma before all but the first one that is present. */
  function members([first, ...rest]: readonly ShapeField[]): string {
    if (!first) return '""';
    const tail = rest.map((field) => `(${COMMA} ${member(field)})${field.optional ? '?' : ''}`);
    const present = [member(first), ...tail].join(' ');
    return first.optional ? `(${present} | ${members(rest)})` : present;
  }

  function rule(part: Shape): string {
    switch (part.kind) {
      case 'enum':
        return named(part.values.map((value) => literal(JSON.stringify(value))).join(' | '));
      case 'union':
        return named(part.options.map(rule).join(' | '));
      case 'integer':
        return part.range ? named(rangeOf(part.range)) : 'integer';
      case 'string':
        if (part.among) return rule({ kind: 'enum', values: part.among });
        return part.max ? named(String.raw`"\"" [^"\\\x00-\x1f\x7f]{0,${part.max}} "\""`) : 'string';
      case 'map':
        return rule(pairsShape(part.values));
      case 'object':
        return named(`"{" ${members(part.fields)} "}"`);
      case 'array': {
        const item = rule(part.items);
        const count = `{${Math.max(0, (part.min ?? 0) - 1)},${part.max === undefined ? '' : part.max - 1}}`;
        const items = part.max === 1 ? item : `${item} (${COMMA} ${item})${count}`;
        return named(`"[" (${items})${part.min ? '' : '?'} "]"`);
      }
      default:
        return part.kind;
    }
  }

  const root = rule(shape);
  return [`root ::= ${root}`, ...[...rules].map(([body, name]) => `${name} ::= ${body}`), PRIMITIVES].join('\n');
}
