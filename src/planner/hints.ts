import { isIP } from 'node:net';
import type { Role } from '../kit/about.ts';
import { type Entry, PROTOCOLS } from '../protocols/registry.ts';
import { CONTROLLER_PHRASE } from '../transport/hci-name.ts';
import { takeInterface } from './interface-hints.ts';
import { chiefMention, EVERYDAY, type Mention, mentionsIn, outsideQuotes } from './mentions.ts';

/** What code can tell from a sentence: its role, protocol and address. What to say is the model's to read. */
export interface Hints {
  role: Role;
  protocol: Mention | undefined;
  host?: string;
  port?: number;
  /** A local protocol's socket, pipe or link. */
  path?: string;
  /** For a protocol that can work on a link. */
  interface?: string;
  mac?: string;
  /** A client's server, as `open_client.remote_addr` takes it. */
  remote?: string;
  /** The sentence without its address, which a small model would otherwise work into its answers. */
  rest: string;
  /** Nothing is left for a model to read. */
  complete: boolean;
}

/** Four numbers of a longer row, such as an OID, are no address. */
const IP = String.raw`(?<!\d\.?)\d{1,3}(?:\.\d{1,3}){3}(?!\.?\d)|\[[\da-f:.]+\]|(?<![\w:])::1?(?![\w:])|localhost\b`;
const NAME = String.raw`(?:[a-z\d][\w-]*\.)+[a-z][\w-]*`;
const PORT = String.raw`(\d+)(?![\w]|\.\d)`;
const CLIENT_VERB =
  /^\s*(?:please\s+)?(?:connect|dial|fetch|download|get|post|put|delete|patch|head|request|query|ask|resolve|look\s*up|send|call|grab|retrieve|upload|subscribe)\b(?!\s+server)/i;
const OPENS =
  /^\s*(?:please\s+)?(?:start|act|be|serve|host|mock|pretend|stand|simulate|emulate|listen|spin|launch|forward|proxy)\b/i;
const CENTRAL = /^\s*(?:please\s+)?(?:scan|list|read|subscribe|pair)\b|\b(?:ble|le|gatt)\s+central\b/i;
/** Where a sentence turns from what to open to what it should do. */
const TURN =
  /[:;,.](?:\s|$)|\b(?:that|which|where|when|whose|so|says?|answers?|answering|returns?|repl(?:y|ies)|responds?|resolv(?:es|ing)|is)\b/i;
const FILLER = new Set(
  `a an the as be act please start run open launch create make spin up set serve listen listening me i want need new
  responder speaker simple plain bare empty basic mock fake test local server service daemon client connect to on at over using use with
  via and then it port protocol for get give broker virtual emulate`.split(/\s+/),
);

export function isFiller(word: string): boolean {
  return FILLER.has(word);
}

/** A sentence from which hints are struck out as they are found. */
class Reading {
  text: string;
  /** The same, with quoted text blanked. */
  plain: string;

  constructor(text: string) {
    this.text = text;
    this.plain = outsideQuotes(text);
  }

  /** Strikes out the first match that starts before `limit`, and gives its groups. */
  take(pattern: string, limit = Infinity): (string | undefined)[] | undefined {
    const found = new RegExp(pattern, 'i').exec(this.plain);
    if (!found || found.index >= limit) return undefined;
    const strike = (text: string): string =>
      text.slice(0, found.index) + '\0'.repeat(found[0].length) + text.slice(found.index + found[0].length);
    this.text = strike(this.text);
    this.plain = strike(this.plain);
    return found.slice(1);
  }
}

function roleOf(plain: string, protocol: Mention | undefined, head: number): Role {
  const opening = plain.slice(0, head);
  const before = plain.slice(0, protocol?.index);
  const after = protocol ? plain.slice(protocol.index + protocol.text.length) : '';
  if (protocol?.entry?.needsController && CENTRAL.test(opening)) return 'client';
  if (/^\s+client\b/i.test(after) && !/\b(?:every|each|any|my|our|when(?:ever)?(?:\s+an?)?)\s+$/i.test(before))
    return 'client';
  if (/^\W*(?:\w+\s+){0,3}?(?<!clients?\s|who\s|that\s|they\s|users?\s)connect\s+to\b/i.test(opening)) return 'client';
  // As a command is typed: "telnet to host", or "telnet host 23".
  const typed =
    before.trim() === '' && new RegExp(String.raw`^\s+(?:to\s+\S*[\d.:]|(?:${IP}|${NAME})\s+\d)`, 'i').test(after);
  if (typed || /\bas an? client\b/i.test(opening)) return 'client';
  // "The broker at HOST:PORT" is there already.
  const isExisting =
    /\b(?:ask|query|tell|use|using|call|from|to|on|in|into|through|via|against|with)\s+(?:the|my|our)\s+(?:\w+\s+)?$/i.test(
      before,
    ) &&
    new RegExp(String.raw`^(?:\s+[a-z]+){0,3}\s+\(?(?:(?:${IP}|${NAME}):|(?:${IP}),?\s+(?:on\s+)?port\s+)\d`, 'i').test(
      after,
    );
  if (isExisting && !OPENS.test(plain) && !/\b(?:mock|stub|fake|clone|replacement)\b/i.test(before)) return 'client';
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

function serverAddress(reading: Reading, head: number): Pick<Hints, 'host' | 'port'> {
  const everywhere =
    reading.take(String.raw`\bon\s+(?:all|every)\s+(?:interfaces?|address(?:es)?)\b`, head) && '0.0.0.0';
  // Past the head an address may be content, such as a DNS answer, so there it needs a verb like "listen".
  const bind = String.raw`\b(?:listen(?:s|ing)?\s+(?:on|at)|bind(?:ing)?(?:\s+to)?|bound\s+to)\s+`;
  const address = `(?:https?://)?(${IP})(?::${PORT})?`;
  const [host, joined] = reading.take(String.raw`\b(?:on|at)\s+${address}`, head) ?? reading.take(bind + address) ?? [];
  const [port] =
    (joined ? [joined] : undefined) ??
    reading.take(String.raw`(?:\b(?:on|at)\s+(?:port\s*|:)?|\bport\s*|\s:)${PORT}`, head) ??
    reading.take(String.raw`(?:\b(?:on|use|using)\s+|[,(]\s*)port\s*${PORT}`) ??
    reading.take(bind + PORT) ??
    reading.take(String.raw`(?<=\b(?:on|at)\s+(?:tcp|udp))[\s/]+${PORT}`) ??
    reading.take(String.raw`(?<=^\s*[\w/-]+(?:\s+(?:server|broker))?)\s+(?=\d{4,5}(?:[\s,:;.]|$))${PORT}`, head) ??
    reading.take(String.raw`(?<=\b(?:on|to)\s+\w+)\s+port\s*${PORT}`) ??
    [];
  return { host: host?.replace(/^\[|\]$/g, '') ?? everywhere, port: port === undefined ? undefined : Number(port) };
}

/** For a protocol that tells of other services, whose addresses and ports are content. */
function addressAfterName(reading: Reading, { index, text }: Mention): Pick<Hints, 'host' | 'port'> {
  const name = String.raw`(?<=^[^]{${index + text.length}}(?:[\s\0]|server|responder)*)(?:\b(?:on|at)\s+)?`;
  const lead = String.raw`(?:${name}|\blisten(?:s|ing)?\s+(?:on|at)\s+)`;
  const [host, joined] = reading.take(`${lead}(${IP})(?::${PORT})?`) ?? [];
  const [port] = joined ? [joined] : (reading.take(String.raw`${lead}(?:port\s*|:)?${PORT}`) ?? []);
  return { host: host?.replace(/^\[|\]$/g, ''), port: port === undefined ? undefined : Number(port) };
}

function clientAddress(reading: Reading, entry: Entry | undefined): string | undefined {
  const lead = String.raw`(?:\b(?:to|at|from|via|on|using)\s+|@)`;
  const path = entry?.addressHasPath ? String.raw`(?:/(?:\S*[^\s,;.:])?)?` : '';
  // The other addresses in a sentence about a proxy are its targets.
  const proxy = String.raw`(?<=\b(?:proxy|socks5?|through|via)\s+(?:(?:at|on)\s+)?)(?:\w+://)?((?:${IP}|${NAME}):\d+)`;
  const [url] =
    (entry?.reachesTargets ? reading.take(proxy) : undefined) ??
    reading.take(String.raw`\b([a-z][a-z\d]*://(?:\[[\da-f:.]+\]|[\w.-]*\w)(?::\d+)?${path})`) ??
    [];
  if (url) return url;
  const [host, joined] =
    reading.take(`${lead}?(${IP}|${NAME}):${PORT}`) ??
    reading.take(String.raw`\bconnect\s+to\s+([\w-]+):${PORT}`) ??
    reading.take(String.raw`(?<=^\s*\w+\s+(?:to\s+)?)(${IP}|${NAME})\s+${PORT}`) ??
    reading.take(`${lead}(${IP})`) ??
    reading.take(String.raw`(?:\b(?:to|at|from|via)\s+|@)(${NAME})`) ??
    reading.take(`(${IP})`) ??
    [];
  const [port] = joined ? [joined] : (reading.take(String.raw`(?:\b(?:on|at|to)\s+)?\bport\s*${PORT}`) ?? []);
  if (!host && !port) return undefined;
  const name = host && isIP(host) === 6 ? `[${host}]` : (host ?? '127.0.0.1');
  return port ? `${name}:${port}` : name;
}

function localAddress(reading: Reading, role: Role, hasPath: boolean): Pick<Hints, 'path' | 'remote'> {
  const lead = String.raw`(?:\b(?:linked\s+at|at|on|to)\s+)?`;
  const [path] =
    (hasPath && reading.take(String.raw`${lead}(?<!\S)((?:\.{0,2}/[\w./-]*|[\w./-]+\.(?=sock|fifo|pipe))\w+)`)) || [];
  return role === 'server' ? { path } : { remote: path };
}

/** "With TLS" is never dropped: it picks the protocol's secure form, or names a protocol that we lack. */
function secured(protocol: Mention | undefined, opening: string, mentions: Mention[]): Mention | undefined {
  const tls = mentions.find(({ entry }) => entry?.name === 'tls');
  if (!protocol?.entry || !tls || tls.entry === protocol.entry) return protocol;
  if (!/\b(?:with|over|using|via)\s+$/i.test(opening.slice(0, tls.index)) && tls.index > protocol.index)
    return protocol;
  if (protocol.entry.keywords.some((keyword) => keyword.endsWith(' over tls'))) return protocol;
  if (protocol.entry.name === 'tcp' || protocol.weight === EVERYDAY) return tls;
  const secure = PROTOCOLS.find(({ keywords }) => keywords.includes(`${protocol.entry?.name} over tls`));
  if (secure) return { ...protocol, entry: secure };
  const { aliases = {}, hasTls } = protocol.entry;
  const params =
    Object.values(aliases).find((one) => one.tls_enabled ?? one.implicit_tls) ?? (hasTls && { tls_enabled: true });
  return params ? { ...protocol, params } : { ...protocol, entry: undefined, text: `${protocol.text} over TLS` };
}

/** The client of saml_idp is saml. */
function withClient(protocol: Mention | undefined): Mention | undefined {
  if (!protocol?.entry || protocol.entry.client) return protocol;
  const stem = protocol.entry.name.split('_', protocol.entry.needsController ? 2 : 1).join('_');
  return { ...protocol, entry: PROTOCOLS.find(({ name, client }) => client && name === stem) ?? protocol.entry };
}

/** A sentence that starts as a client's own command is typed, as in "ping 192.0.2.1". */
function commandIn(reading: Reading): { protocol: Mention; remote: string } | undefined {
  const word = /^\s*(\w+)\s/.exec(reading.plain)?.[1]?.toLowerCase();
  const entry = PROTOCOLS.find(({ command }) => command && command === word);
  const [remote] = (entry && reading.take(String.raw`^\s*\w+\s+(${IP}|${NAME})`)) ?? [];
  return remote ? { protocol: { text: '', index: 0, entry, weight: 2 }, remote } : undefined;
}

export function readHints(sentence: string): Hints {
  const reading = new Reading(sentence);
  const { plain } = reading;
  const mentions = mentionsIn(plain);
  const turn = plain.search(TURN);
  const head = turn < 0 ? plain.length : turn;
  const opening = mentions.filter(({ index, weight }) => index < head && weight >= 0);
  const command = commandIn(reading);
  const chief =
    command?.protocol ?? secured(chiefMention(opening) ?? chiefMention(mentions), plain.slice(0, head), opening);
  const role = command ? 'client' : roleOf(plain, chief, head);
  const protocol = role === 'client' ? withClient(chief) : chief;
  const local = protocol?.entry?.local;
  const onInterface = protocol?.entry?.onInterface;
  const link = onInterface ? takeInterface((pattern, limit) => reading.take(pattern, limit), head) : {};
  // On a link, an address in the sentence is content, such as the one that an ARP client asks for.
  const address = local
    ? protocol?.entry?.needsController && role === 'client'
      ? { remote: reading.take(CONTROLLER_PHRASE)?.[0] }
      : localAddress(reading, role, local !== true)
    : role === 'server'
      ? onInterface !== 'only' &&
        (protocol?.entry?.namesPorts ? addressAfterName(reading, protocol) : serverAddress(reading, head))
      : {
          remote:
            command?.remote ??
            link.interface ??
            (onInterface === 'only' ? undefined : clientAddress(reading, protocol?.entry)),
        };
  const rest = reading.text
    .replace(/ ?\0+(?=\/)/g, ' ')
    .replace(/, ?\0+(?=[.,;:]|$)/g, '')
    .replace(/ ?\0+/g, '')
    .trim();
  const isCarrier = ({ entry, index }: Mention): boolean =>
    Boolean(
      entry?.generic || (entry?.name === 'http' && chief?.entry?.hasTls && /\bover\s+$/i.test(plain.slice(0, index))),
    );
  const named = mentions.filter(
    (one) => one.entry && (one.entry === chief?.entry || one.index === chief?.index || isCarrier(one)),
  );
  const known = new Set(named.flatMap(({ text }) => text.toLowerCase().split(/[\s.]+/)));
  // A central with no steps scans.
  if (protocol?.entry?.needsController) known.add('scan').add('list');
  const words = rest.toLowerCase().split(/[\s,.:;!()]+/);
  return {
    role,
    protocol,
    ...link,
    ...address,
    rest,
    complete: words.every((word) => !word || FILLER.has(word) || known.has(word)),
  };
}

/** Splits a sentence where it goes on to another server or client: "HTTP on 8080 and DNS on 5353". */
export function splitInstances(sentence: string): string[] {
  const plain = outsideQuotes(sentence);
  const joint = /(?:[;,.\n]|\b(?:and|plus)\b)\s*(?:(?:and|also|then|start|run|open|an?|another)\s+)*$/i;
  const ownAddress = /^\s+(?:server\s+)?(?:on|at)\s+(?:port\s+|:|[\d.]+:)?\d+\b|^\s+client\s+(?:to|for)\s/i;
  const parts: string[] = [];
  let start = 0;
  for (const { index, text, entry } of mentionsIn(plain)) {
    const found = joint.exec(plain.slice(start, index));
    if (!found || !ownAddress.test(plain.slice(index + text.length))) continue;
    const earlier = plain.slice(start, start + found.index);
    // "I need a resolver. DNS on port 53" is one server, said twice.
    const isSame = (other: Mention): boolean => other.entry === entry && other.weight < 2 && !/\d/.test(earlier);
    if (mentionsIn(earlier).every(isSame)) continue;
    parts.push(sentence.slice(start, start + found.index));
    start = index;
  }
  return [...parts, sentence.slice(start)].map((part) => part.trim().replace(/[,;]$/, ''));
}
