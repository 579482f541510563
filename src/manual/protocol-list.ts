import { own } from '../base/json.ts';
import type { Role } from '../kit/about.ts';
import { type Entry, normalProtocolName, PROTOCOLS } from '../protocols/registry.ts';

/** What the manual calls some families, besides their own names. */
const ALSO_CALLED: Record<string, string[]> = {
  bittorrent: ['p2p'],
  databases: ['database'],
  devices: ['usb-nfc', 'bluetooth'],
  files: ['file-storage'],
  proxies: ['proxy-vpn'],
  tunnels: ['proxy-vpn'],
};

/** The protocols of the families that `name` stands for, as a whole name or as one word of it. */
export function familyOf(name: string): Entry[] {
  const wanted = normalProtocolName(name).replaceAll('_', '-');
  const others = own(ALSO_CALLED, wanted) ?? [];
  return PROTOCOLS.filter(({ family }) => [family, ...family.split('-')].includes(wanted) || others.includes(family));
}

/** A table of these protocols, or of those among them that have `role`. It loads none of them. */
export function protocolList(role?: Role, among: readonly Entry[] = PROTOCOLS): string {
  const entries = among.filter((entry) => !role || entry[role]);
  const width = Math.max(8, ...entries.map(({ name }) => name.length));
  const row = (name: string, server = '-', client = '-', summary = ''): string =>
    `${name.padEnd(width)}  ${server.padEnd(12)}  ${client.padEnd(12)}  ${summary}`.trimEnd();
  const rows = entries.map(({ name, maturity, summary }) => row(name, maturity.server, maturity.client, summary));
  return `${[row('PROTOCOL', 'SERVER', 'CLIENT'), ...rows].join('\n')}\n`;
}
