import { z } from 'zod';
import { shellWord } from '../../../base/text.ts';
import { overTcp } from '../../../kit/over-tcp.ts';
import type { Peer } from '../../../kit/peer.ts';
import { defineServer } from '../../../kit/server.ts';
import { toCrlf } from '../../../kit/text-lines.ts';
import { action, hidden, request } from '../../../kit/vocabulary.ts';
import type { Connection } from '../../../transport/connection.ts';

const events = {
  finger_query: request({
    about: 'A peer asks about a user, or with an empty name who is logged in.',
    fields: { user: z.string().describe('In lower case.'), verbose: hidden(z.boolean()) },
    example: { user: 'name', verbose: false },
    answers: { send_finger_reply: action({ about: 'Describe the user.', fields: { text: z.string() } }) },
    one: true,
    keys: ['user'],
    normalize: { user: (name) => name.toLowerCase() },
  }),
};

async function serve(peer: Peer<typeof events>, stream: Connection): Promise<void> {
  const line = (await stream.readLine({ maxBytes: 1024 }))?.trim().toLowerCase();
  if (line === undefined) return;
  const user = line.replace(/^\/w(?:\s+|$)/, '');
  // RFC 1288, 3.2.1.
  if (user.includes('@')) return stream.write('Finger forwarding service denied.\r\n');
  const text = user ? `finger: ${user}: no such user.` : 'No one logged on.';
  const store = () => [{ type: 'send_finger_reply', text } as const];
  const answer = await peer.ask('finger_query', { user, verbose: user !== line }, { store });
  stream.write(toCrlf(answer.ok ? (answer.actions[0]?.text ?? '') : `Service ${answer.reason}.`));
}

export default defineServer({
  port: 79,
  timeouts: [30, 30],
  events,
  stateless: true,
  listeners: [overTcp(serve)],
  tryWith: ({ host, port }, _params, { user = 'name' }) => `echo ${shellWord(String(user))} | nc ${host} ${port}`,
});
