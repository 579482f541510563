import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { rule, testEngine } from '../support/engine.ts';
import { scratch } from '../support/scratch.ts';
import { until } from '../support/waiting.ts';
import { dissect, FAR, lab, NEAR } from './lab.ts';
import { eventsOf, output } from './peers.ts';

function tor(at, lines, folder = scratch(), ...more) {
  const torrc = [`DataDirectory ${folder}`, 'SafeLogging 0', ...lines].join('\n');
  return at.start('/usr/sbin/tor', ['-f', '-', ...more], { input: torrc });
}

test('tor takes the relay as its bridge, verifies its descriptor, and reads past both windows over ntor', async () => {
  const { far } = await lab();
  const capture = scratch();
  const rig = testEngine({ capture });
  // A circuit's window is 498,000 bytes.
  const body = 'no consensus\n'.repeat(60_000);
  const { server } = await rig.serve({
    protocol: 'tor_relay',
    host: NEAR.ip,
    port: 9001,
    startup_params: { nickname: 'alpha' },
    event_handlers: [rule('tor_directory_request', undefined, { type: 'send_directory_response', body })],
  });
  const { stdout } = tor(far, ['SocksPort auto', 'Log info stdout', 'UseBridges 1', `Bridge ${NEAR.ip}:9001`]);
  await until(() => stdout().includes(`Received consensus directory (body size ${body.length})`));
  expect(stdout()).toContain("new bridge descriptor 'alpha' (fresh)");
  const circuits = eventsOf(rig, 'tor_circuit_created');
  const [asked] = eventsOf(rig, 'tor_directory_request');
  expect(asked.path).toMatch(/^\/tor\/status-vote\/current\/consensus/);
  expect(circuits[0].handshake).toBe('fast');
  expect(circuits).toContainEqual({ circuit_id: asked.circuit_id, handshake: 'ntor' });
  expect(server.malformed).toBe(0);
  await rig.engine.close();
  await dissect(capture, `tcp.len > 0 && ip.src == ${NEAR.ip}`);
});

/** One authority, two more relays and a client, all on `far`. The client's SOCKS port is 9050. */
async function privateNetwork(far) {
  const folder = scratch({ 'keys/resolv.conf': `nameserver ${NEAR.ip}\n` });
  const keys = join(folder, 'keys');
  const certify = ['--create-identity-key', '--passphrase-fd', '0', '-a', `${FAR.ip}:7000`];
  await output('tor-gencert', certify, { cwd: keys, input: 'passphrase\n' });
  const listed = await tor(far, ['ORPort 5000'], folder, '--list-fingerprint').exited;
  const fingerprint = /(?: [\dA-F]{4}){10}/.exec(listed.stdout)[0].replaceAll(' ', '');
  const [, v3ident] = /fingerprint (\w+)/.exec(readFileSync(join(keys, 'authority_certificate'), 'utf8'));
  const network = [
    'TestingTorNetwork 1',
    `DirAuthority first orport=5000 no-v2 v3ident=${v3ident} ${FAR.ip}:7000 ${fingerprint}`,
    'ShutdownWaitLength 0',
  ];
  const relay = (port) => [
    ...network,
    `Address ${FAR.ip}`,
    `ORPort ${port} IPv4Only`,
    'SocksPort 0',
    'AssumeReachable 1',
    'ExitRelay 1',
    'ExitPolicy accept *:*',
    // A relay can get its consensus well after the client does. Until then it would refuse every stream as a stranger's.
    'RefuseUnknownExits 0',
    'ServerDNSDetectHijacking 0',
    `ServerDNSResolvConfFile ${join(keys, 'resolv.conf')}`,
  ];
  const voting = [
    'DirPort 7000',
    'AuthoritativeDirectory 1',
    'V3AuthoritativeDirectory 1',
    'ContactInfo none',
    'TestingDirAuthVoteExit *',
    'TestingDirAuthVoteGuard *',
    'V3AuthVotingInterval 10',
    'TestingV3AuthInitialVotingInterval 5',
    ...['V3Auth', 'TestingV3AuthInitial'].flatMap((kind) => [`${kind}VoteDelay 2`, `${kind}DistDelay 2`]),
  ];
  const authority = tor(far, [...relay(5000), ...voting], folder);
  await until(() => authority.stdout().includes('Opened Directory listener'));
  // For the same reason the authority is the only directory, which a client that keeps to its guards might never ask.
  for (const port of [5001, 5002]) tor(far, [...relay(port), 'DirCache 0']);
  // A client that starts sooner keeps a consensus with too few relays until that is stale.
  const consensus = () =>
    fetch(`http://${FAR.ip}:7000/tor/status-vote/current/consensus`).then((reply) => reply.text());
  await until(async () => (await consensus()).match(/^r /gm)?.length === 3, 80_000);
  const client = tor(far, [...network, 'UseEntryGuards 0', `SocksPort ${FAR.ip}:9050`]);
  await until(() => client.stdout().includes('Bootstrapped 100%'), 80_000);
}

test('the client fetches from a name through a private network, whose exit looks it up', {
  timeout: 180_000,
}, async () => {
  const { far } = await lab();
  const rig = testEngine();
  await rig.serve({ protocol: 'dns', host: NEAR.ip, port: 53, data: { 'alpha.test': NEAR.ip } });
  const page = rule('*', undefined, { type: 'send_http_response', status: 200, body: 'through three hops' });
  await rig.serve({ protocol: 'http', host: NEAR.ip, port: 80, event_handlers: [page] });
  await privateNetwork(far);
  const client = await rig.connect({
    protocol: 'tor_relay',
    remote_addr: FAR.ip,
    allow_targets: ['alpha.test'],
    steps: [{ type: 'send_http_request', method: 'GET', url: 'http://alpha.test/' }],
  });
  expect([client.failure, rig.printed()]).toEqual([undefined, 'through three hops\n']);
  expect(JSON.stringify(eventsOf(rig, 'dns_query'))).toContain('alpha.test');
});
