import { expect, test } from 'vitest';
import { readHints } from '../../../src/planner/hints.ts';
import { plan } from '../../../src/planner/planner.ts';
import { rule, serve, testLog } from '../../support/engine.ts';
import { fakeOllama } from '../../support/fake-ollama.ts';
import { until } from '../../support/waiting.ts';

const web = (instance_name, fields) => ({
  type: 'register_mdns_service',
  service_type: 'http',
  instance_name,
  port: 80,
  ...fields,
});

async function namesAt(rig) {
  const before = rig.printed().length;
  await rig.connect({ protocol: 'mdns', remote_addr: `127.0.0.1:${rig.port}`, steps: [{ type: 'browse_service' }] });
  return rig.printed().slice(before).match(/^\w+/gm);
}

test('pushes lie on top of what the handlers say, also after an update', async () => {
  const offering = (...names) => [rule('mdns_server_startup', undefined, ...names.map((name) => web(name)))];
  const rig = await serve({ protocol: 'mdns', event_handlers: offering('A', 'B') });
  const push = (action) => rig.apply({ type: 'broadcast', server_id: rig.id, action });
  const withdraw = (instance_name) =>
    push({ type: 'unregister_mdns_service', service_type: '_http._tcp', instance_name });
  const asked = (count) =>
    until(() => rig.journal.filter(({ event }) => event === 'mdns_server_startup').length === count);
  await asked(1);
  await push(web('C'));
  await withdraw('a');
  expect(await namesAt(rig)).toEqual(['B', 'C']);
  await rig.apply({ type: 'update_server', server_id: rig.id, event_handlers: offering('A', 'D') });
  await asked(2);
  expect(await namesAt(rig)).toEqual(['C', 'D']);
  await expect(withdraw('B')).rejects.toThrow('does not announce B._http._tcp.local');
  await expect(push(web('x'.repeat(64)))).rejects.toThrow('1 to 63 bytes');
  await expect(push(web('E', { properties: { 'a=b': 'c' } }))).rejects.toThrow('keys of printable ASCII');
  await expect(push(web('E', { properties: { a: 'c'.repeat(254) } }))).rejects.toThrow('255 bytes each');
});

test('the model says what to announce, and hears of no query', async () => {
  const ollama = await fakeOllama(() => ({ actions: [web('A')] }));
  const rig = await serve({ protocol: 'mdns', instruction: 'Be an office' }, { ollama });
  await until(() => rig.journal.length > 0);
  const steps = [{ type: 'resolve_hostname', hostname: 'other' }];
  await rig.connect({
    protocol: 'mdns',
    remote_addr: `127.0.0.1:${rig.port}`,
    steps,
    startup_params: { reply_timeout_secs: 0.1 },
  });
  expect([await namesAt(rig), ollama.requests.length]).toEqual([['A'], 1]);
});

test.for([
  ['mDNS on eth0: announce a web server on port 8080', { interface: 'eth0', port: undefined }],
  [
    'announce the printer Laser at 192.0.2.7 on port 631 with Bonjour on eth0',
    { interface: 'eth0', host: undefined, port: undefined },
  ],
  ['mDNS server on port 5454, announce Alpha on port 80', { port: 5454 }],
  ['mDNS on eth0 port 5454', { interface: 'eth0', port: 5454, complete: true }],
  ['mdns on 127.0.0.2:5454', { host: '127.0.0.2', port: 5454, complete: true }],
  ['mDNS: announce Alpha on port 80, and listen on 5454', { port: 5454 }],
])("a service's port is not taken for the server's: %s", ([sentence, wanted]) => {
  expect(readHints(sentence)).toMatchObject({ protocol: { entry: { name: 'mdns' } }, ...wanted });
});

test.for(['mDNS on eth0 as alpha.local', 'mDNS responder on eth0 with hostname alpha.local'])(
  'needs no model for: %s',
  async (sentence) => {
    expect((await plan(sentence, { log: testLog().log }))[0].startup_params).toEqual({ hostname: 'alpha.local' });
  },
);
