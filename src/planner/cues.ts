// Words that widen or narrow what the model is offered, and what is kept of its reply.
import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Language } from '../answer/handler-schema.ts';
import type { Kinds } from '../answer/written-rules.ts';
import { UsageError } from '../base/errors.ts';
import { asksForFaults, withoutCounts } from './counts.ts';
import { delayIn, intervalIn } from './delays.ts';
import type { PlannerOptions } from './drafting.ts';
import { outsideQuotes } from './mentions.ts';

const SCRIPTS_ONLY = /\b(use|using) (only )?(scripts|rules)\b|\b(no|without( an?| the)?) (model|llm|ai)\b/i;
const TIMED =
  /\b(?:every|each|after|in|(?:once|twice) an?|per)\s+(?:[\d.]+\s*|\w+\s+)?(?:m?s|(?:milli)?secs?|(?:milli)?seconds?|mins?|minutes?|hours?)\b|\b(?:idle|periodically)\b/i;
const NATIVE =
  /\b(?:an?|as|use|using|with)\s+(python|perl|go|node)\s+(?:scripts?|handlers?|code)\b|\b(?:written|scripts?|handlers?)\s+in\s+(python|perl|go|node)\b/i;
const THE_REST = /\b(?:else|others?|otherwise|the rest|unknown|by default)\b/i;
const INVENTS = /\b(?:invent|make up|made[- ]up|generate|imagine|pretend|improvise|model|llm|ai)\w*\b/i;
const FILE_NAME = /"([^"]+\.\w+)"|(?<![\w/:.-])((?:\.{0,2}\/)?(?:[\w.-]+\/)*[\w-][\w.-]*\.[a-z]\w*)/gi;
const DATA_FILE = /\.(csv|tsv|json|ya?ml|txt|md|html?|xml|sql)$/i;
const ABOUT_FILES =
  /\b(?:files?|folders?|director(?:y|ies)|sftp|scp|(?:upload|download|delet|remov|renam|writ|read|list)\w*)\b|\/\w|\w\.[a-z]/i;
const CLOCK = /\b(?:(?:the|current) (?:time|date)|timestamp)\b(?!\s*(?:out|limit|zone|is\b|\d|as \d))/i;
const CONTRAST =
  /\b(?:not|no|unless|only|except|missing|invalid|wrong|bad|default|fallback|any|all|every|each)\b|n't\b/i;
const CALCULATES =
  /\b(?:sums?|adds|subtract\w*|multipl\w+|divi[ds]\w+|squares?|doubles|doubled|average|convert\w*|calculat\w+|computes?|factorial|revers\w+|backwards?|(?:upper|lower)[ -]?cas\w+|capitals|length|how many|number of|counter|increment\w*|uuid|sha-?\d+|md5|base64|rot13|whether)\b/i;
const MAY_CALCULATE = new RegExp(
  [
    String.raw`\b(?:totals?|add|adding|added|plus|minus|times|product|doubl\w+|tripl\w+|twice(?! an? )|half of|halve\w*|mean|median|largest|smallest|biggest|highest|lowest|longest|shortest|max(?:imum)?|min(?:imum)?|comput(?:ed|ing)|modulo|remainder|differen\w+|percent\w*|round(?:s|ed)|power|root|prime)\b`,
    String.raw`\b(?:capital\w*|caps|how (?:long|much|often)|count(?:s|ers|ing)?|random\w*|hash\w*|hex\w*|binary|(?:en|de)cod\w+|sort\w*|replac\w+|remov(?:ed|ing)|turned|swap\w*|trim\w*|strip\w*|join\w*|split\w*|concatenat\w+|repeat\w*|vowels?|letters?|characters?|initials|size|bytes)\b`,
    String.raw`\b(?:greater|bigger|larger|smaller|less|fewer|longer|shorter|odd|even|previous|last|so far|remember\w*|(?<!(?:my|our) (?:\w+ )?)scripts?|javascript|python|perl|where \w{1,8} (?:is|stands))\b|[a-z)] ?[*+] ?[\w(]`,
  ].join('|'),
  'i',
);
/** Two answers, and no case for either. */
const CHOOSES = /" or " *"(?:\W*$|,? (?:depending|according|based))/i;
const COPIES =
  /\b(?:followed by|prefix\w*|suffix\w*|whatever|given|param\w*|arguments?)\b|\?\w+=|<\w+>|\{\w+\}|\/:\w|\w\(\w/i;
const FAILS =
  /\b(?:fail|err|refus|reject|den[iy]|declin|block|ignor|drop|turn|forbid|fault|bounc|miss|unknown|unavail|invalid|exist|full|broke|down|lock|limit|time.?out|exception|crash|disabl|prohibit|disallow|prevent|kick|throttl|nxdomain|servfail|wrong|bad|unauthori|expir|busy|overload|outage|offline|quota|protect|stop|bar)\w*|\b(?:only|except|no|none|nobody|nothing|not|never|cannot|else|other\w*|rest|[3-5]\d\d)\b|n't\b|read-?only/i;
const GREETS =
  /\b(?:greet|banner|welcom|connect|join|arriv|motd|prompt|open|first|(?:start|begin)(?!\w* with)|attach|log(?:s|ged)? ?[io]n|new)\w*/i;
const REMEMBERS =
  /\b(?:count(?:s|ers?|ing)?|how (?:many times|often)|increment\w*|previous|last|so far|remember\w*|running|next|sequence|go(?:es|ing) up|increas\w+|in turn|alternat\w+)\b/i;
const PLAYS =
  /\b(?:invent|make up|makes up|made[- ]up|imagine|pretend|improvis|role.?play)\w*\b|\byou(?: are|'re)\b|\b(?:act|behave|talk|speak|chat|answer|repl)\w* like\b|\bplays? (?:an?|the)\b|\b(?:chat|talk|convers)\w* (?:with|to) an?\b|\bin (?:character|the (?:style|voice) of)\b|\b(?:believable|plausible|convincing\w*|persona|mimic\w*|imitat\w+|impersonat\w+|pos(?:es?|ing) as|(?:look|feel)\w* like an?)\b/i;
export const READS =
  /\b(?:read(?:s|ing)?|show(?:s|ing)?|serv(?:e|es|ing)|load(?:s|ing)?|import|from|contents? of|file)\s+"?$/i;

export function forbidsModel(sentence: string): boolean {
  return SCRIPTS_ONLY.test(outsideQuotes(sentence));
}

export function isTimed(sentence: string): boolean {
  return TIMED.test(outsideQuotes(sentence)) && delayIn(sentence) === undefined;
}

export function isAboutFiles(sentence: string): boolean {
  return ABOUT_FILES.test(sentence);
}

/** No fixed answer can do what such a clause asks. */
export function asksForTheClock(clause: string): boolean {
  return CLOCK.test(outsideQuotes(clause)) && !/["“]/.test(clause);
}

/** Whether a sentence may say something, however loosely, about the cases that it does not name. */
export function mayCoverTheRest(sentence: string): boolean {
  return coversEverything(sentence) || CONTRAST.test(outsideQuotes(sentence));
}

/** The forms in which a sentence may want a file: the one that it names, if it names only one. */
export function fileFormsIn(sentence: string): string[] {
  const forms = ['text', 'table', 'json'];
  const named = forms.filter((form) => new RegExp(`(?<![\\w./])${form}s?\\b`, 'i').test(outsideQuotes(sentence)));
  return named.length === 1 ? named : forms;
}

/** A clause that names the server and asks nothing of it. */
export function isIntroduction(clause: string): boolean {
  return /^(?:(?:act as|run|start|be) )?(?:an? )?[\w/-]+ (?:server|broker|proxy|provider|cluster)(?: on (?:port )?\d+)?$/i.test(
    clause.trim(),
  );
}

/** A clause that only a task can carry out. */
export function asksForTask(clause: string): boolean {
  const plain = outsideQuotes(clause);
  return (
    /\bidle\b/i.test(plain) ||
    (TIMED.test(plain) &&
      /\b(?:broadcast\w*|(?:every|each) (?:\w+ )?(?:peer|client|user|connection|subscriber)|stream(?:s|ing)?|heartbeat|publish\w*|produc(?:e|es|ing)|push(?:es|ing)?|emit\w*|everyone|all (?:\w+ )?(?:peers|clients|users|shells|connections))\b/i.test(
        plain,
      )) ||
    (intervalIn(clause) !== undefined &&
      /\b(?:send|writ|say|print)\w*\b/i.test(plain) &&
      !/\b(?:when|if)\b/i.test(plain))
  );
}

/** How surely it wants an answer that has to be worked out. `copies` is for one that may only hold a part of the request. */
export function computingIn(sentence: string): 'surely' | 'perhaps' | 'copies' | 'no' {
  const plain = withoutCounts(outsideQuotes(sentence).replace(/\{".*?\}+/gs, ''));
  const prose = plain.replace(/(?<!\S)\/\S+/g, '');
  if (CALCULATES.test(prose) || CHOOSES.test(prose) || /": ?<\w+ [\w ]+>/.test(sentence) || asksForTheClock(sentence))
    return 'surely';
  if (MAY_CALCULATE.test(prose) || CLOCK.test(prose)) return 'perhaps';
  return COPIES.test(plain) || /["'][^"']*(?:<\w+>|\{\w+\})/.test(sentence) ? 'copies' : 'no';
}

/** A wrong yes costs little: the model is shown computed answers too. */
export function mayCompute(sentence: string): boolean {
  return computingIn(sentence) !== 'no';
}

/** Whether anything in it, however loosely, may ask for an error or a refusal. A word in capitals may be an error's name. */
export function mayFail(sentence: string): boolean {
  return (
    FAILS.test(sentence) ||
    /\b(?!HTTP|SMTP|MQTT|JSON|IMAP|LDAP|SNMP|NATS|TFTP)[A-Z_]{4,}\b|-\d{3}/.test(outsideQuotes(sentence)) ||
    asksForFaults(sentence)
  );
}

/** No fixed answer is given in it, and one that has to be worked out is. */
export function onlyComputes(sentence: string): boolean {
  return (
    CALCULATES.test(sentence.replace(/(?<!\S)\/\S+/g, '')) &&
    !/["'“`{[]|\b\d{3}\b/.test(sentence) &&
    !asksForFaults(sentence)
  );
}

export function mayGreet(sentence: string): boolean {
  return GREETS.test(outsideQuotes(sentence));
}

export function mayRemember(sentence: string): boolean {
  return REMEMBERS.test(outsideQuotes(sentence));
}

/** It says outright that answers are to be made up. */
export function playsAPart(sentence: string): boolean {
  return PLAYS.test(outsideQuotes(sentence));
}

export function improvises(sentence: string): boolean {
  return /\b(?:invent|makes? up|improvis)/i.test(outsideQuotes(sentence));
}

export function mayPlayAPart(sentence: string): boolean {
  return (
    playsAPart(sentence) ||
    asksToInvent(sentence) ||
    /\b(?:about|honeypot|simulat\w+|emulat\w+|acts? as)\b/i.test(outsideQuotes(sentence).replace(/\/\S+/g, ''))
  );
}

export function asksToInvent(sentence: string): boolean {
  return INVENTS.test(outsideQuotes(sentence));
}

/** Where a store answers what no rule does, only words like these ask for a rule that answers everything. */
export function coversEverything(sentence: string): boolean {
  const plain = outsideQuotes(sentence);
  return (
    THE_REST.test(plain) ||
    /\b(?:always|everything|anything|(?:all|any|every|each)\s+(?:quer|command|statement|request))/i.test(plain)
  );
}

/** A clause gives a fixed answer to whatever the other clauses do not cover. */
export function settlesTheRest(clause: string): boolean {
  const plain = outsideQuotes(clause);
  return THE_REST.test(plain) && !INVENTS.test(plain);
}

/** The existing files that the operator typed. A file that is to be read and is not there is an error. */
export function filesIn(sentence: string, root: string = process.cwd()): string[] {
  const names = [...sentence.matchAll(FILE_NAME)].flatMap((found) => {
    const name = found[1] ?? String(found[2]);
    if (statSync(resolve(root, name), { throwIfNoEntry: false })?.isFile()) return [name];
    // With a leading slash it may as well be a URL's path.
    if (name.startsWith('/') || !DATA_FILE.test(name) || !READS.test(sentence.slice(0, found.index))) return [];
    // The sentence may go on to say what the server's file of that name holds.
    if (
      /^"?,?\s+(?:that|which|whose|with|contain\w+|holding|saying)\b.*["“]/is.test(
        sentence.slice(found.index + found[0].length),
      )
    )
      return [];
    throw new UsageError(`There is no file ${name} in ${root}. Check its name, or pass --root.`);
  });
  return [...new Set(names)];
}

/** The kinds of handler that the model may write. A language outside the sandbox needs the operator's consent. */
export async function kindsFor(
  sentence: string,
  { handler = 'any', env = 'on', allowNative }: PlannerOptions,
): Promise<Kinds> {
  const [, first, second] = NATIVE.exec(outsideQuotes(sentence)) ?? [];
  const named = (first ?? second)?.toLowerCase() as Language | undefined;
  const scripts = env !== 'off' && handler !== 'static';
  if (named && named !== env && !(scripts && (await allowNative?.(named)))) {
    throw new UsageError(
      `A ${named} script that a model writes runs as you. To allow it, pass --env ${named} or --allow-native-scripts.`,
    );
  }
  const language = named ?? (env === 'on' || env === 'off' ? 'javascript' : env);
  return {
    faults: asksForFaults(sentence),
    fixed: handler !== 'script',
    script: scripts ? language : undefined,
    llm: handler === 'any' && !forbidsModel(sentence),
  };
}
