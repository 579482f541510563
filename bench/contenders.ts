// The servers that are compared, each set up to give the same answer.
import { dirname } from 'node:path';
import { BODY, RECORD } from './loads.ts';
import { type Command, file, freePort, MOUNTEBANK, netget, node, WIREMOCK } from './programs.ts';

export type Contender = (port: number) => Command | Promise<Command>;

function rule(path: string, body: string): object {
  const actions = [{ type: 'send_http_response', status: 200, body }];
  return { event_pattern: 'http_request', match: { method: 'GET', path }, handler: { type: 'static', actions } };
}

function script(handler: object): Contender {
  const event_handlers = [
    { event_pattern: 'http_request', match: { path: '/hello' }, handler: { type: 'script', ...handler } },
  ];
  return (port) => netget({ protocol: 'http', event_handlers }, port);
}

function mountebank(response: object): Contender {
  return async (port) => {
    const stubs = [{ predicates: [{ equals: { method: 'GET', path: '/hello' } }], responses: [response] }];
    const imposter = { port, protocol: 'http', stubs, defaultResponse: { headers: { Connection: 'keep-alive' } } };
    const flags = [
      '--port',
      await freePort(),
      '--localOnly',
      '--allowInjection',
      '--noParse',
      '--nologfile',
      '--loglevel',
      'warn',
      '--pidfile',
      `${port}.pid`,
    ];
    return [
      process.execPath,
      MOUNTEBANK,
      'start',
      ...flags,
      '--configfile',
      file(`mb-${port}.json`, { imposters: [imposter] }),
    ];
  };
}

export const ONE_RULE = { protocol: 'http', event_handlers: [rule('/hello', BODY)] };
const OTHER_RULES = Array.from({ length: 999 }, (_, at) => rule(`/other/${at}`, 'no'));
const GREETING = `{type: 'send_http_response', status: 200, body: 'Hello, ' + event.query.name}`;

export const CONTENDERS = {
  'node:http': (port) =>
    node(
      `require('node:http').createServer((request, response) => {
        response.writeHead(200, { 'content-type': 'text/plain; charset=utf-8', 'content-length': ${BODY.length} });
        response.end(${JSON.stringify(BODY)});
      }).listen(process.argv[2], '127.0.0.1');`,
      port,
    ),
  'one rule': (port) => netget(ONE_RULE, port),
  'one rule, --journal FILE': (port) => netget(ONE_RULE, port, '--journal', file('journal.jsonl', '')),
  '1,000 rules': (port) => netget({ ...ONE_RULE, event_handlers: [...OTHER_RULES, ...ONE_RULE.event_handlers] }, port),
  'resident script': script({ resident: true, code: `function handle(type, event) { return [${GREETING}]; }` }),
  'plain script': script({ code: `const { event } = input; console.log(JSON.stringify([${GREETING}]));` }),
  // It runs at its fastest, with no record of requests.
  WireMock(port) {
    const mapping = file('wiremock/mappings/hello.json', {
      request: { method: 'GET', urlPath: '/hello' },
      response: { status: 200, body: BODY },
    });
    const flags = [
      '--bind-address',
      '127.0.0.1',
      '--no-request-journal',
      '--disable-request-logging',
      '--disable-banner',
    ];
    return ['java', '-jar', WIREMOCK, '--port', port, '--root-dir', dirname(dirname(mapping)), ...flags];
  },
  mountebank: mountebank({ is: { statusCode: 200, body: BODY } }),
  'mountebank injection': mountebank({
    inject: `(config) => ({ statusCode: 200, body: 'Hello, ' + config.request.query.name })`,
  }),
  'redis-server': (port) => ['redis-server', '--port', port, '--bind', '127.0.0.1', '--save', ''],
  'key store': (port) => netget({ protocol: 'redis' }, port),
  // It queues without limit, as it would otherwise drop messages of a burst.
  mosquitto: (port) => [
    'mosquitto',
    '-c',
    file(
      'mosquitto.conf',
      `listener ${port} 127.0.0.1\nallow_anonymous true\nmax_queued_messages 0\nset_tcp_nodelay true\n`,
    ),
  ],
  'MQTT broker': (port) => netget({ protocol: 'mqtt' }, port),
  'dgram echo': (port) =>
    node(
      `const socket = require('node:dgram').createSocket('udp4', (data, { port, address }) => socket.send(data, port, address));
      socket.bind(process.argv[2], '127.0.0.1');`,
      port,
    ),
  'DNS rule'(port) {
    const handler = { type: 'static', actions: [{ type: 'send_dns_a_response', ip: RECORD.address }] };
    return netget(
      { protocol: 'dns', event_handlers: [{ event_pattern: 'dns_query', match: { domain: RECORD.name }, handler }] },
      port,
    );
  },
  unbound(port) {
    const settings = [
      `interface: 127.0.0.1@${port}`,
      'username: ""',
      'chroot: ""',
      'pidfile: ""',
      'use-syslog: no',
      `local-data: "${RECORD.name}. A ${RECORD.address}"`,
    ];
    return ['unbound', '-d', '-c', file('unbound.conf', `server:\n${settings.join('\n')}\n`)];
  },
} satisfies Record<string, Contender>;

export type Name = keyof typeof CONTENDERS;
