import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { rule, serve, testEngine } from '../../support/engine.ts';
import { dial } from '../../support/sockets.ts';

async function reply({ port }, line = '') {
  const peer = await dial(port);
  peer.socket.end(line);
  return peer.ended();
}

test('the code in the guide is the code of finger', () => {
  const read = (path) => readFileSync(new URL(`../../../${path}`, import.meta.url), 'utf8');
  const quoted = [...read('docs/adding-a-protocol.md').matchAll(/```ts\n(.*?)```/gs)].map(([, code]) => code);
  const withoutImports = (role) => read(`src/protocols/classic/finger/${role}.ts`).replace(/^(?:import .*\n)+\n/, '');
  expect(quoted).toEqual(['server', 'client'].map(withoutImports));
});

test('finger forwards nothing, and sends no control character back', async () => {
  const rig = await serve({ protocol: 'finger' });
  expect(await reply(rig, 'ada@a.test\r\n')).toBe('Finger forwarding service denied.\r\n');
  expect(await reply(rig, '/W \x1b[2j\r\n')).toBe('finger: \\u001b[2j: no such user.\r\n');
});

test.for([
  ['finger', 'Service unavailable.\r\n'],
  ['whois', '% Error: service unavailable.\r\n'],
  ['gopher', '3Service unavailable\t\terror.host\t1\r\n.\r\n'],
  ...['echo', 'daytime', 'time', 'qotd'].map((protocol) => [protocol, '']),
])('a failure of %s does not read as an answer', async ([protocol, wanted]) => {
  expect(await reply(await serve({ protocol, store: false }), 'a\r\n')).toBe(wanted);
});

test.for([
  ['finger', { type: 'send_finger_query', user: 'a\r\nb' }],
  ['whois', { type: 'query_whois', query: 'a\nb' }],
  ['gopher', { type: 'send_gopher_request', selector: 'a\tb' }],
])('a request of %s stays one line', async ([protocol, step]) => {
  await expect(testEngine().connect({ protocol, remote_addr: '127.0.0.1:2', steps: [step] })).rejects.toThrow(
    'must be one line',
  );
});

test('gopher lists its rules, keeps items whole, and carries a lone dot', async () => {
  const items = [{ kind: 'text', label: 'a\tb\nc', selector: '/far', host: 'far.test' }];
  const rig = await serve({
    protocol: 'gopher',
    startup_params: { hostname: 'near.test' },
    event_handlers: [
      rule('gopher_request', { selector: '/dots' }, { type: 'send_gopher_text', text: 'a\n.\n..b' }),
      rule('gopher_request', { selector: '/menu' }, { type: 'send_gopher_menu', items }),
    ],
  });
  expect(await reply(rig, '\r\n')).toBe(
    `0/dots\t/dots\tnear.test\t${rig.port}\r\n1/menu\t/menu\tnear.test\t${rig.port}\r\n.\r\n`,
  );
  expect(await reply(rig, '/menu\r\n')).toBe('0a\\tb\\nc\t/far\tfar.test\t70\r\n.\r\n');
  expect(await reply(rig, '/dots\r\n')).toBe('a\r\n..\r\n...b\r\n.\r\n');
  await rig.connect({ protocol: 'gopher', remote_addr: `gopher://127.0.0.1:${rig.port}/0/dots` });
  expect(rig.printed()).toBe('a\n.\n..b\n');
});

test('a quote fits in 512 bytes', async () => {
  await expect(serve({ protocol: 'qotd', startup_params: { quotes: ['é'.repeat(256)] } })).rejects.toThrow(
    'at most 512 bytes',
  );
});

test('a client with a handler for its opening asks once', async () => {
  const rig = await serve({ protocol: 'daytime' });
  const event_handlers = [rule('daytime_connected', undefined, { type: 'query_daytime' })];
  await rig.connect({ protocol: 'daytime', remote_addr: `127.0.0.1:${rig.port}`, event_handlers });
  expect(rig.printed()).toMatch(/^[^\n]+ GMT\n$/);
});
