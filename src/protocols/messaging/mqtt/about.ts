import { type About, rule } from '../../../kit/about.ts';

const subscribe = (topic: string) => ({ type: 'subscribe', topics: [topic] });
const publish = (topic: string, payload: string) => ({ type: 'publish', payload, topic, qos: 1 });

export default {
  summary: 'A publish and subscribe broker for devices',
  keywords: ['mosquitto', 'mqtt broker'],
  aliases: { mqtts: { tls_enabled: true } },
  task: {
    sentence: 'Every 2 minutes publish "timed text" to alpha/beta',
    action: { type: 'mqtt_publish', payload: 'timed text', topic: 'alpha/beta' },
  },
  supports: [
    'MQTT 3.1, 3.1.1 and 5 on one port',
    'QoS 0, 1 and 2, wildcards, retained messages, wills, keep-alive and lasting sessions',
    "shared subscriptions, and version 5's properties, expiry, subscription options and identifiers, will delay, flow control and topic aliases from clients",
    'logins and TLS',
  ],
  lacks: ['MQTT over WebSocket, enhanced authentication, client certificates, `$SYS` topics, bridges and persistence'],
  notes: [
    'With no instruction this is a working broker in memory, and `data` gives its retained messages. [Messaging](../services/messaging.md) explains how handlers refuse, react and publish.',
    'Before version 5 a broker cannot say no to a message, so a refused one with QoS 1 or 2 ends the connection unacknowledged. Use `discard` to drop it quietly. A will is an `mqtt_publish` event like any other, at the time that its connection ends. A session is resumed only under the user name that made it.',
    "Limits: `max_packet_size` a packet and 256 KiB a CONNECT, 128 levels a topic, 1,024 filters a packet, 16 MiB of subscriptions a session, 64 topic aliases, and 128 unacknowledged messages to a client. Messages past a subscriber's `max_backlog_bytes` are dropped, with a warning. Retained messages and lasting sessions count towards `max_store_mb`.",
    "User properties that share a name are passed on next to each other, and names that are whole numbers come first. A shared subscription's messages stay with the session that they were given to.",
    "The client prints each message as its topic, a space and its payload. A step that the broker refuses fails the client. Set `listen` for a client that should stay for a topic's messages.",
  ],
  peers: { server: ['mosquitto-clients', 'paho-mqtt'], client: ['mosquitto'] },
  examples: [
    {
      server: {
        sentence: 'MQTT broker that publishes "first text" to beta when a message comes on alpha, and refuses gamma/#',
        event_handlers: [
          rule('mqtt_publish', { topic: 'alpha' }, { type: 'mqtt_publish', payload: 'first text', topic: 'beta' }),
          rule('mqtt_publish', { topic: 'gamma/#' }, { type: 'refuse' }),
        ],
      },
      client: {
        sentence: 'subscribe to beta, and publish "second text" to alpha with QoS 1',
        steps: [subscribe('beta'), publish('alpha', 'second text')],
      },
      prints: 'beta first text\n',
    },
    {
      server: { sentence: 'MQTT broker that plays the talking furniture of a haunted house' },
      client: {
        sentence: 'subscribe to everything, and publish "third text" to delta with QoS 1',
        steps: [subscribe('#'), publish('delta', 'third text')],
      },
    },
    {
      server: {
        sentence: 'MQTT for the user epsilon with the password zeta, where subscribers of alpha get "first text"',
        startup_params: { users: { epsilon: 'zeta' } },
        event_handlers: [
          rule('mqtt_subscribe', { topic: 'alpha' }, { type: 'mqtt_publish', payload: 'first text', topic: 'alpha' }),
        ],
      },
      client: {
        sentence: 'log in with MQTT 5 as epsilon with the password zeta, and wait for one message on alpha',
        startup_params: { username: 'epsilon', password: 'zeta', protocol_version: '5' },
        steps: [subscribe('alpha'), { type: 'wait_for_messages', count: 1 }],
      },
      prints: 'alpha first text\n',
    },
    {
      server: {
        sentence: 'MQTT broker that forwards what comes on alpha/beta to gamma',
        event_handlers: [
          rule(
            'mqtt_publish',
            { topic: 'alpha/beta' },
            { type: 'mqtt_publish', payload: '{{event.payload}}', topic: 'gamma' },
          ),
        ],
      },
      client: {
        sentence: 'subscribe to gamma, and publish "second text" to alpha/beta with QoS 1',
        steps: [subscribe('gamma'), publish('alpha/beta', 'second text')],
      },
      prints: 'gamma second text\n',
    },
  ],
} satisfies About;
