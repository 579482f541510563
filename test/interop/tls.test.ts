import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { caPath } from '../../src/transport/ca-files.ts';
import { rule, serve, testEngine } from '../support/engine.ts';
import { run, start } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';
import { freePort } from '../support/sockets.ts';
import { until } from '../support/waiting.ts';
import { ALL_BYTES, daemon, eventsOf, output, selfSigned } from './peers.ts';

const send = (data) => ({ type: 'send_tls_data', data });
const echo = rule('tls_data_received', undefined, send('{{event.data}}'));
/** Greets with `text` and hangs up, which ends s_client. */
const greet = (text, match) => rule('tls_connection_opened', match, send(text), { type: 'close_connection' });
const serveTls = (startup_params, ...event_handlers) => serve({ protocol: 'tls', startup_params, event_handlers });
const sClient = (port, ...args) => run('openssl', ['s_client', '-quiet', '-connect', `127.0.0.1:${port}`, ...args]);
const presenting = ({ cert, key }) => ['-cert', cert, '-key', key];
const verifying = (name, ca) => ['-servername', name, '-verify_hostname', name, '-verify_return_error', '-CAfile', ca];

/** A certificate from OpenSSL, which `issuer` signs or else it signs itself. */
async function certificate(subject, { issuer, names } = {}) {
  const folder = scratch();
  const [cert, key] = [join(folder, 'cert.pem'), join(folder, 'key.pem')];
  await output('openssl', [
    ...'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2'.split(' '),
    ...['-subj', subject, '-out', cert, '-keyout', key],
    ...(issuer ? ['-CA', issuer.cert, '-CAkey', issuer.key] : []),
    ...(names ? ['-addext', `subjectAltName=${names}`] : []),
  ]);
  return { cert, key, pem: readFileSync(cert, 'utf8') };
}

describe('the server', () => {
  test('answers wget, whose TLS is not OpenSSL', async () => {
    expect(await output('wget', ['--version'])).toContain('+ssl/gnutls');
    const page = send('HTTP/1.0 200 OK\r\nContent-Length: 2\r\n\r\nhi');
    const { port } = await serveTls({}, rule('tls_data_received', undefined, page));
    const args = ['-qO-', '--no-hsts', '--no-proxy', '--ca-certificate', caPath(), `https://127.0.0.1:${port}/`];
    expect(await output('wget', args)).toBe('hi');
  });

  test('echoes binary data whole to socat, which trusts the local CA', async () => {
    const { port } = await serveTls({}, echo);
    const input = Buffer.concat(Array(1024).fill(ALL_BYTES));
    const address = `OPENSSL:127.0.0.1:${port},cafile=${caPath()}`;
    const { status, bytes } = await run('socat', ['-t', '50', '-', address], { input });
    expect([status, bytes.length, bytes.equals(input)]).toEqual([0, input.length, true]);
  });

  test.for(['-tls1_2', '-tls1_3'])('issues a certificate for each name, and rules match it: %s', async (version) => {
    const { port } = await serveTls({}, greet('first', { server_name: 'One.test' }), greet('{{event.server_name}}'));
    const ask = (name) => sClient(port, version, ...verifying(name, caPath()));
    expect(await ask('ONE.test')).toMatchObject({ status: 0, stdout: 'first' });
    expect(await ask('two.test')).toMatchObject({ status: 0, stdout: 'two.test' });
  });

  test('chooses among its own certificates by name, and else uses the default one', async () => {
    const [exact, wild, other] = await Promise.all(
      ['a.test', '*.b.test', 'other.test'].map((name) => certificate(`/CN=${name}`, { names: `DNS:${name}` })),
    );
    const paths = ({ cert, key }) => ({ cert_path: cert, key_path: key });
    const certificates = [
      { server_name: 'a.test', ...paths(exact) },
      { server_name: '*.b.test', ...paths(wild) },
    ];
    const { port } = await serveTls({ ...paths(other), certificates }, greet('hello'));
    for (const [name, { cert }] of Object.entries({ 'a.test': exact, 'x.b.test': wild, 'other.test': other })) {
      expect(await sClient(port, ...verifying(name, cert))).toMatchObject({ status: 0, stdout: 'hello' });
    }
  });

  test('issues for no other name once the operator has listed some', async () => {
    const { port } = await serveTls({ san_dns_names: ['a.test'] }, greet('hello'));
    expect((await sClient(port, ...verifying('a.test', caPath()))).stdout).toBe('hello');
    expect((await sClient(port, ...verifying('b.test', caPath()))).stderr).toContain('hostname mismatch');
  });

  test('agrees on its own best application protocol, and refuses a client that has none of them', async () => {
    const { port } = await serveTls({ alpn: ['two', 'one'] }, greet('old', { alpn: 'one' }), greet('{{event.alpn}}'));
    expect((await sClient(port, '-alpn', 'one,two', '-servername', 'a.test')).stdout).toBe('two');
    expect((await sClient(port, '-alpn', 'one')).stdout).toBe('old');
    const refused = await sClient(port, '-alpn', 'three');
    expect(refused).toMatchObject({ stdout: '', stderr: expect.stringContaining('no application protocol') });
  });

  describe.for([
    ['-tls1_2', '-noservername'],
    ['-tls1_3', '-noservername'],
    ['-tls1_3', '-servername', 'a.test'],
  ])('with client certificates: %s %s', (flags) => {
    async function guarded(client_auth) {
      const ca = await certificate('/CN=Test CA');
      const alice = await certificate('/O=Org/CN=alice', { issuer: ca });
      const impostor = await certificate('/O=Org/CN=alice');
      const known = greet('{{event.client_subject}}', { client_common_name: 'alice' });
      const rig = await serveTls(
        { client_ca_path: ca.cert, ...(client_auth && { client_auth }) },
        known,
        greet('guest'),
      );
      const heard = async (...args) => (await sClient(rig.port, ...flags, ...args)).stdout;
      const answers = [await heard(...presenting(alice)), await heard(), await heard(...presenting(impostor))];
      await until(() => rig.lines.some((line) => line.includes('certificate is refused (DEPTH_ZERO_SELF_SIGNED')));
      return [answers, eventsOf(rig, 'tls_connection_opened').length];
    }

    test('requires one that its CA signed', async () => {
      expect(await guarded()).toEqual([['O=Org, CN=alice', '', ''], 1]);
    });

    test('on request admits a client with none, and never one with a false one', async () => {
      expect(await guarded('request')).toEqual([['O=Org, CN=alice', 'guest', ''], 2]);
    });
  });

  test('does not start when it could not check clients', async () => {
    await expect(serveTls({ client_auth: 'require' })).rejects.toThrow('needs client_ca_path');
    const client_ca_path = join(scratch({ 'ca.pem': 'no certificate' }), 'ca.pem');
    await expect(serveTls({ client_ca_path })).rejects.toThrow('is not a PEM certificate');
  });
});

describe('the client', () => {
  test("talks to etcd, whose TLS is Go's", async () => {
    const { cert, key, pem } = await selfSigned();
    const remote_addr = `127.0.0.1:${await freePort()}`;
    const urls = ['listen', 'advertise'].flatMap((use) => [`--${use}-client-urls`, `https://${remote_addr}`]);
    const alone = [
      '--listen-peer-urls',
      'http://127.0.0.1:0',
      '--heartbeat-interval',
      '20',
      '--election-timeout',
      '100',
    ];
    const args = ['--data-dir', scratch(), '--cert-file', cert, '--key-file', key, ...urls, ...alone];
    await daemon('etcd', args, 'serving client requests');
    const rig = testEngine();
    const steps = [send('GET /version HTTP/1.0\r\n\r\n')];
    await rig.connect({ protocol: 'tls', remote_addr, startup_params: { custom_ca_cert_pem: pem }, steps });
    await expect.poll(rig.printed, { timeout: 30_000 }).toMatch(/200 OK.*"etcdserver"/s);
  });

  /** s_server answers each line with that line reversed. */
  async function sServer(identity, ...args) {
    const port = await freePort();
    const server = start('openssl', [
      's_server',
      '-rev',
      '-accept',
      `127.0.0.1:${port}`,
      ...presenting(identity),
      ...args,
    ]);
    await until(() => server.stdout().includes('ACCEPT'));
    return `127.0.0.1:${port}`;
  }

  async function talk(remote_addr, startup_params) {
    const rig = testEngine();
    const client = await rig.connect({ protocol: 'tls', remote_addr, startup_params, steps: [send('abc\n')] });
    await until(() => rig.printed() || client.failure);
    return {
      printed: rig.printed(),
      opened: eventsOf(rig, 'tls_client_connected')[0],
      failure: client.failure?.message,
    };
  }

  test('asks s_server for a name', async () => {
    const named = await certificate('/O=Org/CN=b.test', { names: 'DNS:b.test' });
    const remote_addr = await sServer(
      await selfSigned(),
      '-servername',
      'b.test',
      '-cert2',
      named.cert,
      '-key2',
      named.key,
    );
    expect(await talk(remote_addr, { server_name: 'b.test', custom_ca_cert_pem: named.pem })).toEqual({
      printed: 'cba\n',
      opened: { remote_addr, server_name: 'b.test', server_subject: 'O=Org, CN=b.test' },
    });
  });

  test('agrees on an application protocol with s_server', async () => {
    const own = await selfSigned();
    const { opened } = await talk(await sServer(own, '-alpn', 'two'), {
      custom_ca_cert_pem: own.pem,
      alpn: ['one', 'two'],
    });
    expect(opened.alpn).toBe('two');
  });

  test('presents its certificate to s_server, and fails without one', async () => {
    const [own, alice] = [await selfSigned(), await certificate('/CN=alice')];
    const address = await sServer(own, '-Verify', '1', '-verify_return_error', '-CAfile', alice.cert);
    const trust = { custom_ca_cert_pem: own.pem };
    const identity = { client_cert_path: alice.cert, client_key_path: alice.key };
    expect(await talk(address, trust)).toMatchObject({
      printed: '',
      failure: expect.stringMatching(/certificate|reset/),
    });
    expect(await talk(address, { ...trust, ...identity })).toMatchObject({ printed: 'cba\n', failure: undefined });
  });

  test('checks the certificate against a server_name that is an IP address, and not against the host', async () => {
    const [forHost, forName] = [await selfSigned(), await certificate('/CN=x', { names: 'IP:127.0.0.9' })];
    const against = async (own) => talk(await sServer(own), { server_name: '127.0.0.9', custom_ca_cert_pem: own.pem });
    expect((await against(forName)).printed).toBe('cba\n');
    await expect(against(forHost)).rejects.toThrow("127.0.0.9 is not in the cert's list");
  });

  test("refuses socat's unknown certificate unless told to accept it", async () => {
    const [port, { cert, key }] = [await freePort(), await selfSigned()];
    const listen = `OPENSSL-LISTEN:${port},reuseaddr,bind=127.0.0.1,fork,verify=0,cert=${cert},key=${key}`;
    await daemon('socat', ['-d', '-d', listen, 'PIPE'], 'listening on');
    await expect(talk(`127.0.0.1:${port}`, {})).rejects.toThrow('set custom_ca_cert_pem or accept_invalid_certs');
    expect((await talk(`127.0.0.1:${port}`, { accept_invalid_certs: true })).printed).toBe('abc\n');
  });
});
