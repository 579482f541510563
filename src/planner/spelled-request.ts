// An HTTP request that a client's sentence spells out: its method, its path, and a body in quotes or as JSON.
import { tryJson } from '../base/json.ts';
import type { Action } from '../kit/vocabulary.ts';
import { anyOf, isFiller } from './clauses.ts';
import { quotedIn } from './grounding.ts';
import { outsideQuotes, QUOTED } from './mentions.ts';

const METHOD = /\b(?:get|post|put|patch|delete|head|options)\b/gi;
const FETCHES = new RegExp(
  anyOf(`curl wget fetch grab download retrieve hit load read show see what(?:['’]s)? check visit`),
  'i',
);
const PATH = /(?<!\S)\/(?:\S*[^\s,;.:?!)])?/g;
const AROUND = new RegExp(
  `${FETCHES.source}|${anyOf(`
    send do does is in from of off against request call page file text string body payload json data contents? url
    endpoint path there tell print returns? says? response reply comes_back my our this following web site app api
    https? running`)}`,
  'gi',
);

/** Undefined where the sentence has any word more, such as a header, a second request or a time. */
export function spelledRequest(sentence: string, protocolWord: string): Action | undefined {
  const json = /(?<!\S)[{[].*[}\]](?![^\s,.])/s.exec(sentence)?.[0];
  const isJson = json !== undefined && outsideQuotes(sentence).includes(outsideQuotes(json));
  const text = isJson ? sentence.replace(json, ' ') : sentence;
  const quoted = quotedIn(text);
  const bodies = [...(isJson ? [tryJson(json)] : []), ...quoted];
  const plain = text.replace(QUOTED, ' ');
  const paths = plain.match(PATH) ?? [];
  const words = plain.replace(PATH, ' ').replace(protocolWord, ' ');
  const [method = FETCHES.test(words) ? 'GET' : '', ...others] = words.match(METHOD) ?? [];
  const left = words.replace(METHOD, ' ').replace(AROUND, ' ').toLowerCase();
  const takesBody = /^p/i.test(method);
  // In lower case, "put" with nothing to put is only English.
  const isClear = takesBody
    ? bodies.length === 1 || (bodies.length === 0 && /^[A-Z]+$/.test(method))
    : bodies.length === 0;
  if (!method || !isClear || others.length > 0 || paths.length !== 1 || bodies.includes(undefined)) return undefined;
  // "Fetch it and delete it" is two requests, and "what does DELETE do" is none.
  if (FETCHES.test(words) && !/^(?:get|head)$/i.test(method)) return undefined;
  if (!left.split(/[\s,.:;?!]+/).every((word) => !word || isFiller(word))) return undefined;
  return {
    type: 'send_http_request',
    method: method.toUpperCase(),
    path: paths[0],
    ...(bodies.length > 0 && { body: bodies[0] }),
  };
}
