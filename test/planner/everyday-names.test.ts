import { expect, test } from 'vitest';
import { readHints, splitInstances } from '../../src/planner/hints.ts';
import { plan } from '../../src/planner/planner.ts';
import { testEngine } from '../support/engine.ts';
import { fakeOllama } from '../support/fake-ollama.ts';
import { scratch } from '../support/scratch.ts';

const ZONE = '$ORIGIN example.test.\n@ IN SOA a b 1 2 3 4 5\n';
const FILES = {
  'example.zone': ZONE,
  'db.example.test': ZONE,
  hosts: '192.0.2.1 a.test\n',
  'etc/hosts': '192.0.2.1 a.test\n',
};

async function planned(sentence, ...replies) {
  const ollama = replies.length > 0 && (await fakeOllama(replies));
  const rig = testEngine({ ollama });
  const model = ollama ? async () => rig.model : undefined;
  const [{ type: _type, ...action }] = await plan(sentence, {
    log: rig.log,
    root: scratch(FILES),
    model,
    signal: new AbortController().signal,
  });
  return { action, ollama };
}

const at = (protocol, remote_addr, startup_params) => ({ protocol, remote_addr, startup_params });
const clock = (protocol, startup_params) => ({ protocol, startup_params });

test.for([
  ['echo server on port 9000', { protocol: 'echo', port: 9000 }],
  ['UDP echo server', { protocol: 'echo' }],
  ['a TCP echo service on 7000', { protocol: 'echo', port: 7000 }],
  ['echo on port 9000', { protocol: 'echo', port: 9000 }],
  ['discard', { protocol: 'discard' }],
  ['start a daytime server over UDP', { protocol: 'daytime' }],
  ['RFC 868 time server', { protocol: 'time' }],
  ['a quote of the day server', { protocol: 'qotd' }],
  ['finger daemon on port 7979', { protocol: 'finger', port: 7979 }],
  ['a gopher hole', { protocol: 'gopher' }],
  ['NTP time server', { protocol: 'ntp' }],
  ['a network time server on port 1123', { protocol: 'ntp', port: 1123 }],
  ['NTP server, be ten minutes fast', clock('ntp', { offset: 'ten minutes fast' })],
  [
    'a stratum 1 NTP server whose clock is 1 hour and 30 minutes behind',
    clock('ntp', { stratum: 1, offset: '1 hour and 30 minutes behind' }),
  ],
  ['time server that runs half an hour slow', clock('time', { offset: 'half an hour slow' })],
  ['syslog server on UDP port 5514', { protocol: 'syslog', port: 5514 }],
  ['DoT server', { protocol: 'dot' }],
  ['DNS over TLS on port 8853', { protocol: 'dot', port: 8853 }],
  ['DNS server on port 8853 with TLS', { protocol: 'dot', port: 8853 }],
  ['DNS-over-HTTPS server', { protocol: 'doh' }],
  ['DNS server from example.zone', { protocol: 'dns', data: 'example.zone' }],
  [
    'DNS server from example.zone, and make up unknown names',
    { protocol: 'dns', data: 'example.zone', on_miss: 'model' },
  ],
  ['dot on port 8853 from example.zone', { protocol: 'dot', port: 8853, data: 'example.zone' }],
  ['DoH server with the zone file example.zone', { protocol: 'doh', data: 'example.zone' }],
  ['DNS server from the zone file db.example.test', { protocol: 'dns', data: 'db.example.test' }],
  ['DNS server from the hosts file', { protocol: 'dns', data: 'hosts' }],
  ['DNS server serving etc/hosts', { protocol: 'dns', data: 'etc/hosts' }],
  ['serve example.zone on port 5353', { protocol: 'dns', port: 5353, data: 'example.zone' }],
  ['connect to daytime at 127.0.0.1:13 over UDP', at('daytime', '127.0.0.1:13', { transport: 'udp' })],
  ['time client to 127.0.0.1:37', at('time', '127.0.0.1:37')],
  ['connect to gopher://127.0.0.1:7070/0/about', at('gopher', 'gopher://127.0.0.1:7070/0/about')],
  ['syslog client to 127.0.0.1:514 over TCP', at('syslog', '127.0.0.1:514', { protocol: 'tcp' })],
])('needs no model for: %s', async ([sentence, wanted]) => {
  expect((await planned(sentence)).action).toEqual(wanted);
});

test.for([
  ['WebSocket echo server', 'websocket'],
  ['an echo server over WebSocket', 'websocket'],
  ['TLS echo server', 'tls'],
  ['echo server with TLS', 'tls'],
  ['HTTP echo service', 'http'],
  ['a unix socket echo server at /tmp/a.sock', 'socket_file'],
  ['an HTTP API that tells the time', 'http'],
  ['a time service as a REST API', 'http'],
  ['TCP server: echo everything', 'tcp'],
  ['UDP server that will discard client data', 'udp'],
  ['TCP on port 7000, and echo on every line', 'tcp'],
  ['a website for gopher fans', 'http'],
  ['finger server that says the website is down', 'finger'],
  ['DoT server with TLS', 'dot'],
  ['DoT: a.test is 192.0.2.1', 'dot'],
  ['look up a.test via dot at 127.0.0.1:853', 'dot'],
  ['a real time server for chat', undefined],
  ['serve the time on port 8080', undefined],
  ['show the date and time on port 8080', undefined],
  ['chart visitors over time on port 8080', undefined],
  ['echo whatever is sent', undefined],
  ['discard requests from strangers', undefined],
  ['a mime server', undefined],
])('reads "%s" as %s', ([sentence, protocol]) => {
  const mention = readHints(sentence).protocol;
  expect(mention && (mention.entry?.name ?? mention.text)).toBe(protocol);
});

test('an everyday word does not stand in for a protocol that we lack', async () => {
  await expect(planned('WebRTC echo server')).rejects.toThrow('there is no protocol "WebRTC"');
});

test('an everyday name starts a second instance', () => {
  expect(splitInstances('HTTP on 8080 and echo on 7000')).toEqual(['HTTP on 8080', 'echo on 7000']);
  expect(splitInstances('echo on 7000, discard on 7001')).toEqual(['echo on 7000', 'discard on 7001']);
});

test('a model that picks a protocol is offered none of the small ones', async () => {
  const rules = [{ when: {}, do: [{ type: 'send_ntp_time_response', offset: 'none' }] }];
  const { ollama } = await planned('let my devices set their clocks', { protocol: 'ntp' }, { rules });
  expect(ollama.requests[0].prompt).not.toMatch(/^(?:echo|discard|daytime|time|qotd|finger|whois|gopher|dot|doh):/m);
});

test('an offset with a condition is left for a rule', async () => {
  const rules = [
    { when: { client_ip: '192.0.2.9' }, do: [{ type: 'send_ntp_time_response', offset: '10 minutes fast' }] },
  ];
  const { action } = await planned('NTP server: be ten minutes fast for 192.0.2.9', { rules });
  expect(action.startup_params).toBeUndefined();
  expect(action.event_handlers).toMatchObject([{ match: { client_ip: '192.0.2.9' } }]);
});

test('only the host that a sentence forwards to is allowed', async () => {
  const rules = [{ when: { hostname: 'web.test' }, do: [{ type: 'forward_syslog', target: '127.0.0.1:5515' }] }];
  const { action } = await planned('syslog server: forward messages from web.test to 127.0.0.1:5515', { rules });
  expect(action).toMatchObject({
    allow_targets: ['127.0.0.1:5515'],
    event_handlers: [{ handler: { actions: rules[0].do } }],
  });
});
