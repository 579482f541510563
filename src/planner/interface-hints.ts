// The interface and the MAC address that a sentence names. A model never chooses either.
import { networkInterfaces } from 'node:os';

const NAME = String.raw`[a-z][\w-]*(?:\.\d+)?`;
const LEAD = String.raw`\b(?:on|over|via|through|using|to)\s+(?:the\s+)?`;
const END = String.raw`(?![\w-]|\.\w|:\d)`;
const MAC = String.raw`[\da-f]{2}(?:[:-][\da-f]{2}){5}`;

type Take = (pattern: string, limit?: number) => (string | undefined)[] | undefined;

/** Without the word "interface", a name must be one of this machine's, or have a digit as eth0 does. */
export function takeInterface(take: Take, head: number): { interface?: string; mac?: string } {
  const known = Object.keys(networkInterfaces()).filter((name) => /^[\w-]+$/.test(name));
  const [name] =
    take(String.raw`(?:${LEAD})?\b(?:interface|iface|dev)\s+(${NAME})${END}`, head) ??
    take(String.raw`${LEAD}(?!(?:all|every|any|each|this|that|my|its|an?)\b)(${NAME})\s+interface\b`) ??
    take(
      `${LEAD}(${[...known, String.raw`(?!ipv[46]\b|v\d|as\d|port\d)[a-z][a-z_-]*\d[\w-]*(?:\.\d+)?`].join('|')})${END}`,
    ) ??
    take(String.raw`${LEAD}interface\s+(${NAME})${END}`) ??
    [];
  // Past the head, a MAC address is content, such as an ARP answer.
  const [mac] =
    (name && take(String.raw`\b(?:with|using|as)\s+(?:the\s+)?(?:source\s+)?mac(?:\s+address)?\s+(${MAC})`, head)) ||
    [];
  return { interface: name, mac };
}
