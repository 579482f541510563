import type { Role } from '../kit/about.ts';
import { PROTOCOLS } from '../protocols/registry.ts';
import { CONTROLLER_PHRASE } from '../transport/hci-name.ts';
import { addressAfterName, clientAddress, IP, localAddress, NAME, Reading, serverAddress, turnIn } from './address.ts';
import { isFiller, withoutGaps } from './clauses.ts';
import { takeInterface } from './interface-hints.ts';
import { chiefMention, EVERYDAY, type Mention, mentionsIn, outsideQuotes } from './mentions.ts';
import { requestStart } from './remarks.ts';
import { roleOf } from './role.ts';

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
  const afterRemarks = requestStart(sentence);
  const start = afterRemarks < sentence.length ? afterRemarks : 0;
  const head = turnIn(plain, start);
  const opening = mentions.filter(({ index, weight }) => index >= start && index < head && weight >= 0);
  const command = commandIn(reading);
  const chief =
    command?.protocol ?? secured(chiefMention(opening) ?? chiefMention(mentions), plain.slice(0, head), opening);
  const role = command ? 'client' : roleOf(plain, chief, start, head);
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
        (protocol?.entry?.namesPorts ? addressAfterName(reading, protocol) : serverAddress(reading, head, protocol))
      : {
          remote:
            command?.remote ??
            link.interface ??
            (onInterface === 'only' ? undefined : clientAddress(reading, protocol?.entry)),
        };
  const rest = withoutGaps(reading.text).trim();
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
    complete: words.every((word) => !word || isFiller(word) || known.has(word)),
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
    // A protocol that is named in a remark is none to open.
    if (start === 0 && requestStart(sentence) >= found.index) continue;
    if (mentionsIn(earlier).every(isSame)) continue;
    parts.push(sentence.slice(start, start + found.index));
    start = index;
  }
  return [...parts, sentence.slice(start)].map((part) => part.trim().replace(/[,;]$/, ''));
}
