import type { Role } from '../kit/about.ts';
import { PROTOCOLS } from '../protocols/registry.ts';

/** A table of the protocols, or of those that have `role`. It loads none of them. */
export function protocolList(role?: Role): string {
  const entries = PROTOCOLS.filter((entry) => !role || entry[role]);
  const width = Math.max(8, ...entries.map(({ name }) => name.length));
  const row = (name: string, server = '-', client = '-', summary = ''): string =>
    `${name.padEnd(width)}  ${server.padEnd(12)}  ${client.padEnd(12)}  ${summary}`.trimEnd();
  const rows = entries.map(({ name, maturity, summary }) => row(name, maturity.server, maturity.client, summary));
  return `${[row('PROTOCOL', 'SERVER', 'CLIENT'), ...rows].join('\n')}\n`;
}
