// Where a server is to listen, or a client to connect.
import { isIP } from 'node:net';
import type { Role } from '../kit/about.ts';
import type { Entry } from '../protocols/registry.ts';
import { type Mention, outsideQuotes } from './mentions.ts';

interface Place {
  host?: string;
  port?: number;
}

/** Four numbers of a longer row, such as an OID, are no address. */
export const IP = String.raw`(?<!\d\.?)\d{1,3}(?:\.\d{1,3}){3}(?!\.?\d)|\[[\da-f:.]+\]|(?<![\w:])::1?(?![\w:])|localhost\b`;
export const NAME = String.raw`(?:[a-z\d][\w-]*\.)+[a-z][\w-]*`;
const PORT = String.raw`(\d+)(?![\w]|\.\d)`;
/** A shorter number may as well be a status or a count. */
const LONG = String.raw`(?=\d{4,5}\b(?!\s*(?:ms|milli|bytes|requests)))`;
const PORT_WORD = String.raw`(?:\b(?:the|its)\s+)?\bport(?:\s+number)?(?:\s*[:=]|\s+(?:is|(?:should|must|will|can)\s+be))?\s*`;
const WILL_DO = String.raw`(?:\s+(?:is\s+(?:fine|ok|okay|good|free)|(?:would|will)\s+(?:do|be\s+(?:fine|good|great)))\b)?`;
const TURN =
  /[:;,.?!](?:\s|$)|\b(?:that|which|where|when|whose|so|says?|answers?|answering|returns?|repl(?:y|ies)|responds?|resolv(?:es|ing)|is)\b/i;
/** Where a sentence, read from `from`, turns from what to open to what it should do. */
export function turnIn(plain: string, from: number): number {
  const turn = plain.slice(from).search(TURN);
  return turn < 0 ? plain.length : from + turn;
}

/** A sentence from which hints are struck out as they are found. */
export class Reading {
  text: string;
  /** The same, with quoted text blanked. */
  plain: string;

  constructor(text: string) {
    this.text = text;
    this.plain = outsideQuotes(text);
  }

  /** Strikes out the first match that starts between `from` and `limit`, and gives its groups. */
  take(pattern: string, limit = Infinity, from = 0): (string | undefined)[] | undefined {
    const search = new RegExp(pattern, 'gi');
    search.lastIndex = from;
    const found = search.exec(this.plain);
    if (!found || found.index >= limit) return undefined;
    const strike = (text: string): string =>
      text.slice(0, found.index) + '\0'.repeat(found[0].length) + text.slice(found.index + found[0].length);
    this.text = strike(this.text);
    this.plain = strike(this.plain);
    return found.slice(1);
  }
}

/** A port after the protocol's name, which ends at `named`, in a clause of its own, or where "it" is put. */
function laterPort(reading: Reading, named: number): (string | undefined)[] | undefined {
  const clauseStart = String.raw`(?<=^\s*|[.,;:?!]\s+|\(|\band\s+)`;
  return (
    reading.take(
      String.raw`(?:(?:\b(?:on|at|in)\s+)?${PORT_WORD}|\b(?:on|at)\s+:?${LONG})${PORT}`,
      turnIn(reading.plain, named),
      named,
    ) ??
    reading.take(String.raw`(?<=^[^]{${named}}(?:\s+server)?)\s+on\s+${PORT}(?=[,;:.]|$)`) ??
    reading.take(`${clauseStart}${PORT_WORD}${PORT}${WILL_DO}`) ??
    reading.take(String.raw`(?:\b(?:use|using|with)\s+)?\b${PORT}\s+(?:as|for)\s+(?:the\s+|its\s+)?port\b`) ??
    reading.take(
      String.raw`(?<=\b(?:it|one|this|that|them|server|broker|up|running|available)\s+)(?:on|at|in)\s+(?:${PORT_WORD}|:|${LONG})${PORT}`,
    ) ??
    reading.take(String.raw`${clauseStart}(?:on\s+)?(?=\d{4,5}(?:[,;.]|$))${PORT}`, named + 12, named) ??
    reading.take(String.raw`\bon(?<!\b(?:says?|is|returns?)\b[^.,;]{0,80})\s+${LONG}${PORT}(?=[.?!]*$)`)
  );
}

/** `head` is where the sentence turns to what the server should do. */
export function serverAddress(reading: Reading, head: number, protocol: Mention | undefined): Place {
  const named = protocol ? protocol.index + protocol.text.length : 0;
  const everywhere =
    reading.take(String.raw`\bon\s+(?:all|every)\s+(?:interfaces?|address(?:es)?)\b`, head) && '0.0.0.0';
  // Past the head an address may be content, such as a DNS answer, so there it needs a verb like "listen".
  const bind = String.raw`\b(?:listen(?:s|ing)?\s+(?:on|at)|bind(?:ing)?(?:\s+to)?|bound\s+to)\s+`;
  const address = `(?:https?://)?(${IP})(?::${PORT})?`;
  const [host, joined] =
    reading.take(String.raw`\b(?:on|at)\s+${address}`, head) ??
    reading.take(bind + address) ??
    reading.take(
      String.raw`(?<!\bthe\s+\S+(?:\s+\S+)?\s+)\b(?:on|at)\s+(${IP}):${PORT}`,
      turnIn(reading.plain, named),
      named,
    ) ??
    reading.take(String.raw`(?<=^[^]{${named}}(?:\s+server)?),?\s+(${IP}):${PORT}`) ??
    // The address that the operator's own program uses.
    reading.take(
      String.raw`(?<=\b(?:my|our)\s+(?:[\w-]+\s+){1,3}(?:calls?|hits?|requests|fetches|(?:connects?|talks?|points?)\s+(?:to|at))\s+)(?:\w+://)?(localhost|127\.0\.0\.1):${PORT}(?![^]*\bport\b)`,
    ) ??
    [];
  const [port] =
    (joined ? [joined] : undefined) ??
    reading.take(
      String.raw`(?:\b(?:on|at)\s+:?|(?:\b(?:on|at|in|to|from|use|using)\s+)?${PORT_WORD}|\s:)${PORT}${WILL_DO}`,
      head,
    ) ??
    reading.take(String.raw`(?:\b(?:on|use|using)\s+|,\s*|(?<=\())${PORT_WORD}${PORT}${WILL_DO}`) ??
    reading.take(bind + PORT) ??
    reading.take(String.raw`(?<=\b(?:on|at)\s+(?:tcp|udp))[\s/]+${PORT}`) ??
    reading.take(String.raw`(?<=^\s*[\w/-]+(?:\s+(?:server|broker))?)\s+(?=\d{4,5}(?:[\s,:;.]|$))${PORT}`, head) ??
    reading.take(String.raw`(?<=\b(?:on|to)\s+\w+)\s+port\s*${PORT}`) ??
    reading.take(String.raw`(?<=[,;.] [\w/-]+) (?=\d{4,5}(?:[,:;.]|$))${PORT}`, named + 12, named) ??
    laterPort(reading, named) ??
    [];
  return { host: host?.replace(/^\[|\]$/g, '') ?? everywhere, port: port === undefined ? undefined : Number(port) };
}

/** For a protocol that tells of other services, whose addresses and ports are content. */
export function addressAfterName(reading: Reading, { index, text }: Mention): Place {
  const name = String.raw`(?<=^[^]{${index + text.length}}(?:[\s\0]|server|responder)*)(?:\b(?:on|at)\s+)?`;
  const lead = String.raw`(?:${name}|\blisten(?:s|ing)?\s+(?:on|at)\s+)`;
  const [host, joined] = reading.take(`${lead}(${IP})(?::${PORT})?`) ?? [];
  const [port] = joined ? [joined] : (reading.take(String.raw`${lead}(?:port\s*|:)?${PORT}`) ?? []);
  return { host: host?.replace(/^\[|\]$/g, ''), port: port === undefined ? undefined : Number(port) };
}

export function clientAddress(reading: Reading, entry: Entry | undefined): string | undefined {
  const lead = String.raw`(?:(?:\b(?:that|which|it|is|already|running|listening|lives|runs)\s+)*\b(?:to|into|at|from|via|on|using|against|host|is|in)\s+|@)`;
  const path = entry?.addressHasPath ? String.raw`(?:/(?:\S*[^\s,;.:])?)?` : '';
  // The other addresses in a sentence about a proxy are its targets.
  const proxy = String.raw`(?<=\b(?:proxy|socks5?|through|via)\s+(?:(?:at|on)\s+)?)(?:\w+://)?((?:${IP}|${NAME}):\d+)`;
  const [url] =
    (entry?.reachesTargets ? reading.take(proxy) : undefined) ??
    reading.take(String.raw`${path && `${lead}?`}\b([a-z][a-z\d]*://(?:\[[\da-f:.]+\]|[\w.-]*\w)(?::\d+)?${path})`) ??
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
  const [port] = joined
    ? [joined]
    : (reading.take(
        String.raw`(?:\b(?:on|at|to)\s+)?${PORT_WORD}${PORT}(?:\s+(?:of|on)\s+this\s+(?:machine|host|computer))?`,
      ) ?? []);
  if (!host && !port) return undefined;
  const name = host && isIP(host) === 6 ? `[${host}]` : (host ?? '127.0.0.1');
  return port ? `${name}:${port}` : name;
}

export function localAddress(reading: Reading, role: Role, hasPath: boolean): { path?: string; remote?: string } {
  const lead = String.raw`(?:\b(?:linked\s+at|at|on|to)\s+)?`;
  const [path] =
    (hasPath && reading.take(String.raw`${lead}(?<!\S)((?:\.{0,2}/[\w./-]*|[\w./-]+\.(?=sock|fifo|pipe))\w+)`)) || [];
  return role === 'server' ? { path } : { remote: path };
}
