// The common part of tcpdump's filter language (pcap-filter), as a test on frames.
import { Invalid } from '../../../kit/vocabulary.ts';
import { BROADCAST_MAC, isGroupMac, isWithin, normalMac, parsePrefix } from '../../../wire/addresses.ts';
import { ETHER_TYPES, type Frame } from '../../../wire/packets.ts';
import { IP_PROTOCOLS, type Layers, layersOf } from './layers.ts';

export const MAX_FILTER_LENGTH = 1000;

type Test = (frame: Frame, layers: Layers) => boolean;

const SYMBOLS = new Map(Object.entries({ '&&': 'and', '||': 'or', '!': 'not' }));
const { ipv4: ip, ipv6: ip6, arp, lldp, eapol } = ETHER_TYPES;
const WORDS = new Map<string, Test>([
  ...Object.entries({ ip, ip6, arp, lldp, eapol }).map(([word, code]): [string, Test] => [
    word,
    ({ etherType }) => etherType === code,
  ]),
  ...Object.entries(IP_PROTOCOLS).map(([word, code]): [string, Test] => [
    word,
    (_, { ipProtocol }) => ipProtocol === code,
  ]),
  ['broadcast', ({ destination }) => destination === BROADCAST_MAC],
  ['multicast', ({ destination }) => isGroupMac(destination)],
]);

class Parser {
  #words: string[];

  constructor(text: string) {
    this.#words = (text.toLowerCase().match(/&&|\|\||[()!]|[^\s()!&|]+|\S/g) ?? []).map(
      (word) => SYMBOLS.get(word) ?? word,
    );
  }

  whole(): Test {
    const test = this.#words.length > 0 ? this.#expression() : () => true;
    return this.#words.length > 0 ? this.#expected('"and" or "or"') : test;
  }

  /** As in tcpdump, "and" and "or" bind alike, from the left. */
  #expression(): Test {
    let test = this.#term();
    for (let joint = this.#take('and', 'or'); joint; joint = this.#take('and', 'or')) {
      const [left, right] = [test, this.#term()];
      test = joint === 'and' ? (...on) => left(...on) && right(...on) : (...on) => left(...on) || right(...on);
    }
    return test;
  }

  #term(): Test {
    if (this.#take('not')) {
      const inner = this.#term();
      return (...on) => !inner(...on);
    }
    if (this.#take('(')) {
      const inner = this.#expression();
      return this.#take(')') ? inner : this.#expected('")"');
    }
    if (this.#take('ether')) return this.#ether();
    const word = WORDS.get(this.#take(...WORDS.keys()) ?? '');
    const place = this.#place();
    if (word && place) return (...on) => word(...on) && place(...on);
    return word ?? place ?? this.#expected(`one of ${[...WORDS.keys()].join(', ')}, ether, host, net and port`);
  }

  #ether(): Test {
    const group = WORDS.get(this.#take('broadcast', 'multicast') ?? '');
    if (group) return group;
    if (this.#take('proto')) {
      const code = this.#value('a type such as 0x88b5', number);
      return ({ etherType }) => etherType === code;
    }
    const side = this.#take('src', 'dst');
    if (!this.#take('host') && !side) this.#expected('src, dst, host or proto');
    const address = this.#value('a MAC address', normalMac);
    return ({ source, destination }) => onSide(side, [source, destination]).includes(address);
  }

  #place(): Test | undefined {
    const side = this.#take('src', 'dst');
    const kind = this.#take('host', 'net', 'port');
    if (kind === 'port') {
      const port = this.#value('a port number', number);
      return (_, { ports }) => onSide(side, ports).includes(port);
    }
    if (!side && !kind) return undefined;
    const network = this.#value('an IP address or a network', parsePrefix);
    return (_, { ips }) => onSide(side, ips).some((address) => isWithin(address, network));
  }

  #take(...wanted: string[]): string | undefined {
    return wanted.includes(String(this.#words[0])) ? this.#words.shift() : undefined;
  }

  #value<T>(what: string, read: (word: string) => T | undefined): T {
    const value = read(this.#words[0] ?? '') ?? this.#expected(what);
    this.#words.shift();
    return value;
  }

  #expected(what: string): never {
    const [found] = this.#words;
    throw new Invalid(['filter'], `needs ${what} ${found === undefined ? 'at its end' : `in place of "${found}"`}`);
  }
}

function number(word: string): number | undefined {
  return /^(?:0x[\da-f]+|\d+)$/.test(word) && Number(word) <= 0xffff ? Number(word) : undefined;
}

function onSide<T>(side: string | undefined, ends: readonly T[] = []): readonly T[] {
  return ends.slice(side === 'dst' ? 1 : 0, side === 'src' ? 1 : 2);
}

/** Throws an Invalid for what it cannot read. An empty filter passes every frame. */
export function compileFilter(text = ''): (frame: Frame) => boolean {
  const test = new Parser(text).whole();
  return (frame) => test(frame, layersOf(frame));
}
