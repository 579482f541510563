import { expect, test } from 'vitest';
import { rule, serve } from '../../support/engine.ts';
import { dial } from '../../support/sockets.ts';
import { until } from '../../support/waiting.ts';

const CONNECT = 'CONNECT {"verbose":false,"headers":true,"no_responders":true}\r\n';
const server = (fields) => serve({ protocol: 'nats', ...fields });

/** Gives all that follows the greeting, once the connection has ended. */
async function transcript({ port }, text) {
  const peer = await dial(port);
  peer.socket.end(text);
  return (await peer.ended()).replace(/^INFO .*\r\n/, '');
}

test.for([
  ['PUB a 101\r\n', 'Maximum Payload Violation'],
  [`SUB ${'a'.repeat(5000)} 1\r\n`, 'Maximum Control Line Exceeded'],
  ['PUB a -1\r\n', 'Parser Error'],
  ['HPUB a 5 4\r\n', 'Parser Error'],
  ['CONNECT [\r\n', 'Parser Error'],
  ['MSG a 1 0\r\n\r\n', 'Unknown Protocol Operation'],
])('ends the connection at bad input %#', async ([text, error]) => {
  const rig = await server({ startup_params: { max_payload: 100 } });
  expect(await transcript(rig, `${CONNECT}${text}PING\r\n`)).toBe(`-ERR '${error}'\r\n`);
});

test('stays connected after a subject that is too deep, or has wildcards where it may not', async () => {
  expect(await transcript(await server(), `${CONNECT}SUB ${'a.'.repeat(128)}a 1\r\nPUB a.* 0\r\n\r\nPING\r\n`)).toBe(
    "-ERR 'Invalid Subject'\r\n-ERR 'Invalid Publish Subject'\r\nPONG\r\n",
  );
});

test('takes nothing before a login', async () => {
  const rig = await server({ startup_params: { users: { ada: 'lovelace' } } });
  for (const text of ['SUB > 1\r\n', 'PUB a 1\r\n', CONNECT, 'CONNECT {"user":"ada","pass":["lovelace"]}\r\n'])
    expect(await transcript(rig, `${text}PING\r\n`)).toBe("-ERR 'Authorization Violation'\r\n");
});

test('leaves the headers out for a client that takes none', async () => {
  const rig = await server();
  const old = await dial(rig.port);
  old.socket.write('CONNECT {"verbose":false}\r\nSUB a 1\r\nPING\r\n');
  await old.hears('PONG');
  await transcript(rig, `${CONNECT}HPUB a 18 20\r\nNATS/1.0\r\nA: b\r\n\r\nhi\r\n`);
  expect(await old.hears('hi')).toMatch(/PONG\r\nMSG a 1 2\r\nhi\r\n$/);
});

test("lets no peer's text into a control line or a header", async () => {
  const send = (subject, fields) =>
    rule('nats_publish', { subject }, { type: 'send_nats_message', subject: 'out', ...fields });
  const rig = await server({
    event_handlers: [
      send('a', { subject: '{{event.payload}}' }),
      send('b', { headers: { A: '{{event.payload}}' } }),
      rule('nats_publish', { subject: 'c' }, { type: 'refuse', reason: '{{event.payload}}' }),
    ],
  });
  const sent = ['a', 'b', 'c'].map((subject) => `PUB ${subject} 7\r\nx\r\nPING\r\n`).join('');
  expect((await transcript(rig, `${CONNECT}SUB > 1\r\n${sent}`)).split('\r\n')).toEqual([
    `-ERR 'Permissions Violation for Publish to "a": unavailable'`,
    `-ERR 'Permissions Violation for Publish to "b": unavailable'`,
    `-ERR 'Permissions Violation for Publish to "c": x\\r\\nPING'`,
    '',
  ]);
});

test('cuts off a slow consumer, and serves its publisher', async () => {
  const rig = await server({ startup_params: { max_backlog_bytes: 100_000 } });
  const slow = await dial(rig.port);
  slow.socket.write(`${CONNECT}SUB a 1\r\nPING\r\n`);
  await slow.hears('PONG');
  slow.socket.pause();
  expect(await transcript(rig, `${CONNECT}${`PUB a 1000000\r\n${'x'.repeat(1e6)}\r\n`.repeat(24)}PING\r\n`)).toBe(
    'PONG\r\n',
  );
  await until(() => rig.server.peers.size === 0);
  expect(rig.lines.join()).toContain('Slow Consumer');
});

test('drops a client that answers no pings', async () => {
  const peer = await dial((await server({ startup_params: { ping_interval_secs: 0.1 } })).port);
  peer.socket.write(CONNECT);
  expect(await peer.ended()).toMatch(/}\r\nPING\r\nPING\r\n-ERR 'Stale Connection'\r\n$/);
});
