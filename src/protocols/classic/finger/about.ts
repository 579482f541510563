import { type About, rule } from '../../../kit/about.ts';

const ask = (user: string) => ({ sentence: `ask about ${user}`, steps: [{ type: 'send_finger_query', user }] });

export default {
  summary: 'Finger (RFC 1288): who a user is',
  keywords: ['fingerd', 'rfc 1288'],
  everyday: true,
  onlyByName: true,
  oneRequest: true,
  supports: ['queries for one user and for everyone', '/W'],
  lacks: ['forwarding to another host, which is refused'],
  notes: [
    "Where no handler answers, there is no such user. The host's own accounts are never read. Lines end in CRLF, and other control characters are escaped. The client reads up to 16 MiB.",
  ],
  peers: { server: ['finger', 'lynx'], client: ['fingerd', 'Twisted'] },
  examples: [
    {
      server: {
        sentence: 'Finger server: alpha gets "first text"',
        event_handlers: [rule('finger_query', { user: 'alpha' }, { type: 'send_finger_reply', text: 'first text' })],
      },
      client: ask('alpha'),
      prints: 'first text',
    },
    { server: { sentence: 'Finger server that makes up a wizard for any name' }, client: ask('beta') },
  ],
} satisfies About;
