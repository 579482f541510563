// What the servers of DNS, DoT and DoH have in common.
import type { Fields } from '../../base/json.ts';
import { shellWord } from '../../base/text.ts';
import type { Connection } from '../../transport/connection.ts';
import { frame, TCP_FRAME } from './messages.ts';
import { type DnsPeer, resolve } from './resolve.ts';
import { events, legacy } from './vocabulary.ts';
import { zonesKind } from './zones-kind.ts';

export const dnsCore = { events, legacy, store: zonesKind, stateless: true };

export async function serveFrames(peer: DnsPeer, stream: Connection, transport: 'tcp' | 'tls'): Promise<void> {
  for (let message = await stream.readFrame(TCP_FRAME); message; message = await stream.readFrame(TCP_FRAME)) {
    const reply = await resolve(peer, message, transport);
    if (reply) stream.write(frame(reply));
  }
}

/** The name and the type of a command that tries the server. */
export function questionWords({ domain = 'example.com', query_type = 'A' }: Fields): string {
  return `${shellWord(String(domain))} ${shellWord(String(query_type))}`;
}
