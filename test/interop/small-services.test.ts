// finger, whois, gopher, echo, discard, daytime, time and qotd, on their own ports.
import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { rule, testEngine } from '../support/engine.ts';
import { scratch } from '../support/scratch.ts';
import { until } from '../support/waiting.ts';
import { dissect, FAR, lab, NEAR } from './lab.ts';
import { ALL_BYTES, eventsOf, PYTHON } from './peers.ts';

const PORTS = { echo: 7, discard: 9, daytime: 13, qotd: 17, time: 37, whois: 43, gopher: 70, finger: 79 };
const open = (rig, protocol, fields) => rig.serve({ protocol, host: NEAR.ip, port: PORTS[protocol], ...fields });
const isAbout = (text, skewSecs = 0) => Math.abs(Date.parse(text) - Date.now() - skewSecs * 1000) < 120_000;

async function listening(host, ...ports) {
  const sockets = await host.output('ss', ['-Hlnt']);
  return ports.every((port) => sockets.includes(`:${port} `));
}

/** What a client prints. It must not fail. */
async function printed(protocol, fields) {
  const rig = testEngine();
  expect((await rig.connect({ protocol, remote_addr: FAR.ip, ...fields })).failure).toBeUndefined();
  return rig.printed();
}

test('nc, socat and rdate use the five that serve TCP and UDP', async () => {
  const { far } = await lab();
  const capture = scratch();
  const rig = testEngine({ capture });
  for (const protocol of ['echo', 'discard', 'daytime']) await open(rig, protocol);
  await open(rig, 'qotd', { startup_params: { quotes: ['one\ntwo'] } });
  await open(rig, 'time', { startup_params: { offset: 'ten minutes fast' } });
  const overTcp = [
    (port) => ['nc', ['-N', NEAR.ip, `${port}`]],
    (port) => ['socat', ['-t30', '-', `TCP:${NEAR.ip}:${port}`]],
  ];
  const large = Buffer.concat(Array(2000).fill(ALL_BYTES));
  for (const peer of overTcp) {
    const say = async (port, input = '') => (await far.run(...peer(port), { input })).bytes;
    expect((await say(7, ALL_BYTES)).equals(ALL_BYTES)).toBe(true);
    expect([`${await say(9, 'lost')}`, isAbout(`${await say(13)}`), `${await say(17)}`]).toEqual([
      '',
      true,
      'one\r\ntwo\r\n',
    ]);
  }
  const overUdp = (port) => far.output('nc', ['-u', '-W1', NEAR.ip, `${port}`], { input: 'ping' });
  expect([await overUdp(7), isAbout(await overUdp(13)), await overUdp(17)]).toEqual(['ping', true, 'one\r\ntwo\r\n']);
  await far.output('socat', ['-u', '-', `UDP:${NEAR.ip}:9`], { input: 'lost' });
  await until(() => eventsOf(rig, 'discard_data_received').length === 3);
  for (const command of ['rdate -p', 'rdate -pu', 'busybox rdate -p'])
    expect(
      isAbout(`${(await far.sh(`PATH=$PATH:/usr/sbin TZ=UTC ${command} ${NEAR.ip}`)).replace('UTC ', '')} UTC`, 600),
      command,
    ).toBe(true);
  await rig.engine.close();
  expect((await dissect(capture, `ip.src == ${NEAR.ip} && (echo || daytime || time)`)).length).toBeGreaterThan(7);

  await open(testEngine(), 'echo');
  expect((await far.run(...overTcp[1](7), { input: large })).bytes.equals(large)).toBe(true);
});

test('a datagram from the port of a service gets no reply', async () => {
  const { far } = await lab();
  const rig = testEngine();
  const ports = [7, 13, 17, 37, 9000];
  for (const protocol of ['echo', 'daytime', 'qotd', 'time']) await open(rig, protocol);
  await open(rig, 'echo', { port: 9000 });
  const script = `
import socket
def at(port):
    made = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    made.bind(('${FAR.ip}', port))
    return made
services, user = [at(port) for port in (7, 53, 1023, 9000)], at(1024)
for port in ${JSON.stringify(ports)}:
    for one in services + [user]: one.sendto(b'x', ('${NEAR.ip}', port))
    print(user.recvfrom(600)[1][1])
import select
print(len(select.select(services, [], [], 0)[0]))`;
  expect(await far.output(PYTHON, ['-c', script])).toBe(`${ports.join('\n')}\n0\n`);
  expect(rig.journal).toHaveLength(ports.length);
});

test('finger, whois, lynx and curl use the three that take a line', async () => {
  const { far } = await lab();
  const capture = scratch();
  const rig = testEngine({ capture });
  await open(rig, 'finger', {
    event_handlers: [
      rule('finger_query', { user: 'Ada' }, { type: 'send_finger_reply', text: 'Name: Ada\nPlan: engines' }),
    ],
  });
  await open(rig, 'whois', {
    event_handlers: [
      rule('whois_query', { query: 'a.test' }, { type: 'send_whois_response', response: 'Registrar: Ada' }),
    ],
  });
  const items = [
    { kind: 'info', label: 'Welcome' },
    { kind: 'text', label: 'About us', selector: '/about' },
    { kind: 'search', label: 'Find', selector: '/find' },
  ];
  await open(rig, 'gopher', {
    event_handlers: [
      rule('gopher_request', { selector: '/' }, { type: 'send_gopher_menu', items }),
      rule('gopher_request', { selector: 'about' }, { type: 'send_gopher_text', text: 'Some words' }),
      rule(
        'gopher_request',
        { selector: '/find' },
        { type: 'send_gopher_menu', items: [{ kind: 'info', label: 'No {{event.search}}' }] },
      ),
      rule(
        'gopher_request',
        { selector: '/bytes' },
        { type: 'send_gopher_binary', data: ALL_BYTES.toString('hex'), encoding: 'hex' },
      ),
    ],
  });
  expect(await far.sh(`finger ADA@${NEAR.ip}; finger -l bob@${NEAR.ip}; finger @${NEAR.ip}`)).toMatch(
    /Name: Ada\r?\nPlan: engines.*bob: no such user.*No one logged on/s,
  );
  expect(eventsOf(rig, 'finger_query')).toMatchObject([{ user: 'ada' }, { user: 'bob', verbose: true }, { user: '' }]);
  expect(await far.sh(`lynx -dump finger://${NEAR.ip}/ada`)).toContain('Plan: engines');
  expect(await far.sh(`whois -h ${NEAR.ip} A.test; whois -h ${NEAR.ip} b.test`)).toMatch(
    /Registrar: Ada\r?\n.*No match for "b.test"/s,
  );
  const lookUp = `from whois import NICClient; print(NICClient().whois('a.test', '${NEAR.ip}', 0))`;
  expect(await far.output(PYTHON, ['-c', lookUp])).toContain('Registrar: Ada');
  const url = `gopher://${NEAR.ip}`;
  const menu = await far.sh(`lynx -dump ${url}/`);
  expect(menu).toMatch(/Welcome.*\(FILE\).*About us.*\(\?\).*Find/s);
  expect(await far.sh(`lynx -dump ${/gopher:\S+about/.exec(menu)[0]}`)).toContain('Some words');
  expect(await far.sh(`lynx -dump '${url}/7/find?cats'`)).toContain('No cats');
  const curl = async (path) => (await far.run('curl', ['-sS', '--noproxy', '*', url + path])).bytes;
  expect([`${await curl('/0/about')}`, `${await curl('/0/none')}`, await curl('/9/bytes')]).toEqual([
    'Some words\r\n.\r\n',
    '3Not found\t\terror.host\t1\r\n.\r\n',
    ALL_BYTES,
  ]);
  await rig.engine.close();
  await dissect(capture, `ip.src == ${NEAR.ip} && (finger || whois || gopher) && !(tcp.payload contains 00:01:02)`);
});

async function expectEchoAndDiscard(transport) {
  const startup_params = { transport };
  const data = transport === 'tcp' ? 'x'.repeat(300_000) : 'some text';
  expect(await printed('echo', { startup_params, steps: [{ type: 'send_echo_data', data }] })).toBe(`${data}\n`);
  expect(await printed('discard', { startup_params, steps: [{ type: 'send_discard_data', data: 'lost' }] })).toBe(
    'Sent 4 bytes\n',
  );
}

test('the clients use inetd, with fingerd and gophernicus behind it', async () => {
  const { far } = await lab();
  const root = scratch({ 'notes.txt': 'first\n.second\n', 'bytes.bin': ALL_BYTES });
  chmodSync(root, 0o755);
  const lines = [
    ...['echo', 'discard', 'daytime', 'time'].flatMap((name) => [
      `${name} stream tcp4 nowait root internal`,
      `${name} dgram udp4 wait root internal`,
    ]),
    'finger stream tcp4 nowait root /usr/sbin/in.fingerd in.fingerd',
    `gopher stream tcp4 nowait root /usr/sbin/gophernicus gophernicus -nr -nm -ns -nv -h ${FAR.ip} -r ${root}`,
  ];
  const config = join(scratch({ 'inetd.conf': `${lines.join('\n')}\n` }), 'inetd.conf');
  await far.daemon('inetutils-inetd', ['-d', config], () => listening(far, 7, 9, 13, 37, 70, 79));
  for (const transport of ['tcp', 'udp']) {
    const startup_params = { transport };
    await expectEchoAndDiscard(transport);
    expect(await printed('daytime', { startup_params })).toMatch(/^\w{3} \w{3} +\d+ \d\d:\d\d:\d\d \d{4}\n$/);
    expect(isAbout((await printed('time', { startup_params })).trim())).toBe(true);
  }
  const steps = ['root', 'stranger'].map((user) => ({ type: 'send_finger_query', user }));
  expect(await printed('finger', { steps })).toMatch(/Login: root.*stranger: no such user/s);
  expect(await printed('gopher')).toMatch(/^\[text\] notes\.txt.*\t\/notes\.txt$/m);
  expect(await printed('gopher', { remote_addr: `gopher://${FAR.ip}/0/notes.txt` })).toBe('first\n.second\n');
  expect(await printed('gopher', { remote_addr: `gopher://${FAR.ip}/9/bytes.bin` })).toBe(
    `${ALL_BYTES.toString('hex')}\n`,
  );
  expect(await printed('gopher', { steps: [{ type: 'send_gopher_request', selector: '/none' }] })).toMatch(
    /not found/i,
  );
});

// Its Daytime throws, and its Time counts from 1970.
test('the clients use Twisted', async () => {
  const { far } = await lab();
  const script = `
from twisted.internet import protocol, reactor
from twisted.protocols import finger, wire
for port, kind in {7: wire.Echo, 9: wire.Discard, 17: wire.QOTD, 79: finger.Finger}.items():
    reactor.listenTCP(port, protocol.Factory.forProtocol(kind))
reactor.run()`;
  await far.daemon(PYTHON, ['-c', script], () => listening(far, 79));
  await expectEchoAndDiscard('tcp');
  expect(await printed('qotd')).toBe('An apple a day keeps the doctor away.\n');
  expect(await printed('finger', { steps: [{ type: 'send_finger_query', user: 'ada', verbose: true }] })).toMatch(
    /^Login: ada\nNo such user/,
  );
});
