import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { commandToTry } from '../../src/engine/announce.ts';
import { rule, script, serve, testEngine } from '../support/engine.ts';
import { fakeOllama } from '../support/fake-ollama.ts';
import { scratch } from '../support/scratch.ts';
import { until } from '../support/waiting.ts';
import { dissect, FAR, lab, NEAR } from './lab.ts';
import { eventsOf, python } from './peers.ts';

const DATA = fileURLToPath(new URL('switch.snmpwalk', import.meta.url));
const AGENT = { protocol: 'snmp', host: NEAR.ip, port: 161 };
const UNLIMITED = { max_replies_per_sec: 0 };
const [NAME, OWN] = ['.1.3.6.1.2.1.1.5.0', '.1.3.6.1.4.1.32473'];
const [V1, V2] = ['-v1 -c public', '-v2c -c public'];
const WALKED = `.1.3.6.1.2.1.1.1.0 = STRING: "Example switch
second line"
.1.3.6.1.2.1.1.2.0 = OID: .1.3.6.1.4.1.32473.1
.1.3.6.1.2.1.1.3.0 = Timeticks: (8640012) 1 day, 0:00:00.12
.1.3.6.1.2.1.1.4.0 = ""
.1.3.6.1.2.1.1.5.0 = STRING: "say \\"alpha\\"
.1.3 = not a variable"
.1.3.6.1.2.1.1.6.0 = ""
.1.3.6.1.2.1.2.2.1.3.2 = INTEGER: 6
.1.3.6.1.2.1.2.2.1.4.2 = INTEGER: 1500
.1.3.6.1.2.1.2.2.1.4.10 = INTEGER: -1
.1.3.6.1.2.1.2.2.1.5.2 = Gauge32: 4294967295
.1.3.6.1.2.1.2.2.1.6.2 = Hex-STRING: 02 00 00 00 0A FF 
.1.3.6.1.2.1.2.2.1.10.2 = Counter32: 2147483648
.1.3.6.1.2.1.4.20.1.1.192.0.2.1 = IpAddress: 192.0.2.1
.1.3.6.1.2.1.31.1.1.1.6.2 = Counter64: 18446744073709551615
${OWN}.4294967295.0 = Hex-STRING: 00 01 02 03 04 05 06 07 08 09 0A 0B 0C 0D 0E 0F 
10 FF 
${OWN}.4294967295.1 = Opaque: Float: 0.250000
`;
const END = /^.* = No more variables.*\n$|^End of MIB\n$/m;
const HASHES = ['MD5', 'SHA', 'SHA-224', 'SHA-256', 'SHA-384', 'SHA-512'];
const LOGINS = HASHES.map((auth_protocol, at) => ({
  auth_protocol,
  password: 'auth-secret',
  priv_protocol: at % 3 ? 'AES' : 'DES',
  priv_password: 'priv-secret',
}));
const USERS = Object.fromEntries(LOGINS.map((login) => [`u${login.auth_protocol}`, login]));
const v3 = ({ auth_protocol: hash, password, priv_protocol, priv_password }, user = `u${hash}`) =>
  `-v3 -l authPriv -u ${user} -a ${hash} -A ${password} -x ${priv_protocol} -X ${priv_password}`;
const gives = (...variables) => ({ type: 'send_snmp_response', variables });

/** Runs one of net-snmp's tools on the far host, and gives all that it prints. */
function toolsOn(far) {
  return async (tool, options, words) => {
    const args = ['-m', '', '-On', '-t', '10', ...options.split(' '), NEAR.ip, ...words.split(' ')];
    const { stdout, stderr } = await far.run(tool, args);
    return stdout + stderr.replace(/^Created directory.*\n/gm, '');
  };
}

test('net-snmp walks the data to its end in v1 and v2c, and sets it', async () => {
  const tool = toolsOn((await lab()).far);
  const capture = scratch();
  const rig = await serve({ ...AGENT, data: DATA, startup_params: UNLIMITED }, { capture });
  const walks = [
    await tool('snmpwalk', V2, '.1'),
    await tool('snmpbulkwalk', V2, '.1'),
    await tool('snmpwalk', V1, '.1'),
  ];
  for (const walk of walks) expect(walk).toMatch(END);
  expect(walks.map((walk) => walk.replace(END, ''))).toEqual([WALKED, WALKED, WALKED.replace(/.*Counter64.*\n/, '')]);
  expect(await tool('snmpget', V2, '.1.3.6.1.2.1.1.5.1 .1.3.9.9')).toMatch(/No Such Instance.*\n.*No Such Object/);
  expect(await tool('snmpget', `${V1} -Cf`, `${NAME} .1.3.9.9`)).toMatch(/noSuchName.*\nFailed object: .1.3.9.9/);
  expect(
    (await tool('snmpbulkget', `${V2} -Cn1 -Cr2`, `${NAME} .1.3.6.1.2.1.2.2.1.4 .1.3.6.1.2.1.2.2.1.3`)).match(
      /[\d.]{5}(?= =)/g,
    ),
  ).toEqual(['1.6.0', '1.4.2', '1.3.2', '.4.10', '1.4.2']);

  const writer = '-v2c -c private';
  expect(await tool('snmpset', V2, `${NAME} s no`)).toContain('noAccess');
  expect(await tool('snmpset', writer, `${NAME} s beta`)).toBe(`${NAME} = STRING: "beta"\n`);
  expect(await tool('snmpset', writer, `${NAME} s no .1.3.6.1.2.1.1.6.0 i 1`)).toMatch(
    /wrongType.*\nFailed object: .*6.0/,
  );
  expect(await tool('snmpset', '-v1 -c private', `${NAME} i 1`)).toContain('badValue');
  expect(await tool('snmpset', writer, '.1.3.9.9 i 1')).toContain('noCreation');
  expect(await tool('snmpget', V1, NAME)).toBe(`${NAME} = STRING: "beta"\n`);
  expect(await tool('snmpget', '-v2c -c other -t 0.3 -r 0', NAME)).toContain('Timeout');
  await rig.engine.close();
  await dissect(capture, 'udp.srcport == 161 && snmp');
});

test('replies fit max_message_size: a get is tooBig, and a bulk is cut', async () => {
  const tool = toolsOn((await lab()).far);
  const data = Object.fromEntries([1, 2, 3, 4, 5].map((at) => [`${OWN}.${at}`, 'x'.repeat(200)]));
  await serve({ ...AGENT, data, startup_params: { max_message_size: 484 } });
  expect(await tool('snmpget', V2, Object.keys(data).join(' '))).toContain('tooBig');
  expect((await tool('snmpbulkget', V2, OWN)).match(/STRING/g)).toHaveLength(2);
  expect((await tool('snmpbulkwalk', V2, OWN)).match(/STRING/g)).toHaveLength(5);
});

test('a walk over rules, a script or a model increases and ends', async () => {
  const tool = toolsOn((await lab()).far);
  const number = (arc, value = arc) => ({ oid: `${OWN}.${arc}`, type: 'integer', value });
  const ruled = (arc, ...actions) => rule('snmp_request', { oid: `${OWN}.${arc}` }, ...actions);
  const rules = [ruled(10, gives(number(10))), ruled(2, gives(number(2))), ruled(3, gives())];
  const walked = async (how = 'snmpwalk', version = V2) => {
    const text = await tool(how, version, OWN);
    expect(text).toMatch(END);
    return text
      .replace(END, '')
      .replaceAll(/.*INTEGER: /g, '')
      .trim()
      .split('\n')
      .map(Number);
  };
  const ollama = await fakeOllama(() => ({
    actions: [gives(number(1, '1'), number(ollama.requests.length + 20), number(4))],
  }));
  const rig = testEngine({ ollama });
  const open = async (fields) => {
    await rig.apply({ type: 'close_all_servers' });
    await rig.serve({ ...AGENT, startup_params: UNLIMITED, ...fields });
  };

  await open({ event_handlers: rules, data: { [`${OWN}.2`]: 99, [`${OWN}.3`]: 99, [`${OWN}.5`]: 5 } });
  expect([await walked(), await walked('snmpwalk', V1), await walked('snmpbulkwalk')]).toEqual(
    Array(3).fill([2, 5, 10]),
  );
  expect(await tool('snmpget', V2, `${OWN}.5 ${OWN}.10 ${OWN}.2`)).toMatch(/: 5\n.*: 10\n.*: 2\n/);
  expect(await tool('snmpset', '-v2c -c private', `${OWN}.5 i 6 ${OWN}.2 i 7`)).toContain('notWritable');

  const echo = `{ oid: event.oids[0], type: 'integer', value: 0 }`;
  const code = `function handle(type, event) { return [{ type: 'send_snmp_response', variables: [${echo}, ...${JSON.stringify([number(7), number(1)])}] }] }`;
  await open({ event_handlers: [...rules, script('snmp_request', undefined, code)] });
  expect(await walked('snmpbulkwalk', V2)).toEqual([1, 2, 7, 10]);

  await open({ event_handlers: rules, instruction: 'Be a switch with no end' });
  expect(await walked()).toEqual([1, 2, 4, 10, ...Array.from({ length: 32 }, (_, at) => 21 + at)]);
  expect(ollama.requests).toHaveLength(32);
});

test('v3 works with every hash and cipher, and wrong logins get their reports', async () => {
  const tool = toolsOn((await lab()).far);
  const capture = scratch();
  const engine_id = '80007ed90501020304';
  const users = { ...USERS, plain: 'one-secret', guest: null };
  const rig = await serve({ ...AGENT, data: DATA, startup_params: { users, engine_id, ...UNLIMITED } }, { capture });
  for (const login of LOGINS) expect((await tool('snmpbulkwalk', v3(login), '.1')).replace(END, '')).toBe(WALKED);
  const [, sha] = LOGINS;
  const outcomes = {
    [v3(sha, 'nobody')]: 'Unknown user name',
    [v3({ ...sha, password: 'wrong-secret' })]: 'Authentication failure',
    [v3({ ...sha, priv_password: 'wrong-secret' })]: 'Decryption error',
    [v3(sha, 'guest')]: 'Unsupported security level',
    '-v3 -l authNoPriv -u uSHA -a SHA -A auth-secret': 'authorizationError',
    '-v3 -l noAuthNoPriv -u plain': 'authorizationError',
    '-v3 -l noAuthNoPriv -u guest': 'noAccess',
    '-v2c -c private -t 0.3 -r 0': 'Timeout',
    '-v3 -l authNoPriv -u plain -a SHA -A one-secret': '"set"',
    [`${v3(sha)} -e ${engine_id} -Z 1,1`]: '"set"',
  };
  for (const [options, outcome] of Object.entries(outcomes))
    expect(await tool('snmpset', options, `${NAME} s set`)).toContain(outcome);
  expect(JSON.stringify([rig.journal, rig.lines])).not.toContain('-secret');
  await rig.engine.close();
  expect((await dissect(capture, 'udp.srcport == 161', 'snmp.name')).flat()).toContain('1.3.6.1.6.3.15.1.1.2.0');
});

test('pysnmp walks the bare agent, and sends it an inform', async () => {
  const rig = await serve({ protocol: 'snmp', startup_params: { community: 'hush-hush', users: USERS } });
  const printed = await python(
    `import asyncio, sys
from pysnmp.hlapi.v3arch.asyncio import *
async def main():
    target = await UdpTransportTarget.create(('127.0.0.1', int(sys.argv[1])), timeout=10)
    user = UsmUserData('uSHA-224', 'auth-secret', 'priv-secret', USM_AUTH_HMAC128_SHA224, USM_PRIV_CFB128_AES)
    engine = SnmpEngine()
    for login in [CommunityData('hush-hush', mpModel=0), user]:
        rows = [row async for row in walk_cmd(engine, login, target, ContextData(), ObjectType(ObjectIdentity('1.3.6')), lookupMib=False)]
        print([str(row[0] or row[3][0][0])[-3:] for row in rows if not row[1]], rows[0][3][0][1])
    print((await send_notification(engine, user, target, ContextData(), 'inform', NotificationType(ObjectIdentity('1.3.6.1.6.3.1.1.5.2'))))[0])
asyncio.run(main())`,
    rig.port,
  );
  expect(printed).toBe(`${"['1.0', '2.0', '3.0', '4.0', '5.0', '6.0', '7.0'] SNMP agent\n".repeat(2)}None\n`);
  expect(eventsOf(rig, 'snmp_notification')).toMatchObject([{ kind: 'inform', trap_oid: '1.3.6.1.6.3.1.1.5.2' }]);
  expect(JSON.stringify(rig.journal)).not.toContain('hush-hush');
});

test("it takes net-snmp's traps and informs in every version", async () => {
  const tool = toolsOn((await lab()).far);
  const rig = await serve({ ...AGENT, port: 162, startup_params: { community: 'public', users: USERS } });
  const body = `5 .1.3.6.1.6.3.1.1.5.3 ${NAME} s alpha`;
  const sender = `${v3(LOGINS[3])} -e 8000000001020304`;
  await tool('snmptrap', V1, `${OWN} 192.0.2.7 6 9 5 ${NAME} s alpha`);
  await tool('snmptrap', V2, body);
  await tool('snmptrap', `${sender} -Z 2,1000`, body);
  await tool('snmptrap', `${sender} -Z 2,10`, body);
  await tool('snmptrap', `${sender} -A wrong-secret`, body);
  expect([await tool('snmpinform', V2, body), await tool('snmpinform', v3(LOGINS[0]), body)]).toEqual(['', '']);
  const heard = eventsOf(rig, 'snmp_notification');
  expect(heard.map(({ kind, version }) => `${kind} ${version}`)).toEqual([
    'trap v1',
    'trap v2c',
    'trap v3',
    'inform v2c',
    'inform v3',
  ]);
  expect(heard[0]).toMatchObject({ trap_oid: `${OWN.slice(1)}.0.9`, agent_addr: '192.0.2.7', specific_trap: 9 });
  for (const one of heard)
    expect(one).toMatchObject({ uptime: 5, variables: [{ oid: NAME.slice(1), value: 'alpha' }] });
});

const createUsers = (engine = '') =>
  LOGINS.map(
    ({ auth_protocol: hash, priv_protocol }) =>
      `createUser ${engine} u${hash} ${hash} auth-secret ${priv_protocol} priv-secret`,
  );
const netSnmp = (far, program, lines) =>
  far.daemon(
    program,
    ['-f', '-Le', '-C', '-m', '', '-On', '-c', join(scratch({ config: `${lines.join('\n')}\n` }), 'config')].filter(
      (arg) => program !== 'snmpd' || arg !== '-On',
    ),
    'NET-SNMP version',
  );

test('the client reads, walks and sets snmpd in every version, and its walk serves as data', async () => {
  const { far } = await lab();
  await netSnmp(far, 'snmpd', [
    'rwcommunity public',
    'sysLocation Lab "one"',
    ...createUsers(),
    ...Object.keys(USERS).map((name) => `rwuser ${name} priv`),
  ]);
  const capture = scratch();
  const talk = async (startup_params, ...steps) => {
    const rig = testEngine({ capture: scratch(), ...(startup_params.version && { capture }) });
    const client = await rig.connect({ protocol: 'snmp', remote_addr: FAR.ip, startup_params, steps });
    await rig.engine.close();
    return client.failure?.message ?? rig.printed();
  };
  const get = { type: 'send_snmp_get', oids: ['sysLocation.0'] };
  const location = '.1.3.6.1.2.1.1.6.0 = STRING: "Lab \\"one\\""\n';
  for (const [username, login] of Object.entries(USERS)) expect(await talk({ username, ...login }, get)).toBe(location);
  expect(await talk({ username: 'uMD5', ...LOGINS[0], password: 'wrong-secret' }, get)).toContain(
    'password or auth_protocol is wrong',
  );
  expect(await talk({ username: 'nobody', ...LOGINS[0] }, get)).toContain('does not know the user');
  expect(await talk({ community: 'other', timeout_ms: 100, retries: 1 }, get)).toContain('no response in 0.2 s');
  const set = (oid) => ({ type: 'send_snmp_set', variables: [{ oid, type: 'string', value: 'beta' }] });
  expect(
    await talk(
      {},
      set('sysName.0'),
      set('sysDescr.0'),
      { type: 'send_snmp_getnext', oids: [NAME] },
      { type: 'send_snmp_getbulk', oids: ['sysName'], max_repetitions: 2 },
      { type: 'send_snmp_walk', oid: 'sysLocation.0' },
    ),
  ).toBe(
    [
      `${NAME} = STRING: "beta"\n`,
      'Error: notWritable at .1.3.6.1.2.1.1.1.0\n',
      location,
      `${NAME} = STRING: "beta"\n`,
      location,
      location,
    ].join(''),
  );

  const oidsIn = (text) => text.match(/^\.1\S+/gm);
  const theirs = await far.output('snmpwalk', ['-m', '', ...V2.split(' '), '-On', FAR.ip, '.1.3.6.1.2.1.2']);
  const walk = { type: 'send_snmp_walk', oid: 'interfaces' };
  const ours = [await talk({ version: 1 }, walk), await talk({ username: 'uSHA', ...LOGINS[1], version: 'v3' }, walk)];
  expect(ours.map(oidsIn)).toEqual([oidsIn(theirs), oidsIn(theirs)]);
  const data = join(scratch(), 'saved.walk');
  writeFileSync(data, ours[0]);
  const copy = await serve({ protocol: 'snmp', data });
  await copy.connect({ protocol: 'snmp', remote_addr: `127.0.0.1:${copy.port}`, steps: [walk] });
  expect(copy.printed()).toBe(ours[0]);
  await dissect(capture, 'udp.dstport == 161 && snmp');
});

test('snmptrapd takes traps and informs from the client and from the server', async () => {
  const { far } = await lab();
  const engine_id = '80007ed90501020304';
  const config = [
    'authCommunity log public',
    'authUser log uSHA priv',
    ...createUsers(),
    ...createUsers(`-e 0x${engine_id}`),
  ];
  const trapd = await netSnmp(far, 'snmptrapd', config);
  const capture = scratch();
  const rig = await serve(
    { ...AGENT, allow_targets: [FAR.ip], startup_params: { users: USERS, engine_id } },
    { capture },
  );
  const trap = (value, fields) => ({
    type: 'send_trap',
    trap_oid: 'linkDown',
    variables: [{ oid: NAME, type: 'string', value }],
    ...fields,
  });
  const logged = (...values) => until(() => values.every((value) => trapd.stderr().includes(`"${value}"`)));
  const kinds = [{ version: 'v1' }, {}, { inform: true }, { user: 'uSHA' }, { user: 'uSHA', inform: true }];
  for (const [at, kind] of kinds.entries())
    await rig.apply({ type: 'broadcast', server_id: rig.id, action: trap(`agent ${at}`, { target: FAR.ip, ...kind }) });
  await logged(...kinds.map((_, at) => `agent ${at}`));
  expect(trapd.stderr()).toMatch(/Link Down Trap/);
  await expect(
    rig.apply({ type: 'broadcast', server_id: rig.id, action: trap('', { target: '192.0.2.9' }) }),
  ).rejects.toThrow('allow_targets');

  const startup_params = { username: 'uSHA', ...LOGINS[1], engine_id };
  await rig.connect({
    protocol: 'snmp',
    remote_addr: `${FAR.ip}:162`,
    startup_params,
    steps: [trap('manager 0'), trap('manager 1', { inform: true })],
  });
  expect(rig.printed()).toBe('The inform is acknowledged\n');
  await logged('manager 0', 'manager 1');
  await rig.engine.close();
  await dissect(capture, 'udp.dstport == 162 && snmp');
});

test('a trap receiver takes port 162, and its Try line works', async () => {
  const { near } = await lab();
  const rig = await serve({ protocol: 'snmp_trap_receiver', port: undefined });
  expect(rig.port).toBe(162);
  await near.sh(commandToTry(rig.server));
  await until(() => eventsOf(rig, 'snmp_notification').length > 0);
});

test("a walk that was made with snmpwalk's -Ot has its ticks", async () => {
  const { near } = await lab();
  const root = scratch({ 'a.walk': '.1.3.6.1.2.1.1.8.0 = 4711\n' });
  const { port } = await serve({ protocol: 'snmp', data: 'a.walk' }, { root });
  expect(await near.sh(`snmpget -v2c -c public 127.0.0.1:${port} .1.3.6.1.2.1.1.8.0`)).toContain('Timeticks: (4711)');
});
