import { join } from 'node:path';
import { expect, test } from 'vitest';
import { commandToTry } from '../../src/engine/announce.ts';
import { rule, serve, testEngine } from '../support/engine.ts';
import { scratch } from '../support/scratch.ts';
import { until } from '../support/waiting.ts';
import { dissect, FAR, lab, NEAR } from './lab.ts';
import { eventsOf, output, PYTHON } from './peers.ts';

const MDNS = { protocol: 'mdns', interface: 'eth0', port: 5353 };
const register = (instance_name, fields) => ({
  type: 'register_mdns_service',
  service_type: '_http._tcp',
  instance_name,
  port: 8080,
  ...fields,
});
const offering = (...services) => [rule('mdns_server_startup', undefined, ...services)];
const push = (rig, action) => rig.apply({ type: 'broadcast', server_id: rig.id, action });
const shows = (program, pattern) => until(() => pattern.test(program.stdout()));

/** Avahi's tools reach its daemon through a system bus, which has its socket in the host's own /run. */
async function startAvahi(far) {
  const config =
    '[server]\nuse-ipv6=no\n[wide-area]\nenable-wide-area=no\n[publish]\npublish-workstation=no\npublish-hinfo=no\n';
  await far.sh('mkdir /run/dbus');
  const bus = far.start('dbus-daemon', ['--system', '--nofork', '--nopidfile', '--print-address']);
  await shows(bus, /unix:/);
  const args = ['--no-drop-root', '--no-chroot', '--no-rlimits', '-f', join(scratch({ config }), 'config')];
  await far.daemon('avahi-daemon', args, 'Server startup complete');
}

const publish = (far, ...args) => far.daemon('avahi-publish', ['-s', ...args], 'Established');

test('Avahi sees services come, change and go, and each side yields a name that the other has', async () => {
  const { far } = await lab();
  await startAvahi(far);
  await publish(far, 'Taken', '_http._tcp', '1');
  const browser = far.start('avahi-browse', ['-arpkl']);
  const capture = scratch();
  const services = [register('Café web', { properties: { path: '/a', secure: true } }), register('Taken')];
  const rig = await serve(
    { ...MDNS, startup_params: { hostname: 'far' }, event_handlers: offering(...services) },
    { capture },
  );
  await shows(
    browser,
    /^=;eth0;IPv4;Caf\\195\\169\\032web;_http._tcp;local;far-2.local;[^;]+;8080;"secure" "path=\/a"/m,
  );
  await shows(browser, /^=.*Taken\\032\\0402\\041;.*;8080;/m);
  expect(await far.output('avahi-resolve', ['-4', '-n', 'far-2.local'])).toContain(NEAR.ip);
  expect((await publish(far, 'Café web', '_http._tcp', '2')).stderr()).toContain('Café web #2');

  const printer = { service_type: '_ipp._tcp.local.', instance_name: 'Printer' };
  await push(rig, register('', { ...printer, port: 631, hostname: 'printer', ip: '192.0.2.77', subtypes: ['_color'] }));
  await shows(browser, /^=.*Printer;_ipp._tcp;local;printer.local;192.0.2.77;631/m);
  expect(await far.output('avahi-browse', ['-pt', '_color._sub._ipp._tcp'])).toContain('Printer');
  await push(rig, { type: 'unregister_mdns_service', ...printer });
  await shows(browser, /^-.*Printer/m);
  expect(browser.stdout()).not.toMatch(/^-.*Taken/m);
  await rig.engine.close();
  await shows(browser, /^-.*Taken\\032/m);
  const sent = await dissect(capture, `ip.src == ${NEAR.ip}`, 'dns.flags.response', 'dns.qry.name');
  expect(sent.filter(([, name]) => name === 'Printer._ipp._tcp.local').length).toBeGreaterThanOrEqual(3);
});

test('python-zeroconf lists and resolves, dig asks by unicast, and what an asker knows is left out', async () => {
  const { far } = await lab();
  const many = Array.from({ length: 40 }, (_, at) => register(`Service number ${at}`, { service_type: '_many._udp' }));
  const records = [{ type: 'A', value: '192.0.2.77' }];
  const event_handlers = [
    ...offering(register('One', { properties: { a: 1 } }), register('Two'), ...many),
    rule('mdns_query', { name: 'Beta.local.' }, { type: 'send_mdns_records', records }),
  ];
  await serve({ ...MDNS, event_handlers });
  const code = `import socket, time
from zeroconf import DNSIncoming, DNSOutgoing, DNSPointer, DNSQuestion
from zeroconf import *
z = Zeroconf(interfaces=['${FAR.ip}'])
names = set()
ServiceBrowser(z, ['_http._tcp.local.', '_many._udp.local.'], handlers=[lambda name, **_: names.add(name)])
while len(names) < 42: time.sleep(0.02)
one = z.get_service_info('_http._tcp.local.', 'One._http._tcp.local.', 20000)
print(one.server, one.port, one.properties, {'${NEAR.ip}', '${NEAR.ip6}'} <= set(one.parsed_addresses()))
z.close()
s = socket.socket(type=socket.SOCK_DGRAM); s.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1); s.bind(('${FAR.ip}', 5353))
for name, kind, ttl in [('_http._tcp.local.', 12, 4000), ('_http._tcp.local.', 12, 100), ('_services._dns-sd._udp.local.', 12, 1), ('netget.local.', 16, 1)]:
    out = DNSOutgoing(0)
    out.add_question(DNSQuestion(name, kind, 0x8001))
    out.add_answer_at_time(DNSPointer('_http._tcp.local.', 12, 1, ttl, 'One._http._tcp.local.'), 0)
    s.sendto(out.packets()[0], ('224.0.0.251', 5353))
    print(*[getattr(r, 'alias', '')[:5] or r.rdtypes for r in DNSIncoming(s.recv(9000)).answers() if r.name == name])`;
  expect(await far.output(PYTHON, ['-c', code])).toBe(
    "netget.local. 8080 {b'a': b'1'} True\nTwo._\nOne._ Two._\n_http _many\n[1, 28]\n",
  );

  const dig = async (...words) =>
    (await far.run('dig', [`@${NEAR.ip}`, '-p5353', '+notcp', '+ignore', ...words])).stdout;
  expect(await dig('_http._tcp.local', 'PTR')).toMatch(/One._http._tcp.local.\s+10\s+IN\s+SRV\s+0 0 8080 netget.local/);
  expect(await dig('+short', 'BETA.local')).toBe('192.0.2.77\n');
  expect(await dig('+noedns', '_many._udp.local', 'PTR')).toMatch(/flags: qr aa tc/);
  expect(await dig('+timeout=1', '+tries=1', 'nobody.local')).toContain('timed out');
});

test('the client browses and resolves Avahi, on the link and by unicast', async () => {
  const { far } = await lab();
  await startAvahi(far);
  await Promise.all([
    publish(far, 'Web one', '_http._tcp', '81', 'path=/a', 'flag'),
    publish(far, 'Shell v1.0', '_ssh._tcp', '22'),
  ]);
  const capture = scratch();
  const rig = testEngine({ capture });
  const web = `Web one._http._tcp.local\tfar.local:81\t${FAR.ip}`;
  const printedBy = async (remote_addr, ...steps) => {
    const before = rig.printed().length;
    await rig.connect({ protocol: 'mdns', remote_addr, ...(remote_addr === 'eth0' && { interface: 'eth0' }), steps });
    return rig
      .printed()
      .slice(before)
      .replaceAll(/ (?:2001|fe80):\S+/g, '');
  };
  const host = { type: 'resolve_hostname', hostname: 'far' };
  const both = `${web}\tpath=/a\tflag\nfar.local\t${FAR.ip}\n`;
  expect(
    await printedBy(FAR.ip, { type: 'resolve_service', service_type: 'http', instance_name: 'Web one' }, host),
  ).toBe(both);
  expect(await printedBy('eth0', { type: 'browse_service', wait_secs: 4 }, host)).toBe(
    `Shell v1.0._ssh._tcp.local\tfar.local:22\t${FAR.ip}\n${both}`,
  );
  await rig.engine.close();
  await dissect(capture, `ip.src == ${NEAR.ip}`);
});

test("a client with no steps hears python-zeroconf's service come and go, and another finds it", async () => {
  const { far } = await lab();
  const [watcher, seeker] = [testEngine(), testEngine()];
  const link = { protocol: 'mdns', interface: 'eth0', remote_addr: 'eth0' };
  await watcher.connect(link);
  const code = `import sys
from zeroconf import *
z = Zeroconf(interfaces=['${FAR.ip}'])
z.register_service(ServiceInfo('_ipp._tcp.local.', 'Laser._ipp._tcp.local.', 631, properties={'note': 'a\\nb'}, server='laser.local.', parsed_addresses=['${FAR.ip}']))
sys.stdin.read(); z.close()`;
  const { child } = far.start(PYTHON, ['-c', code]);
  const laser = `Laser._ipp._tcp.local\tlaser.local:631\t${FAR.ip}\tnote=a\\nb\n`;
  await until(() => watcher.printed() === laser);
  const client = await seeker.connect({
    ...link,
    steps: [{ type: 'resolve_service', service_type: '_ipp._tcp', instance_name: 'Laser' }],
  });
  await client.send({ type: 'browse_service', service_type: '_none._tcp', wait_secs: 0.1 });
  expect(seeker.printed()).toBe(`${laser}Nobody answers for _none._tcp.local\n`);
  child.stdin.end();
  await until(() => eventsOf(watcher, 'mdns_service_removed').length > 0);
  expect(watcher.printed()).toBe(`${laser}Laser._ipp._tcp.local\tis gone\n`);
});

test('of two servers that want one name at once, one keeps it', async () => {
  const { far } = await lab();
  const [ours, theirs] = [testEngine(), testEngine()];
  await ours.serve(MDNS);
  await far.inside(() => theirs.serve(MDNS));
  const renamed = () =>
    [ours, theirs].filter(({ lines }) => lines.some((line) => line.includes('so it tries netget-2.local')));
  await until(() => renamed().length > 0);
  const [loser, winner] = renamed()[0] === ours ? [NEAR, FAR] : [FAR, NEAR];
  const answer = async ({ ip }, name, secs) =>
    (await far.run('dig', [`@${ip}`, '-p5353', '+short', `+timeout=${secs}`, '+tries=1', name])).stdout;
  await until(async () => (await answer(loser, 'netget-2.local', 1)) === `${loser.ip}\n`);
  expect([await answer(winner, 'netget.local', 20), renamed().length]).toEqual([`${winner.ip}\n`, 1]);
});

test('a bare server answers its own Try line', async () => {
  const { server } = await serve({ protocol: 'mdns' });
  expect(await output('sh', ['-c', commandToTry(server)])).toMatch(/^netget.local.\s+10\s+IN\s+A\s+127.0.0.1\n$/);
});
