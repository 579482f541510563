import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { rule, testEngine } from '../support/engine.ts';
import { scratch } from '../support/scratch.ts';
import { until } from '../support/waiting.ts';
import { dissect, FAR, lab, NEAR } from './lab.ts';
import { eventsOf } from './peers.ts';

const KEY = 'correct horse';
const SETTINGS = `charon {
  load = random nonce openssl kdf hmac kernel-netlink socket-default vici
  send_vendor_id = yes
  filelog { stderr { default = 1
    flush_line = yes } }
}
swanctl { load = random }`;

const connection = (name, { proposals = 'default', id = `${name}.test`, theirs = '%any', more = '' } = {}) => `${name} {
  version = 2
  remote_addrs = ${NEAR.ip}
  proposals = ${proposals}
  ${more}
  local { auth = psk
    id = ${id} }
  remote { auth = psk
    id = ${theirs} }
}`;

async function strongSwan(far, connections) {
  const folder = scratch({ 'strongswan.conf': SETTINGS });
  const file = join(folder, 'swanctl.conf');
  const secrets = `ike-all { secret = "${KEY}" }\nike-wrong { id-ours = wrong.test\nid-theirs = other.test\nsecret = other }`;
  writeFileSync(file, `connections {\n${connections.join('\n')}\n}\nsecrets {\n${secrets}\n}`);
  const settings = `STRONGSWAN_CONF=${join(folder, 'strongswan.conf')}`;
  const charon = await far.daemon('env', [settings, '/usr/lib/ipsec/charon'], 'worker threads');
  const swanctl = async (...args) => (await far.run('env', [settings, '/usr/sbin/swanctl', ...args])).stdout;
  await until(async () => (await swanctl('--load-all', '--file', file)).includes('successfully loaded'));
  return { swanctl, log: charon.stderr };
}

const SUITES = [
  'aes128-sha256-prfsha256-modp2048',
  'aes256gcm16-prfsha384-ecp384',
  'chacha20poly1305-prfsha512-x25519',
  '3des-sha1-prfsha1-modp1024',
  'aes192-sha512-prfsha512-ecp521',
  'aes256-sha384-prfsha256-modp3072',
  'aes128gcm16-prfsha256-ecp256',
];

test('strongSwan establishes, checks and deletes IKE SAs, and is refused when it should be', async () => {
  const { far } = await lab();
  const capture = scratch();
  const rig = testEngine({ capture });
  const responder = {
    protocol: 'ipsec',
    host: NEAR.ip,
    event_handlers: [rule('ipsec_auth_request', { identity: 'barred.test' }, { type: 'refuse_peer' })],
  };
  const { server } = await rig.serve({ ...responder, port: 500, startup_params: { shared_secret: KEY } });
  await rig.serve({ ...responder, port: 4500, startup_params: { shared_secret: KEY, cookie_threshold: 0 } });
  const { swanctl, log } = await strongSwan(far, [
    ...SUITES.map((proposals, at) => connection(`suite${at}`, { proposals })),
    connection('usual', { id: 'ann@example.test', more: 'dpd_delay = 1s\nchildren { net { } }' }),
    connection('regroup', { proposals: 'aes128-sha256-ecp224-ecp256', more: 'local_port = 4500\nremote_port = 4500' }),
    connection('exotic', { proposals: 'camellia128-sha256-modp2048' }),
    connection('wrong', { theirs: 'other.test' }),
    connection('barred'),
  ]);
  const initiate = (name) => swanctl('--initiate', '--ike', name);

  expect(await swanctl('--initiate', '--child', 'net')).toMatch(/IKE_SA usual.* established[\s\S]*keeping IKE_SA/);
  for (const at of SUITES.keys()) expect(await initiate(`suite${at}`)).toContain('initiate completed successfully');
  expect(eventsOf(rig, 'ipsec_auth_request')).toMatchObject([
    { identity: 'ann@example.test', wants_child_sa: true },
    ...SUITES.map((proposal, at) => ({ identity: `suite${at}.test`, proposal, wants_child_sa: false })),
  ]);
  expect(eventsOf(rig, 'ipsec_handshake').at(-1)).toMatchObject({ vendor_ids: ['882fe56d6fd20dbc2251613b2ebe5beb'] });
  expect(await initiate('regroup')).toMatch(/N\(COOKIE\)[\s\S]*it requested ECP_256[\s\S]*completed successfully/);
  expect(await initiate('exotic')).toContain('received NO_PROPOSAL_CHOSEN');
  for (const name of ['wrong', 'barred']) expect(await initiate(name)).toContain('received AUTHENTICATION_FAILED');
  expect(eventsOf(rig, 'ipsec_auth_failed')).toEqual([{ identity: 'wrong.test', reason: 'wrong key' }]);

  await until(() => /parsed INFORMATIONAL response \d+ \[ \]/.test(log()));
  expect(await swanctl('--terminate', '--ike', 'suite0')).toContain('IKE_SA deleted');
  expect(eventsOf(rig, 'ipsec_sa_deleted')).toEqual([{ identity: 'suite0.test' }]);

  expect(await far.output('ike-scan', ['--ikev2', '--sport=0', NEAR.ip])).toMatch(
    /SA_INIT Handshake returned.*Encr=AES_CBC/,
  );
  expect(server.malformed).toBe(0);
  expect(JSON.stringify([rig.journal, rig.lines])).not.toContain(KEY);
  await rig.engine.close();
  await dissect(capture, `isakmp && ip.src == ${NEAR.ip}`);
});

test('our initiator logs in to strongSwan on both its ports, answers it, and reports a wrong key', async () => {
  const { far } = await lab();
  const capture = scratch();
  const rig = testEngine({ capture });
  const { swanctl, log } = await strongSwan(far, [
    connection('gate', { proposals: 'aes256-sha256-modp2048', more: 'dpd_delay = 1s' }),
  ]);
  const connect = (port, shared_secret, ...types) =>
    rig.connect({
      protocol: 'ipsec',
      remote_addr: `${FAR.ip}:${port}`,
      startup_params: { shared_secret },
      steps: types.map((type) => ({ type })),
    });

  await connect(4500, KEY, 'establish_sa', 'check_liveness', 'delete_sa');
  expect(rig.printed()).toBe(
    'IKE SA established with gate.test: aes256-sha256-prfsha256-modp2048\nThe responder is alive\nIKE SA deleted\n',
  );
  expect((await connect(500, 'a guess', 'establish_sa')).failure.message).toContain('AUTHENTICATION_FAILED');

  const client = await connect(500, KEY, 'establish_sa');
  expect(await swanctl('--list-sas')).toMatch(/ESTABLISHED[\s\S]*remote 'client.test'/);
  await until(() => log().includes('parsed INFORMATIONAL response'));
  expect(await swanctl('--terminate', '--ike', 'gate')).toContain('IKE_SA deleted');
  await until(() => client.closed);
  await rig.engine.close();
  await dissect(capture, `isakmp && ip.src == ${NEAR.ip}`);
});
