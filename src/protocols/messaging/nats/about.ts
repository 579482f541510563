import { type About, rule } from '../../../kit/about.ts';

const request = (subject: string, payload: string) => ({ type: 'request', payload, subject });
const subscribe = (subject: string) => ({ type: 'subscribe', subject });

export default {
  summary: 'A broker for publish and subscribe, and for request and reply',
  keywords: ['nats-server', 'nats broker'],
  task: {
    sentence: 'Every 2 minutes publish "timed text" to alpha',
    action: { type: 'send_nats_message', payload: 'timed text', subject: 'alpha' },
  },
  supports: [
    'the core protocol: subjects with wildcards, queue groups, and request and reply',
    'headers, "no responders", no echo, verbose mode, automatic unsubscribing and pings',
    'logins by password or token, and TLS',
  ],
  lacks: ['JetStream and what is built on it, accounts, NKeys and JWTs, clustering, leaf nodes and WebSocket'],
  notes: [
    'With no instruction this is a working NATS server. A handler can answer a request with `send_nats_reply`, so a rule stands in for a service. [Messaging](../services/messaging.md) explains how handlers refuse, react and publish.',
    'A refusal, and a failure to answer, reach the client as a Permissions Violation, which is the one error that leaves clients connected. A request that is refused also gets "no responders". The server reports version 2.9.0.',
    'Limits: `max_payload` a message, 4,096 bytes a control line, 128 tokens a subject, and 16 MiB of subscriptions a connection. A subscriber that is `max_backlog_bytes` behind is cut off as a slow consumer.',
    "The client prints each message as its subject, a space and its payload, and a reply as its payload. An error from the server, or a request that nobody responds to, fails it. Set `listen` for a client that should stay for a subject's messages.",
  ],
  peers: { server: ['nats-py'], client: ['nats-server'] },
  examples: [
    {
      server: {
        sentence: 'NATS where requests to alpha get "first text", and publishing to gamma.* is refused',
        event_handlers: [
          rule('nats_publish', { subject: 'alpha' }, { type: 'send_nats_reply', payload: 'first text' }),
          rule('nats_publish', { subject: { $glob: 'gamma.*' } }, { type: 'refuse' }),
        ],
      },
      client: { sentence: 'request alpha with "second text"', steps: [request('alpha', 'second text')] },
      prints: 'first text\n',
    },
    {
      server: { sentence: 'NATS that plays the services of a hotel for dragons' },
      client: { sentence: 'send the request "third text" to delta', steps: [request('delta', 'third text')] },
    },
    {
      server: {
        sentence: 'NATS for the user epsilon with the password zeta, which copies messages from alpha to beta',
        startup_params: { users: { epsilon: 'zeta' } },
        event_handlers: [
          rule(
            'nats_publish',
            { subject: 'alpha' },
            { type: 'send_nats_message', payload: '{{event.payload}}', subject: 'beta' },
          ),
        ],
      },
      client: {
        sentence: 'log in as epsilon with the password zeta, subscribe to beta, and publish "first text" to alpha',
        startup_params: { username: 'epsilon', password: 'zeta' },
        steps: [subscribe('beta'), { type: 'publish', payload: 'first text', subject: 'alpha' }],
      },
      prints: 'beta first text\n',
    },
  ],
} satisfies About;
