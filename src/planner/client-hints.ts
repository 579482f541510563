// What code can tell of a client's sentence: its login, and commands that are written out in full.
import type { Fields } from '../base/json.ts';
import type { ClientDefinition } from '../kit/client.ts';
import { type Action, isHidden } from '../kit/vocabulary.ts';
import { isFiller } from './hints.ts';
import { outsideQuotes } from './mentions.ts';

const VERB = String.raw`(?:send|run|execute|issue)\s+`;
/** Where the commands start. A login is looked for only before that, since SQL has "as" and "database" too. */
const ERRAND = /\b(?:send|run|execute|issue|select|insert|create|drop|list|show)\b/i;
const VALUE = String.raw`(?:"([^"]*)"|'([^']*)'|(\S*[^\s,;.]))`;
const LOGIN: [parameters: string[], lead: string][] = [
  [['password'], String.raw`(?:(?:with|and|using)\s+)?(?:the\s+)?password\s+(?:is\s+)?`],
  [
    ['username', 'user'],
    String.raw`(?:(?:log\s*in\s+)?as\s+(?!an?\s)(?:(?:the\s+)?user\s+)?|(?:with\s+)?user(?:name)?\s+)`,
  ],
  [
    ['database'],
    String.raw`(?:(?:with|using|use|to|in|on)\s+)?(?:the\s+)?(?:database|db)\s+(?!(?:and|at|on|as|with|server)\b)`,
  ],
];
const IN_URL = /(?<=\b(?!https?:)[a-z]+:\/\/)(?:([^\s:@/]*)(?::([^\s/]*))?@)?([^\s/,]+)(?:\/([\w-]+))?/i;
const NEXT_STEP = new RegExp(
  String.raw`[,;]?\s+(?:and\s+)?then\s+(?:${VERB})?|(?:[,;]\s+(?:and\s+)?|\s+and\s+)${VERB}`,
  'g',
);
/** Among a command's words these mean that the sentence goes on in English. */
const PROSE =
  /,\s+[a-z]+\s+(?:the|it|me)\b|\s(?:and|every|each|if|until|unless|when|after|times|twice|to|the|with|for|again|please|command|query)(?:\s|$)/;

function decoded(text: string | undefined): string | undefined {
  return text && new URLSearchParams(`v=${text.replaceAll('+', '%2B').replaceAll('&', '%26')}`).get('v')?.toString();
}

/** The startup parameters that a sentence gives, in words or in a URL, and the sentence without them. */
export function takeLogin(sentence: string, { params }: ClientDefinition): { params: Fields; rest: string } {
  const hasDatabase = 'database' in params.shape;
  // Elsewhere, "as" may name a file, so only a password shows that there is a login.
  if (!hasDatabase && !('password' in params.shape && /\bpassword\b|:\/\/\S+@/i.test(sentence)))
    return { params: {}, rest: sentence };
  const found: Fields = {};
  const put = (names: string[], value: string | undefined): void => {
    const name = names.find((one) => one in params.shape);
    const isNumber = name && value && !params.shape[name].safeParse(value).success && /^\d+$/.test(value);
    if (name && value) found[name] = isNumber ? Number(value) : value;
  };
  const start = outsideQuotes(sentence).search(ERRAND);
  let head = (start < 0 ? sentence : sentence.slice(0, start)).replace(IN_URL, (_, user, password, host, database) => {
    for (const [at, value] of [password, user, database].entries()) put(LOGIN[at]?.[0] ?? [], decoded(value));
    return hasDatabase || !database ? host : `${host}/${database}`;
  });
  for (const [names, lead] of LOGIN.filter(([names]) => hasDatabase || names[0] !== 'database')) {
    head = head.replace(new RegExp(String.raw`\s+${lead}${VALUE}`, 'i'), (_, double, single, bare) => {
      put(names, double ?? single ?? bare);
      return '';
    });
  }
  return { params: found, rest: head + (start < 0 ? '' : sentence.slice(start)) };
}

/** The action that takes one command as text, and its field. */
function commandAction({ actions }: ClientDefinition): [type: string, field: string] | undefined {
  for (const [type, { schema }] of Object.entries(actions)) {
    const fields = Object.entries((schema as ClientDefinition['params']).shape ?? {}).filter(
      ([, one]) => !isHidden(one),
    );
    const name = fields.length === 1 ? fields[0]?.[0] : undefined;
    if (name === 'command' || name === 'query') return [type, name];
  }
  return undefined;
}

/** The steps of a sentence that only spells out commands, in quotes or in capitals: "send SET a 1, then GET a". */
export function spelledSteps(sentence: string, definition: ClientDefinition, protocolWord = ''): Action[] | undefined {
  const [type, field] = commandAction(definition) ?? [];
  const first = new RegExp(String.raw`\b${VERB}`, 'i').exec(outsideQuotes(sentence));
  if (!type || !field || !first) return undefined;
  const before = sentence.slice(0, first.index).toLowerCase().replace(protocolWord.toLowerCase(), '');
  if (!before.split(/[\s,.:;]+/).every((word) => !word || isFiller(word))) return undefined;
  const text = sentence.slice(first.index + first[0].length).trim();
  const joints = [...outsideQuotes(text).matchAll(NEXT_STEP)];
  const starts = [0, ...joints.map((joint) => joint.index + joint[0].length)];
  const commands = starts.map((start, at) => {
    const part = text.slice(start, joints[at]?.index);
    if (/^" *"\.?$/.test(outsideQuotes(part))) return part.replace(/\.$/, '').slice(1, -1);
    return /^[A-Z]{2,}(?:\s|$)/.test(part) && !PROSE.test(outsideQuotes(part)) && !part.endsWith('.')
      ? part
      : undefined;
  });
  return commands.every(Boolean) ? commands.map((command) => ({ type, [field]: command })) : undefined;
}
