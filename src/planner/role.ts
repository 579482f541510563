// Whether a sentence opens a server, or has an errand at one that is there already.
import type { Role } from '../kit/about.ts';
import { IP, NAME } from './address.ts';
import { anyOf, clausesWithJoints } from './clauses.ts';
import { playsAPart } from './cues.ts';
import type { Mention } from './mentions.ts';
import { requestStart } from './remarks.ts';

const CLIENT_VERB =
  /^\s*(?:please\s+)?(?:connect|dial|fetch|download|get|post|put|delete|patch|head|request|query|ask|resolve|look\s*up|send|call|grab|retrieve|upload|subscribe)\b(?!\s+server)/i;
const OPENS =
  /^\s*(?:please\s+)?(?:start|act|be|serve|host|mock|pretend|stand|simulate|emulate|listen|spin|launch|forward|proxy)\b/i;
const CENTRAL = /^\s*(?:please\s+)?(?:scan|list|read|subscribe|pair)\b|\b(?:ble|le|gatt)\s+central\b/i;
const ADDRESS = String.raw`\b[a-z][a-z\d]*://\S+|(?:${IP}|${NAME}):\d+|(?:${IP}),?\s+(?:on\s+)?port\s+\d+`;
const ERRAND = new RegExp(
  String.raw`^\s*(?:(?:and|then|now|just|so|go|you)\s+|(?:i|we)(?:['’]d|\s+would)?\s+(?:need|want|like|have)\s+to\s+)*${anyOf(`
    connect fetch download get(?!_(?:me|us)_an?) post put delete patch append prepend expire curl wget deliver know request query ask
    resolve look send call grab retrieve upload subscribe publish hit invoke check find search read list show tell
    pull push fire drop write store save set(?!_up) add insert remove wipe clear flush evict increment bump rename
    mail e-?mail finger walk select count execute type say log(?!_(?:every|all)) sign talk see open(?=_\\S+_\\S+_to)
    (?:make|do)_an?_\\w+_(?:request|query|call|lookup)`)}`,
  'i',
);
/** A new server has nothing that these could work on. */
const TAKES_FROM = new RegExp(String.raw`^[\s,:;]*${anyOf('get fetch delete remove read list look check flush')}`, 'i');
const QUESTION =
  /^\s*(?:(?:and|but|so)\s+)?(?:(?:what|which|who|how)(?!\s+about\b)(?:['’]s)?\b.*(?:\?\s*$|\b(?:does|do|is|are)\b)|(?:is|are|does)\b.*\?\s*$)/is;
const IS_RUNNING = new RegExp(
  String.raw`${anyOf('already_(?:running|listening|up) (?:is|are)_(?:running|listening|up)_(?:on|at)')}|\b(?:is|lives|runs|(?<=\b(?:my|our)\s.{1,30})listens)\s+(?:on|at)\s+\S*[.:]\d`,
  'i',
);
/** What comes before a protocol's name, where there is one already. */
const HAS_ONE = /\b(?:there(?:['’]s|\s+is)|(?:i|we)(?:\s+have|['’]ve\s+got)|left)\s+an?\s+(?:\w+\s+)?$/i;
const STANDS_IN = new RegExp(
  anyOf(
    'mock stub fake stand_in pretend simulate emulate imitate start serve (?:spin|bring|set|fire|stand)_up listen bind give_(?:it|me|us|them)_(?:an?|one)',
  ),
  'i',
);
/** What comes before a protocol's name, where one is asked for. */
const WANTS_ONE =
  /\b(?:need|needs|want|like|run|create|make|get|launch|provide|put)\s+(?:(?:me|us)\s+)?(?:(?:an?|one)\s+(?:[\w-]+\s+){0,2})?$/i;
const USED_BY_A_PROGRAM = new RegExp(
  anyOf(
    '(?:my|our)_(?:\\w+_){1,3}(?:connects|calls|expects|talks|points|hits|requests) redirects? forwards? relays? pass(?:es)? prox(?:y|ies)',
  ),
  'i',
);
const LEADS_TO_A_PEER = /\b(?:what|whether|against)\b|(?:[,(]|\b(?:via|through))\s*$/i;
const DESCRIBES_SERVER = new RegExp(
  anyOf(`
    says returns? gives responds? answers? replies gets fails? serving serves should must when(?:ever)? whoever
    (?:any|every)(?:one|body) clients peers (?:every|each|any)_(?:\\w+_)?(?:client|peer|request|connection|query)`),
  'i',
);

/**
 * Its address has a host, or it is said to be running, and the sentence has something to ask of it or send to it.
 * `before` and `after` are the text around the protocol's name.
 */
function isErrand(plain: string, before: string, after: string, isRunning: boolean): boolean {
  const { 0: address = '', index = plain.length } = new RegExp(ADDRESS, 'i').exec(plain) ?? {};
  if (!address && !/\balready\s+(?:running|listening|up)\b/i.test(plain)) return false;
  const [front, next] = [plain.slice(0, index), plain.slice(index + address.length)];
  const hasOwnPlace =
    address && (address.startsWith('0.0.0.0') || /\b(?:on|at|port)\s+:?\d{2,5}\b(?!\.\d)/i.test(front));
  if (hasOwnPlace || OPENS.test(plain) || STANDS_IN.test(plain) || WANTS_ONE.test(before)) return false;
  const clauses = clausesWithJoints(plain).map((clause) => clause.slice(requestStart(clause)));
  if (clauses.some((clause) => QUESTION.test(clause))) return true;
  if (DESCRIBES_SERVER.test(plain.replace(/\bwhat\s.*/i, ''))) return false;
  const isThere = isRunning || /\b(?:the|my|our|from|against|in)\s+$/i.test(before);
  // "On HOST:PORT" is where to listen, and a sentence that starts with a protocol mostly opens it.
  const isPlace =
    /\bon\s+$/i.test(front) && !/\b(?:know|find out)\b/i.test(front) && !/^(?!http)\w+:\/\//i.test(address);
  const leadsWithName = /^\s*(?:an?\s+(?:\w+\s+){0,2})?$/i.test(before) && !ERRAND.test(plain);
  if (!isThere && (isPlace || leadsWithName)) {
    const [, at] = (!before.trim() && /^\s+(at\s+|)[\w.]+:\d/i.exec(after)) || [];
    return at !== undefined && (at ? TAKES_FROM : ERRAND).test(next.replace(/^[,:;]/, ''));
  }
  if ([...clauses, next].some((clause) => ERRAND.test(clause))) return true;
  // With no verb that code knows, it is still a client if the server is said to be there, or by how its address is led up to.
  if (playsAPart(plain) || USED_BY_A_PROGRAM.test(plain)) return false;
  return isRunning || LEADS_TO_A_PEER.test(front) || (isThere && /\b(?:needs?|want)\s+the\b/i.test(plain));
}

/** `start` is where the request starts, after any remarks, and `head` where it turns to what to do. */
export function roleOf(whole: string, protocol: Mention | undefined, start: number, head: number): Role {
  const plain = ' '.repeat(start) + whole.slice(start);
  const opening = plain.slice(0, head);
  const before = plain.slice(0, protocol?.index);
  const after = protocol && protocol.index >= start ? plain.slice(protocol.index + protocol.text.length) : '';
  if (protocol?.entry?.needsController && CENTRAL.test(opening)) return 'client';
  if (/^\s+client\b/i.test(after) && !/\b(?:every|each|any|my|our|when(?:ever)?(?:\s+an?)?)\s+$/i.test(before))
    return 'client';
  if (
    /^\W*(?:\w+\s+){0,3}?(?<!clients?\s|who\s|that\s|they\s|users?\s|(?:something|somewhere|server|one)\sto\s)connect\s+to\b/i.test(
      opening,
    )
  )
    return 'client';
  // As a command is typed: "telnet to host", or "telnet host 23".
  const typed =
    before.trim() === '' &&
    new RegExp(String.raw`^\s+(?:(?:in)?to\s+\S*[\d.:]|(?:${IP}|${NAME})\s+\d)`, 'i').test(after);
  if (typed || /\bas an? client\b/i.test(opening)) return 'client';
  // "The broker at HOST:PORT" is there already.
  const isExisting =
    /\b(?:ask|query|tell|use|using|call|from|to|on|in|into|through|via|against|with)\s+(?:the|my|our)\s+(?:\w+\s+)?$/i.test(
      before,
    ) &&
    new RegExp(
      String.raw`^(?:\s+[a-z]+){0,3},?\s+\(?(?:(?:${IP}|${NAME}):|(?:${IP}),?\s+(?:on\s+)?port\s+)\d`,
      'i',
    ).test(after);
  if (isExisting && !OPENS.test(plain) && !/\b(?:mock|stub|fake|clone|replacement)\b/i.test(before)) return 'client';
  const isRunning = IS_RUNNING.test(whole) || HAS_ONE.test(whole.slice(0, protocol?.index ?? 0));
  if (isErrand(plain, before, after, isRunning)) return 'client';
  const target = String.raw`://|\b(?:to|at|from|via|on|ask|query|using)\s+(?:${IP}|${NAME}:\d)|\bfrom\s+${NAME}|@`;
  if (
    protocol?.entry &&
    !protocol.entry.server &&
    new RegExp(target, 'i').test(plain) &&
    /^\s*(?:list|show)\b/i.test(plain)
  )
    return 'client';
  const describesServer =
    /\b(?:says?|returns?|gives?|responds?|answers?|replies|serving|serves)\b|\ban? (?:\w+ )?server\b/i;
  return CLIENT_VERB.test(plain) && new RegExp(target, 'i').test(plain) && !describesServer.test(plain)
    ? 'client'
    : 'server';
}
