// Greetings, politeness and reasons ask nothing, and a small model would make rules of them. To lose a request is worse
// than to keep a remark, so a part goes only if it has the form of a remark and no sign of a request.
import { anyOf, isFiller, saysNothing } from './clauses.ts';
import { asksForFaults } from './counts.ts';
import { asksToInvent, mayCompute, playsAPart } from './cues.ts';
import { delayIn } from './delays.ts';
import { type Mention, mentionsIn, outsideQuotes } from './mentions.ts';

interface Part {
  words: string;
  /** The punctuation and space after it. */
  joint: string;
  /** An introduction says only to open the instance. A remark gives a reason or a circumstance. */
  kind?: 'courtesy' | 'introduction' | 'remark';
}

interface Setting {
  protocol?: Pick<Mention, 'text' | 'entry'>;
  /** Files were taken out of the sentence, so words about them have been heeded. */
  hasData?: boolean;
  isClient?: boolean;
}

const pattern = (source: string, flags = ''): RegExp => new RegExp(source, `i${flags}`);
const WORD = String.raw`[\w'’-]+\s+`;
const WE = anyOf('i we');
const OUR = anyOf('my our');

const GREETING = pattern(
  String.raw`^${anyOf('hi hello hey hiya howdy greetings (?:good_)?(?:morning|afternoon|evening|day) ok okay so well right')}(?:\s+${anyOf('there all everyone folks team netget')})?$`,
);
const COURTESY = pattern(
  `^(?:and )?${anyOf(`
    (?:many_)?(?:thanks|thank_you|thx|ty)(?:_(?:a_lot|(?:so|very)_much|in_advance|again|for_(?:your|the|any)_help))*
    cheers please pls plz (?:much|greatly)_appreciated (?:best_|kind_)?regards
    sorry(?:_to_bother_you|_for_my_(?:bad_)?english)? my_english_is_(?:not_good|bad|poor) excuse_me no_(?:rush|hurry) that(?:['’]s|_is)_(?:all|it)
    nothing_(?:fancy|special) if_(?:possible|you_(?:can|could|would|don['’]?t_mind)) quick_(?:one|question|favou?r)
    when_you_(?:can|get_a_chance|have_a_moment) that_would_be_(?:great|nice|perfect) (?:can|could)_you_help(?:_me)?
    is_that_possible`)}$`,
);
const POLITE_LEAD = pattern(
  String.raw`^(?:${anyOf('and but so')}\s+)?(?:${anyOf(`
    (?:can|could|would|will)_you(?:_mind)? (?:can|could|may)_(?:i|we)(?:_please)?_(?:get|have)
    (?:is_it|would_it_be)_possible(?:_for_you)?_to(?:_(?:get|have))?
    i(?:['’]d|_would)?_(?:like|want|need)_(?:you_to|that_you) mind(?=_\\w+ing) any_chance_of (?:how|what)_about
    i_(?:was_)?wonder(?:ing)?_if_you_(?:can|could) (?:any_chance|do_you_think)_you_(?:can|could) please(?:_to)? pls
    kindly`)}\s+)+`,
);
const PLEASE =
  /(?<=^\w+ me)\s+please\b|(?<!\s|\b(?:says?|with|word|is|to|or|and|sends?|types?|gets?))\s+(?:please|pls|plz)$/gi;

/** What a server is wanted for. */
export const OCCASION = anyOf(`
    tests? qa testing demos? workshop course tutorial homework project prototype poc ci pipeline dev development
    debugging fun nostalgia practice experiments? exercise monitoring staging lab purposes presentation hackathon`);
/** The operator's own work, as against the world that a server is to speak of. */
const WORK = pattern(
  `${OCCASION}|${anyOf(String.raw`
    debug\w* reproduc\w+ demoing develop\w* experimenting try_out see_(?:if|whether) teach apps? applications?
    clients? scripts? code logic library sdk tools? programs? services? microservices? backend frontend api bug
    production prod laptop browser agent bot dashboard firmware devices? gadgets? sensors? router switch printer
    scanner phone driver parser crawler scraper checks? setup integration framework plugin suite colleague team
    database server container build deploy\w* migrat\w+ locally offline`)}`,
);
/** These show a sentence that comes before the request to be background, whatever its form. */
const BACKGROUND = pattern(
  `${OCCASION}|${anyOf(String.raw`debug\w* suite frontend colleagues? boss jobs? migrat\w+ production`)}`,
);
const TRYING = anyOf(`
    test try debug learn reproduce practi[sc]e demo develop experiment preview play_(?:with|around) exercise
    (?:see|check|watch|verify|find_out|understand|look_at|inspect)(?=_(?:how|what|if|whether|my|our|it))(?:_(?:if|whether))?`);
const BUSY = anyOf(`
    testing trying learning debugging writing building working developing playing experimenting practi[sc]ing
    preparing demoing migrating reproducing teaching studying`);
const LINK = String.raw`^(?:${anyOf('and but so because since as while just only also basically actually that')}\s+)*`;
const REASON = /^(?:because|since)\b/i;
/** How a reason or a circumstance begins. */
const FRAME = pattern(
  `${LINK}(?:${[
    String.raw`${WE}(?:['’](?:m|re|ve been)|\s+(?:am|are|was|have been))?\s+(?:(?:just|currently|still)\s+)?(?:\w+ing|new to)\b|${BUSY}`,
    String.raw`(?:(?:${WE}(?:['’]d|\s+would)?\s+)?(?:(?:just|only)\s+)?(?:need|want|like|have|plan)\s+|in order\s+)?to\s+${TRYING}`,
    String.raw`(?:${WE}|${OUR}\s+(?:${WORD}){0,2}[\w-]+)\s+(?:can|could|(?:has|have)\s+(?:something|somewhere))\b(?<=\bso\s.{0,80})`,
    String.raw`(?<=while\s)${WE}`,
    String.raw`(?:it|this|that)(?:['’]s|\s+is)\s+(?:(?:just|only|all)\s+)?(?:for|to\s+${TRYING})\b`,
    String.raw`for\s+(?:${WORD}){0,4}${OCCASION}(?:\s+of\s+${OUR}\s.*|\s+${anyOf(String.raw`today tomorrow only (?:next|this)_\w+`)})?$`,
    String.raw`${OUR}\s+(?:${WORD}){1,3}?${anyOf(`
    is isn['’]?t are aren['’]?t has_no have_no speaks talks uses needs? requires? keeps broke does_?n['’]?t
    connects_to`)}`,
    String.raw`the\s+(?:${WORD}){1,3}?(?:is|are)(?:n['’]?t|\s+not)?\s+(?:ready|finished|built|there yet)\b|the\s+(?:real|actual|production)\s+(?:${WORD}){1,3}?(?:is|are)\b`,
    String.raw`${WE}(?:['’]ve|\s+${anyOf(`have had don['’]?t do_not can['’]?t cannot wrote use`)})(?!\s+to\b)`,
  ].join('|')})`,
);
/** Beside a file that was taken: where it came from, and who is to read it. */
const DATA_FRAME = pattern(
  `${LINK}(?:${[
    String.raw`${WE}(?!(?:['’]d|\s+would)?\s+(?:also\s+)?(?:need|want|like|prefer))\b|(?:can\s+)?${OUR}|here(?:['’]s|\s+(?:is|are))\b|have no\b`,
    String.raw`(?:the\s+(?:${WORD}){1,3}?|\w+\s+)${anyOf('is are lands? lives? sits? goes')}(?:\s+${anyOf('in under at the folder directory')})*$`,
    String.raw`for\s`,
  ].join('|')})`,
);
const CREDENTIALS = `(?:user(?:name)?s?(?: and | or |/)(?:any )?)?${anyOf('passwords? credentials logins? auth authentication')}`;
const NEEDS = anyOf('needs? needing requires? requiring');
/** That anybody may log in needs no saying. "No password is needed" says so, and "no password works" the opposite. */
const OPEN_DOOR = pattern(
  String.raw`${LINK}(?:${anyOf('which with it')}\s+)*(?:${[
    String.raw`(?:(?:${anyOf('takes? accepts? accepting allows? allowing')}|${NEEDS})\s+)?(?:any|whatever(?: the)?)\s+${CREDENTIALS}(?:\s+${anyOf('is are should will needed required necessary works? accepted fine do at_all')})*`,
    String.raw`(?:${NEEDS}\s+no|without(?: an?| any)?(?!\s+(?:any\s+)?logins))\s+${CREDENTIALS}(?:\s+${anyOf('needed required at_all')})?`,
    String.raw`no\s+(?:${CREDENTIALS}\s+(?:${anyOf('is are should_be will_be')}\s+)?${anyOf('needed required necessary')}|password|auth|authentication)(?:\s+at all)?`,
    String.raw`(?:any|every)(?:one|body)\s+(?:can|may)\s+(?:log|sign|get) ?in|lets?\s+(?:any|every)(?:one|body)\s+in`,
  ].join('|')})$`,
);

const LIMITS_ENTRY =
  /\b(?:only|except|(?:one|body) else|other users?|others)\b|\bfor\s+\w+,|\b(?:password|login),\s+(?:if|unless|as long as|provided|but)\b/i;

/** Quoted text, a number, a path, a host or a name from code. */
const EXACT = /["“`{[=@]|\d|\w[./:_]\w|(?<!\w)\/\w/;
const ASKS = pattern(
  anyOf(String.raw`
    should(?!_be_able) must shall expect\w* always never every\w* each any\w* all when\w* if unless except instead
    only return\w* repl(?:y|ies) respon\w+ answer\w* says? prints? shows? sends? gives? gets? receives? reject\w*
    refus\w+ accept\w* block\w* den(?:y|ies) clos(?:e|es|ed) hangs? echo\w* push\w* publish\w* broadcast\w*
    redirect\w* forward\w* greet\w* contain\w* (?:server|one|something|it)_(?:that|which) called named hid(?:e|den)
    about (?<!(?:bad|wrong|invalid)_)(?:passwords?|credentials|tokens?|secrets?)
    (?<!(?:my|our)_)(?:two|three|four|five|ten) twice`),
);
/** The request may refer back to one of these, as in "My app uses the key visits. Delete it". */
const PART_OF_A_SERVER = pattern(
  anyOf(`
    (?:key|topic|table|column|header|field|path|route|method|record|subject|queue|channel|bucket|user|command|version|name|file|page|value)s?
    json xml html format`),
);
/** A remark with such a word may be all that asks for a fault. */
const TROUBLE = pattern(
  anyOf(String.raw`
    slow\w* lag\w* flak\w+ time-?outs? times?_out timing_out fail\w* errors? broken down outages? unreliable
    unavailable crash\w* drop\w* disconnect\w* overload\w* throttl\w+ rate expired malformed
    (?:bad|wrong|invalid)(?!_(?:password|credential|login)) large huge`),
);

const WANTING = pattern(
  String.raw`${LINK}(?:${WE}(?:['’]d|\s+would)?|${OUR}\s+(?:${WORD}){0,2}[\w-]+|the\s+(?:${WORD})?(?:${WORK.source}))\s+(?:(?:just|only|also|really)\s+)?${anyOf('needs? wants? like love requires? expects?')}`,
);
const SOMETHING_TO_USE = pattern(
  String.raw`${anyOf('something somewhere a_place')}\s+to\s+\w+(?:\s+(?:its|their|my|our)\s+\w+)?(?:\s+(?:to|at|against|with))?$|\bto\s+${anyOf('talk point test play develop work')}\s+${anyOf('to at against with')}$`,
);
const OPENING_WORDS = pattern(
  anyOf(`
    just quick(?:ly)? small little tiny have lock_down throwaway temporary disposable scratch dummy stub ordinary standard normal
    regular default vanilla fresh working running one endpoint instance box host machine listener receiver relay
    agent backend database db bus target do bring share fire boot stand stand-in provide setup put this that them
    there here my our us you is locally now today too so but of in let['’]?s`),
  'g',
);
const SERVING_WORDS = pattern(
  anyOf(String.raw`
    host\w* (?:web_?)?site web static\w* shar\w+ expos\w+ publish\w* offer\w* export\w* online available accessible
    reachable searchable root\w* docroot dir authoritative populat\w+ (?:pre)?(?:load|seed|fill)\w* initiali[sz]\w+
    restor\w+ zone under inside into out through everything all are records entries users acts? like would should
    can able already what(?:ever|['’]s)? it['’]s turn follows? following take behind backup holding fixtures back mount (?:network_)?drive where comes? against them
    downloadable pretend api matches spec let people we browse download fetch reach access view see look
    quer(?:y|ies) answers?(?=_(?:queries|come)) bridge the_two both`),
  'g',
);

const CUT = pattern(
  [
    String.raw`[.?!,;:]+(?:\s+|$)|(?<!\s)(?:\s+[-–—]+\s+|\s*\n\s*)`,
    String.raw`(?<!\s|\b(?:and|but|just|so))\s+(?=(?:and|but|(?:just\s+)?so(?:\s+that)?|because|since|while)\s+(?:${WE}|${OUR}|${anyOf('need want have_no can_you could_you please')}))`,
    String.raw`(?<!\s)(?=\s+${WE})(?<=(?:^|[.?!]\s)(?:for|to|since|because|as)\s[^.?!,;:]{0,120}(?<!\b(?:that|which|and|but|so|if|when)))\s+(?=${WE}(?:['’]d|\s+(?:need|want|would)))`,
  ].join('|'),
  'g',
);
/** "A server for my tests that ...", cut before and after its purpose. */
const PURPOSE = pattern(
  String.raw`^(.+?)(?<!\s)\s+((?:just\s+)?(?:for\s|to\s+${TRYING}|(?:that|which)\s+(?=(?:takes?|accepts?|lets?)\s+any)).*?)(?:\s+(${anyOf('that which where whose with and')}.*))?$`,
);
const FOR_OWN_WORK = pattern(
  String.raw`^(?:just\s+)?for\s+${OUR}\s+(?:${WORD}){0,3}(?:${WORK.source})(?:\s+to\s+\w+)?$`,
);
/** What follows may be the very words to send, though no quotes mark them. */
const DICTATES = pattern(
  String.raw`${anyOf('says? saying prints? reads repl(?:y|ies) answers? responds? returns? shows? greets?')}(?:\s+with)?:?\s+(?!${anyOf('with the an? its? each every any all what how that queries')})[a-z]`,
);

function endsSentence({ joint }: Part): boolean {
  return /[.?!\n]/.test(joint);
}

function partsOf(text: string): Part[] {
  const plain = outsideQuotes(text).replace(/\{.*\}|\[.*?\]|\(.*?\)/gs, (group) => '_'.repeat(group.length));
  const parts: Part[] = [];
  let start = 0;
  for (const { 0: joint, index } of plain.matchAll(CUT)) {
    parts.push({ words: text.slice(start, index), joint });
    start = index + joint.length;
  }
  return start < text.length ? [...parts, { words: text.slice(start), joint: '' }] : parts;
}

/** Tells the parts of one text apart. */
class Reader {
  #names: string[];
  #hasData: boolean;

  constructor(text: string, { protocol, hasData = false }: Setting) {
    const isOwn = ({ entry }: Mention): boolean => !protocol?.entry || entry === protocol.entry;
    const mentions = mentionsIn(outsideQuotes(text)).filter((one) => one.entry && isOwn(one));
    this.#names = [...mentions, ...(protocol?.text ? [protocol] : [])]
      .map((one) => one.text)
      .sort((a, b) => b.length - a.length);
    this.#hasData = hasData;
  }

  #unnamed(words: string): string {
    return this.#names.reduce((text, name) => text.replaceAll(name, ' '), outsideQuotes(words)).trim();
  }

  #hasName(words: string): boolean {
    return this.#names.some((name) => outsideQuotes(words).includes(name));
  }

  #introduces(words: string): boolean {
    const left = this.#unnamed(words.replace(WANTING, '')).replace(SOMETHING_TO_USE, '');
    if (this.#hasData)
      return saysNothing(
        left
          .replace(SERVING_WORDS, ' ')
          .replace(OPENING_WORDS, ' ')
          .replace(/[<=>-]/g, ' '),
        '',
      );
    return left
      .replace(OPENING_WORDS, ' ')
      .toLowerCase()
      .split(/[\s()]+/)
      .every((word) => !word || isFiller(word));
  }

  #remarks(words: string): boolean {
    const plain = outsideQuotes(words);
    if (OPEN_DOOR.test(plain)) return true;
    const isReason = REASON.test(plain);
    const isRemark = this.#hasData
      ? FRAME.test(plain) || DATA_FRAME.test(plain)
      : FRAME.test(plain) && !PART_OF_A_SERVER.test(plain) && (isReason || WORK.test(plain) || this.#hasName(words));
    if (!isRemark) return false;
    // "My app needs a slow server" is a request.
    if (WANTING.test(plain) && !pattern(String.raw`\bto\s+${TRYING}`).test(plain) && !isReason) return false;
    return this.#asksNothing(words);
  }

  #asksNothing(words: string): boolean {
    const left = this.#unnamed(words).replace(/\b(?:only|just)\s+(?=want|need|for)|\b(?:see|check)\s+if\b/gi, '');
    return !EXACT.test(left) && !ASKS.test(left.replace(/\bwhat\s+(?:my|our)\s+\w+\s+sends$/i, ''));
  }

  /** "The analysts know SQL, so start Postgres" gives a reason, whatever its words. */
  explains({ words }: Part, next: Part | undefined): boolean {
    const opens = next && /^so\s(?!that\b)/i.test(next.words) && this.#hasName(next.words);
    const isOwn = this.#hasName(words) || playsAPart(words) || PART_OF_A_SERVER.test(words);
    return Boolean(opens) && !isOwn && this.#asksNothing(words.replace(/\bonly\b/i, ''));
  }

  /** A sentence of its own about the operator's work, such as "Frontend dev here." */
  setsTheScene(part: Part, later: readonly Part[]): boolean {
    const { words } = part;
    const isAboutWork = BACKGROUND.test(words) && !PART_OF_A_SERVER.test(words) && !playsAPart(words);
    const isBeforeName = !this.#hasName(words) && later.some((one) => this.#hasName(one.words));
    return endsSentence(part) && isAboutWork && isBeforeName && this.#asksNothing(words);
  }

  /** The part with its kind, or in pieces where an introduction has a purpose inside it. */
  read({ words: said, joint }: Part): Part[] {
    if (COURTESY.test(said)) return [{ words: said, joint, kind: 'courtesy' }];
    const words = said.replace(POLITE_LEAD, '').replace(PLEASE, '');
    if (this.#introduces(words)) return [{ words, joint, kind: REASON.test(words) ? 'remark' : 'introduction' }];
    if (this.#remarks(words)) return [{ words, joint, kind: 'remark' }];
    const [, head = '', purpose = '', tail] = PURPOSE.exec(words) ?? [];
    const isPurpose =
      purpose &&
      (this.#introduces(head) || this.#asksNothing(head)) &&
      (this.#remarks(purpose) || (FOR_OWN_WORK.test(purpose) && this.#asksNothing(purpose)));
    // In "takes any password that rhymes", the tail is part of it.
    if (!isPurpose || (OPEN_DOOR.test(purpose) && tail && !/^and\s/i.test(tail))) return [{ words, joint }];
    return [
      ...this.read({ words: head, joint: ' ' }),
      { words: purpose, joint: tail ? ' ' : joint, kind: 'remark' },
      ...(tail ? [{ words: tail, joint }] : []),
    ];
  }
}

function readParts(text: string, setting: Setting): Part[] {
  const reader = new Reader(text, setting);
  const all = partsOf(text);
  const parts: Part[] = [];
  let isDictated = false;
  for (const [at, part] of all.entries()) {
    const last = parts.at(-1);
    const signsOff = COURTESY.test(part.words) && at === all.length - 1 && last && endsSentence(last);
    const isFirst = parts.every(({ kind }) => kind === 'courtesy');
    const greets = isFirst && GREETING.test(part.words);
    if (signsOff || greets) parts.push({ ...part, kind: 'courtesy' });
    else if (isFirst && (reader.explains(part, all[at + 1]) || reader.setsTheScene(part, all.slice(at + 1))))
      parts.push({ ...part, kind: 'remark' });
    else parts.push(...(isDictated ? [part] : reader.read(part)));
    isDictated ||= DICTATES.test(outsideQuotes(part.words));
  }
  // "Could you ...?" is no question once its first words are gone.
  const isRequest = all.some(
    ({ words }) => /^(?:\w+\s+)?(?:can|could|would|will|may|is it)\b/i.test(words) && POLITE_LEAD.test(words),
  );
  return parts.map((part) => (isRequest ? { ...part, joint: part.joint.replace('?', '.') } : part));
}

function written(parts: readonly Part[], isDropped: (part: Part) => boolean, keepsIntroductions = false): string {
  const sentences: Part[][] = [[]];
  for (const part of parts) {
    const sentence = sentences.at(-1) as Part[];
    const last = sentence.at(-1);
    if (!isDropped(part)) {
      const isAfterGap = !last && part !== parts[0] && isDropped(parts[parts.indexOf(part) - 1] as Part);
      sentence.push({ ...part, words: isAfterGap ? part.words.replace(/^(?:and|but|so)\s+/i, '') : part.words });
    } else if (last && (last.joint === ' ' || endsSentence(part) || !part.joint)) last.joint = part.joint;
    if (endsSentence(part)) sentences.push([]);
  }
  const asks = (sentence: Part[]): boolean => sentence.some(({ kind }) => kind !== 'introduction');
  return sentences
    .filter((sentence) => asks(sentence) || (keepsIntroductions && sentences.some(asks)))
    .flatMap((sentence) => sentence.map(({ words, joint }) => words + joint))
    .join('')
    .trim();
}

/** What `text` asks for, which is empty if that is only to open the instance, and the remarks that were taken out. */
export function withoutRemarks(text: string, setting: Setting): { request: string; remarks: string[] } {
  const parts = readParts(text, setting);
  const asked = written(parts, ({ kind }) => kind === 'courtesy' || kind === 'remark');
  const plain = outsideQuotes(asked);
  // Where a model is to make things up, any circumstance may be what it needs to know.
  const isOpenEnded = asked
    ? playsAPart(asked) ||
      asksToInvent(asked) ||
      /\b(?:plausible|realistic|believable|suitable|sensible|about|(?<!if )something(?! is)|(?:some|sample|fake|dummy) data)\b/i.test(
        plain,
      ) ||
      !(
        EXACT.test(plain.replace(/\b[a-z]+\d\b/gi, '')) ||
        mayCompute(asked) ||
        asksForFaults(asked) ||
        setting.hasData ||
        setting.isClient
      )
    : !setting.hasData && /api|site|blog|page/i.test(setting.protocol?.text ?? '');
  const spellsFault =
    asksForFaults(asked) || delayIn(asked) !== undefined || /\b(?:[45]\d\d|fail\w*|wait\w*)\b/i.test(plain);
  const isRemark = ({ words, kind }: Part): boolean =>
    kind === 'remark' &&
    (OPEN_DOOR.test(words)
      ? !asked || !LIMITS_ENTRY.test(outsideQuotes(text))
      : !isOpenEnded && (spellsFault || !TROUBLE.test(words)));
  return {
    request: written(parts, (part) => part.kind === 'courtesy' || isRemark(part), isOpenEnded),
    remarks: parts.filter(isRemark).map(({ words }) => words),
  };
}

/** Whether a whole clause says that anybody may log in, and none says otherwise. */
export function admitsAnyone(text: string): boolean {
  return !LIMITS_ENTRY.test(outsideQuotes(text)) && readParts(text, {}).some(({ words }) => OPEN_DOOR.test(words));
}

/** Where the request starts, after any greetings, reasons and "could you". It is the text's length if there is none. */
export function requestStart(text: string): number {
  let start = 0;
  for (const { words, joint } of partsOf(text)) {
    const isAside =
      GREETING.test(words) ||
      COURTESY.test(words) ||
      (FRAME.test(words) && !WANTING.test(words.replace(pattern(String.raw`^.*?\bto\s+${TRYING}`), '')));
    if (!isAside || /\d\d|["“`]|:\/\//.test(words))
      return start + ((POLITE_LEAD.exec(words) ?? /^(?:and|but|so)\s+/i.exec(words))?.[0].length ?? 0);
    start += words.length + joint.length;
  }
  return start;
}
