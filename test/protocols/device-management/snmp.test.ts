import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { expect, onTestFinished, test } from 'vitest';
import { readHints } from '../../../src/planner/hints.ts';
import { plan } from '../../../src/planner/planner.ts';
import { readMessage, writeCommunityMessage } from '../../../src/protocols/device-management/snmp/messages.ts';
import { blank } from '../../../src/protocols/device-management/snmp/variables.ts';
import { readWalk, walkLine } from '../../../src/stores/mib/walk-text.ts';
import { rule, serve, testLog } from '../../support/engine.ts';
import { fakeOllama } from '../../support/fake-ollama.ts';
import { scratch } from '../../support/scratch.ts';
import { until } from '../../support/waiting.ts';

const NAME = '1.3.6.1.2.1.1.5.0';
const get = (...oids) => ({ type: 'send_snmp_get', oids });
const gives = (...variables) => ({ type: 'send_snmp_response', variables });
const talk = (rig, startup_params, ...steps) =>
  rig.connect({ protocol: 'snmp', remote_addr: `127.0.0.1:${rig.port}`, startup_params, steps });

async function socketFor(hear) {
  const socket = createSocket('udp4').on('message', (data, from) => hear(readMessage(data), from));
  onTestFinished(() => void socket.close());
  await once(socket.bind(0, '127.0.0.1'), 'listening');
  return socket;
}

test.for([
  ['rubbish', 'this is not a line of snmpwalk'],
  [
    'HOST-RESOURCES-MIB::hrSystemUptime.0 = Timeticks: (1) 0',
    'HOST-RESOURCES-MIB::hrSystemUptime.0 is no OID that netget knows',
  ],
  ['.1.3.1 = Counter32: 4294967296', 'the value must be a whole number from 0 to 4294967295'],
  ['.1.3.1 = INTEGER: up', 'the value must be a whole number'],
  ['.1.3.1 = Hex-STRING: 0A B', 'the value must be hex'],
  ['.1.3.1 = Colour: red', 'the value has the unknown type Colour'],
  ['.1.3.1 = STRING: "open\n.1.3.2 = INTEGER: 1', 'a string has no closing quote'],
  ['.1.3.1 = STRING: "open\n.1.3.2 = STRING: "x"', 'text follows the closing quote'],
])('a walk with the line %j is refused', ([line, problem]) => {
  expect(() => readWalk({ name: 'a.walk', text: `.1.3.0 = INTEGER: 1\r\n\r\n${line}\r\n` })).toThrow(
    `a.walk:3: ${problem}`,
  );
});

test("a peer's text stays on its line, and reads back", () => {
  const text = ['a\n.1.3.9 = INTEGER: 1\x1b[2J', 'say \\"é"', '']
    .map((value) => walkLine({ oid: '1.3.1', type: 'string', value }))
    .join('');
  expect(
    readWalk({ name: 'a', text }).map(({ type, value }) =>
      Buffer.from(value, type === 'hex' ? 'hex' : 'utf8').toString(),
    ),
  ).toEqual(['a\n.1.3.9 = INTEGER: 1\x1b[2J', 'say \\"é"', '']);
  expect(text.split('\n')).toHaveLength(4);
});

test('a request that is repeated while the model thinks is asked once, and a set is remembered', async () => {
  let release = () => {};
  const held = new Promise((resolve) => (release = resolve));
  const ollama = await fakeOllama(() =>
    held.then(() => ({ actions: [gives({ oid: NAME, type: 'string', value: 'alpha' })] })),
  );
  const rig = await serve({ protocol: 'snmp', instruction: 'Be a router' }, { ollama });
  const replies = [];
  const socket = await socketFor(({ pdu }) => replies.push(pdu));
  const pdu = { kind: 'GetRequest', id: 7, status: 0, index: 0, variables: [blank(NAME), blank('1.3.9')] };
  const data = writeCommunityMessage({ version: 'v2c', community: 'public', pdu });
  for (const _ of [1, 2, 3]) socket.send(data, rig.port);
  await until(() => rig.server.traffic.bytesRead === 3 * data.length);
  release();
  await until(() => replies.length > 0);
  expect([replies[0].variables.map(({ type }) => type), rig.journal.length]).toEqual([['string', 'noSuchObject'], 1]);

  const accepting = [rule('snmp_request', { request_type: 'SET' }, gives())];
  await rig.apply({ type: 'update_server', server_id: rig.id, event_handlers: accepting });
  await talk(
    rig,
    { community: 'private' },
    { type: 'send_snmp_set', variables: [{ oid: NAME, type: 'string', value: 'beta' }] },
    get(NAME),
  );
  expect([rig.printed(), ollama.requests.length]).toEqual([`.${NAME} = STRING: "beta"\n`.repeat(2), 1]);
});

test("NetGet's handlers work, and an error takes each version's form", async () => {
  const event_handlers = [
    rule('*', { oids: { $contains: '1.3.9' } }, { type: 'send_snmp_error', error_message: 'no', error_status: 6 }),
    rule('*', { oid: '1.3.8' }, { type: 'send_snmp_error', error_message: 'no' }),
    rule('*', undefined, gives({ oid: '{{event.oid}}', type: 'Counter32', value: 5 })),
  ];
  const rig = await serve({ protocol: 'snmp', event_handlers });
  await talk(
    rig,
    { version: 'v2c', timeout_ms: 5000, retries: 3 },
    get('1.3.1', '1.3.2'),
    get('1.3.1', '1.3.9'),
    get('1.3.8'),
  );
  await talk(rig, { version: '1' }, get('1.3.9'));
  expect(rig.printed().split('\n')).toEqual([
    '.1.3.1 = Counter32: 5',
    '.1.3.2 = Counter32: 5',
    'Error: noAccess at .1.3.9',
    'Error: genErr at .1.3.8',
    'Error: noSuchName at .1.3.9',
    '',
  ]);
});

test("the client's walk stops at an agent whose OIDs do not increase", async () => {
  const agent = await socketFor((message, from) => {
    const pdu = { ...message.pdu, kind: 'Response', index: 0, variables: [{ oid: NAME, type: 'integer', value: 1 }] };
    agent.send(writeCommunityMessage({ ...message, pdu }), from.port);
  });
  const rig = { ...(await serve({ protocol: 'snmp' })), port: agent.address().port };
  expect((await talk(rig, {}, { type: 'send_snmp_walk' })).failure.message).toContain('the walk would not end');
  expect(rig.printed()).toBe(`.${NAME} = INTEGER: 1\n`);
});

test('a community is a secret, unless it is a customary one', async () => {
  const rig = await serve({
    protocol: 'snmp',
    startup_params: {
      community: 'public',
      write_community: 'hush-hush',
      users: { ada: { password: 'auth-secret', auth_protocol: 'SHA-256' } },
    },
  });
  expect(rig.log.secrets.redact('public hush-hush SHA-256 auth-secret')).toBe('public [redacted] SHA-256 [redacted]');
});

test('a sentence gives the data, the communities and a user with no model', async () => {
  const options = { log: testLog().log, root: scratch({ 'switch.walk': '.1.3.6.1.2.1.1.5.0 = ""\n' }) };
  const planned = async (sentence) => (await plan(sentence, options))[0];
  expect(
    await planned('SNMP agent on port 1161 from switch.walk with community "a b" and write community c9'),
  ).toMatchObject({
    port: 1161,
    data: 'switch.walk',
    startup_params: { community: 'a b', write_community: 'c9' },
  });
  expect((await planned('SNMP agent with user ada and password long-enough')).startup_params).toEqual({
    users: { ada: 'long-enough' },
  });
  expect(await planned('serve switch.walk')).toMatchObject({ protocol: 'snmp', data: 'switch.walk' });
  expect(await planned('SNMP trap receiver on port 1162')).toEqual({
    startup_params: { trap_receiver: true },
    type: 'open_server',
    protocol: 'snmp',
    port: 1162,
  });
});

test('an OID in a sentence is no address', () => {
  expect(readHints('SNMP agent with a gauge at 1.3.6.1.4.1.32473.1.0')).toMatchObject({
    host: undefined,
    port: undefined,
  });
  expect(readHints('get 1.3.6.1.2.1.1.5.0 by SNMP on 192.0.2.7')).toMatchObject({ remote: '192.0.2.7' });
});

test('with on_miss, the model invents a missing variable once', async () => {
  const ollama = await fakeOllama(() => ({ actions: [gives({ oid: '1.3.9', type: 'gauge', value: '7' })] }));
  const rig = await serve({ protocol: 'snmp', data: { 'sysName.0': 'alpha' }, on_miss: 'model' }, { ollama });
  await talk(rig, {}, get(NAME, '1.3.9'), { type: 'send_snmp_walk', oid: '1.3' }, get(NAME, '1.3.9'));
  const both = `.${NAME} = STRING: "alpha"\n.1.3.9 = Gauge32: 7\n`;
  expect([rig.printed(), ollama.requests.length]).toEqual([both.repeat(3), 1]);
});
