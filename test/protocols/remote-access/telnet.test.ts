import { expect, test } from 'vitest';
import { Telnet } from '../../../src/protocols/remote-access/telnet/codec.ts';
import { rule, serve } from '../../support/engine.ts';
import { dial } from '../../support/sockets.ts';
import { slowModel } from '../slow-model.ts';

const RECEIVED = 'telnet_message_received';
const line = (text) => ({ type: 'send_telnet_line', line: text });
const echo = rule(RECEIVED, undefined, line('[{{event.message}}]'));
const telnet = (startup_params = {}, event_handlers = [echo]) =>
  serve({ protocol: 'telnet', startup_params, event_handlers });

/** Both sides are in Latin-1, so that a character stands for a byte. */
async function transcript({ port }, input) {
  const peer = await dial(port);
  peer.socket.end(input, 'latin1');
  await peer.ended();
  return peer.bytes().toString('latin1');
}

test.for([
  ['trims each line, however it ends', ' a \r\nb\nc\r\0', '[a]\r\n[b]\r\n[c]\r\n'],
  ['answers an unterminated last line', 'a', '[a]\r\n'],
  ['takes out an option byte of 0x0A before it splits lines', 'a\xff\xfd\nb\n', '\xff\xfc\n[ab]\r\n'],
  ['takes out a subnegotiation', 'a\xff\xfa\x1f\n\xff\xff\xff\xf0b\n', '[ab]\r\n'],
  ['refuses each option once', '\xff\xfb\x18\xff\xfb\x18\xff\xfc\x18', '\xff\xfe\x18'],
  ['survives bad UTF-8, such as a doubled IAC', 'a\xff\xff\nb\n', '[a\xef\xbf\xbd]\r\n[b]\r\n'],
  ['takes a line of 8,192 bytes', `${'a'.repeat(8192)}\r\n`, `[${'a'.repeat(8192)}]\r\n`],
  ['ends the connection at a longer line', `${'a'.repeat(8193)}\r\nb\r\n`, '[netget] line too long\r\n'],
])('%s', async ([, input, expected]) => {
  expect(await transcript(await telnet(), input)).toBe(expected);
});

test('decodes the same wherever the input is split', () => {
  const input = Buffer.from('a\xff\xff\xff\xfd\nb\r\n\xff\xfa\x18\0x\xff\xf0c\r\0', 'latin1');
  for (let cut = 0; cut <= input.length; cut++) {
    const written = [];
    const codec = new Telnet((bytes) => written.push(...bytes));
    const data = Buffer.concat([codec.decode(input.subarray(0, cut)), codec.decode(input.subarray(cut))]);
    expect([data.toString('latin1'), written]).toEqual(['a\xffb\nc\n', [255, 252, 10]]);
  }
});

test("takes NetGet's action names", async () => {
  const actions = [
    { type: 'send_telnet_message', message: 'a\n' },
    { type: 'send_data', data: 'b' },
    { type: 'send_telnet_prompt' },
    { type: 'close_this_connection' },
  ];
  expect(await transcript(await telnet({}, [rule(RECEIVED, undefined, ...actions)]), 'x\ny\n')).toBe('a\r\nb> ');
});

test('send_data takes text alone, and does not send the spelling of other bytes', async () => {
  const sending = (encoding) => telnet({}, [rule(RECEIVED, undefined, { type: 'send_data', data: '41', encoding })]);
  expect(await transcript(await sending('utf8'), 'x\n')).toBe('41');
  await expect(sending('hex')).rejects.toThrow(/encoding/);
});

test('input waits until the greeting is settled', async () => {
  const model = await slowModel(line('welcome'));
  const { port } = await serve({ protocol: 'telnet', instruction: 'Greet', event_handlers: [echo] }, model);
  const peer = await dial(port);
  peer.socket.end('early\n');
  await model.asked();
  model.release();
  expect(await peer.ended()).toBe('welcome\r\n[early]\r\n');
});

test('send_first logs a missing greeting', async () => {
  const rig = await telnet({ send_first: true }, [
    rule('telnet_connection_opened', undefined, { type: 'wait_for_more' }),
  ]);
  expect(await transcript(rig, '')).toBe('');
  expect(rig.lines.join('\n')).toContain('nothing gave a greeting');
});

test.for([
  [true, '[netget] unavailable\r\n'],
  [false, ''],
])('with the model down and send_first %s, the greeting is %j', async ([send_first, expected]) => {
  const fields = { protocol: 'telnet', instruction: 'Greet', startup_params: { send_first } };
  expect(await transcript(await serve(fields, { ollama: { url: 'http://127.0.0.1:2' } }), '')).toBe(expected);
});

test('a notice stands on a line of its own', async () => {
  expect(await transcript(await telnet({ prompt: '> ' }), 'a'.repeat(9000))).toBe('> \r\n[netget] line too long\r\n');
});

test('tells a peer over the connection cap', async () => {
  const rig = await telnet({ max_connections: 1 });
  await dial(rig.port);
  expect(await transcript(rig, '')).toBe('[netget] too many connections\r\n');
});

test('waits 300 s for a first byte, and 600 s afterwards', async () => {
  const { default: server } = await import('../../../src/protocols/remote-access/telnet/server.ts');
  expect(server.params.parse({})).toMatchObject({ first_byte_timeout_secs: 300, idle_timeout_secs: 600 });
});

test('three failed logins end the connection, and no password is recorded', async () => {
  const rig = await telnet({ users: { ada: 'lovelace' } });
  const attempt = 'login: \xff\xfb\x01Password: \r\n\xff\xfc\x01Login incorrect\r\n';
  expect(await transcript(rig, `${'ada\nwrong\n'.repeat(3)}ada\nlovelace\n`)).toBe(attempt.repeat(3));
  expect(await transcript(rig, 'ada\nlovelace\nhi\n')).toContain('[hi]');
  expect(JSON.stringify([rig.journal, rig.lines])).not.toContain('lovelace');
});
