import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { caPath } from '../../src/transport/ca-files.ts';
import { rule, testEngine } from '../support/engine.ts';
import { scratch } from '../support/scratch.ts';
import { freePort } from '../support/sockets.ts';
import { daemon, eventsOf, output, python, selfSigned, UNBOUND_ALONE } from './peers.ts';

const ZONE = fileURLToPath(new URL('example.zone', import.meta.url));

/** It serves the zone over DNS, DoT and DoH, refuses all else, and asks nobody. */
async function unbound() {
  const [{ cert, key, pem }, dns, dot, doh] = await Promise.all([selfSigned(), freePort(), freePort(), freePort()]);
  const folder = scratch({
    'unbound.conf': `server:
      ${[dns, dot, doh].map((port) => `interface: 127.0.0.1@${port}`).join('\n')}
      tls-port: ${dot}
      https-port: ${doh}
      tls-service-key: "${key}"
      tls-service-pem: "${cert}"
      outgoing-interface: 127.0.0.1
      ${UNBOUND_ALONE}
      local-zone: "example.test." transparent
    auth-zone:
      name: "example.test."
      zonefile: "${ZONE}"\n`,
  });
  await daemon('unbound', ['-d', '-c', join(folder, 'unbound.conf')], 'start of service');
  return { dns, dot, doh, pem };
}

test('a zone file is answered as unbound answers it', async () => {
  const questions =
    `@ SOA, @ NS, @ MX, @ TXT, @ CAA, @ A, mail A, MAIL AAAA, mail TXT, www A, www CNAME, away A, missing A,
    _sip._tcp SRV, _tcp A, _25._tcp.mail TLSA, host SSHFP, host HINFO, host NAPTR, x.wild A, x.y.wild A, x.wild MX, own.wild A,
    x.own.wild A, empty.wild A, wild A, x.alias A, child A, child NS, child DS, x.child A, ns.child A, a.b.deep A, b.deep A`
      .split(/,\s+/)
      .flatMap((one) => one.replace(' ', '.example.test ').replace('@.', '').split(' '));
  const ask = async (port) => {
    const sections = ['+noall', '+comments', '+answer', '+authority', '+additional', '+noedns', '+norecurse'];
    const text = await output('dig', ['@127.0.0.1', '-p', `${port}`, '+timeout=20', ...sections, ...questions]);
    return text
      .toLowerCase()
      .replace(/, id: \d+| ra(?=;)|; query: .*/g, '')
      .split(';; got answer:')
      .slice(1)
      .map((reply, at) => {
        // Addresses beside an answer are a courtesy.
        const kept = reply.includes('answer section') ? reply.split(';; additional')[0] : reply;
        return `${questions[2 * at]} ${questions[2 * at + 1]} ${kept.replace(/\s+/g, ' ').trim()}`;
      });
  };
  const [theirs, ours] = await Promise.all([unbound(), testEngine().serve({ protocol: 'dns', data: ZONE })]);
  const replies = await ask(ours.port);
  expect(replies).toHaveLength(questions.length / 2);
  expect(replies).toEqual(await ask(theirs.dns));
});

test('dig, kdig, dnspython and curl get the same store and rules over TLS and HTTPS', async () => {
  const rig = testEngine();
  const event_handlers = [
    rule(
      'dns_query',
      { domain: 'ruled.example.test' },
      { type: 'send_dns_records', records: [{ type: 'A', value: '127.0.0.1' }] },
    ),
  ];
  const dot = await rig.serve({ protocol: 'dot', data: ZONE, store: 'names', event_handlers });
  const doh = await rig.serve({ protocol: 'doh', store: 'names', event_handlers });
  const plain = await rig.serve({
    protocol: 'doh',
    store: 'names',
    event_handlers,
    startup_params: { tls_enabled: false, path: '/q' },
  });
  const trust = [`+tls-ca=${caPath()}`, '+tls-hostname=localhost'];
  for (const [command, { port }, ...options] of [
    ['dig', dot, '+tls', ...trust],
    ['kdig', dot, '+tls', '+keepopen', ...trust],
    ['dig', doh, '+https', ...trust],
    ['dig', doh, '+https-get', ...trust],
    ['dig', plain, '+http-plain=/q'],
    ['kdig', doh, '+https', ...trust],
    ['kdig', doh, '+https-get', ...trust],
  ]) {
    const names = ['www.example.test', 'A', 'ruled.example.test', 'A'];
    expect(
      await output(command, ['@127.0.0.1', '-p', `${port}`, '+timeout=20', '+short', ...options, ...names]),
      `${command} ${options}`,
    ).toMatch(/^web\.example\.test\.\nmail\.example\.test\.\n192\.0\.2\.25\n+127\.0\.0\.1\n$/);
  }

  const script = `
import sys, dns.message, dns.query, dns.rcode
dot, doh, ca = int(sys.argv[1]), sys.argv[2], sys.argv[3]
query = lambda name: dns.message.make_query(name + '.example.test', 'A')
print(dns.query.tls(query('mail'), '127.0.0.1', port=dot, verify=ca, server_hostname='localhost', timeout=20).answer[0][0])
for version in (dns.query.HTTPVersion.H1, dns.query.HTTPVersion.H2):
    for post, name in ((True, 'mail'), (False, 'missing')):
        reply = dns.query.https(query(name), f'https://127.0.0.1:{doh}/dns-query', post=post, verify=ca, http_version=version, timeout=20)
        print(dns.rcode.to_text(reply.rcode()), len(reply.answer))`;
  expect(await python(script, dot.port, doh.port, caPath())).toBe(`192.0.2.25\n${'NOERROR 1\nNXDOMAIN 0\n'.repeat(2)}`);

  const web = await rig.serve({
    protocol: 'http',
    event_handlers: [rule('*', undefined, { type: 'send_http_response', status: 200, body: 'found' })],
  });
  const through = ['--doh-url', `https://127.0.0.1:${doh.port}/dns-query`, '--cacert', caPath()];
  expect(await output('curl', ['-sS', '--noproxy', '*', ...through, `http://ruled.example.test:${web.port}/`])).toBe(
    'found',
  );
  expect(new Set(eventsOf(rig, 'dns_query').map(({ transport }) => transport))).toEqual(new Set(['tls', 'https']));
});

test('the DoT and DoH clients ask unbound, and check its certificate', async () => {
  const { dot, doh, pem } = await unbound();
  const steps = ['mail', 'missing'].map((name) => ({ type: 'send_dns_query', domain: `${name}.example.test` }));
  for (const [protocol, remote_addr, params] of [
    ['dot', `127.0.0.1:${dot}`],
    ['doh', `127.0.0.1:${doh}`],
    ['doh', `https://127.0.0.1:${doh}/dns-query`, { method: 'GET' }],
  ]) {
    const rig = testEngine();
    const client = await rig.connect({
      protocol,
      remote_addr,
      steps,
      startup_params: { custom_ca_cert_pem: pem, ...params },
    });
    expect([client.failure, rig.printed()]).toEqual([
      undefined,
      'mail.example.test\t60\tA\t192.0.2.25\nmissing.example.test A: NXDOMAIN\n',
    ]);
    const failure = await rig.connect({ protocol, remote_addr, steps }).then(
      ({ failure }) => failure,
      (error) => error,
    );
    expect(failure.message).toMatch(/self.signed/);
  }
});
