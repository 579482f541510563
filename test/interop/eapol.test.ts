import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { rule, serve, testEngine } from '../support/engine.ts';
import { scratch } from '../support/scratch.ts';
import { until } from '../support/waiting.ts';
import { dissect, FAR, lab, NEAR } from './lab.ts';
import { eventsOf } from './peers.ts';

const EAPOL = { protocol: 'eapol', interface: 'eth0' };
const startup_params = { users: { alice: 'open sesame' } };

function fileWith(text) {
  const path = join(scratch(), 'file');
  writeFileSync(path, text);
  return path;
}

function supplicant(host, { identity = 'alice', password = 'open sesame', eap = 'MD5' } = {}) {
  const network = `key_mgmt=IEEE8021X\neap=${eap}\nidentity="${identity}"\npassword="${password}"\neapol_flags=0`;
  const config = fileWith(`ctrl_interface=/run/wpa\nap_scan=0\nnetwork={\n${network}\n}\n`);
  const running = host.start('wpa_supplicant', ['-D', 'wired', '-i', 'eth0', '-c', config]);
  return { ...running, verdict: () => until(() => /CTRL-EVENT-EAP-(SUCCESS|FAILURE)/.exec(running.stdout())?.[1]) };
}

test('wpa_supplicant completes EAP-MD5, and logs off', async () => {
  const { far } = await lab();
  const capture = scratch();
  const rig = await serve({ ...EAPOL, startup_params }, { capture });
  expect(await supplicant(far).verdict()).toBe('SUCCESS');
  await far.output('wpa_cli', ['-p', '/run/wpa', 'logoff']);
  await until(() => eventsOf(rig, 'eapol_logoff').length > 0);
  expect(eventsOf(rig, 'eapol_logoff')).toEqual([{ identity: 'alice', source_mac: FAR.mac }]);
  await rig.engine.close();
  await dissect(capture, `eth.src == ${NEAR.mac}`);
});

test.for([
  ['a wrong password', { password: 'guess' }],
  ['an unknown name', { identity: 'mallory' }],
  ['another method', { eap: 'GTC' }],
  ['a handler that says no', {}, [rule('*', { source_mac: FAR.mac }, { type: 'send_eapol_failure' })]],
])('wpa_supplicant is rejected for %s', async ([, login, event_handlers]) => {
  const { far } = await lab();
  const running = supplicant(far, login);
  await until(() => running.stdout().includes('CTRL-EVENT-SUBNET-STATUS-UPDATE'));
  await serve({ ...EAPOL, startup_params, event_handlers });
  expect(await running.verdict()).toBe('FAILURE');
});

test('the client logs in to hostapd after refusing another method, and fails with a wrong password', async () => {
  const { far } = await lab();
  const users = fileWith('"alice" GTC,MD5 "open sesame"\n');
  const config = fileWith(`interface=eth0\ndriver=wired\nieee8021x=1\neap_server=1\neap_user_file=${users}\n`);
  const hostapd = far.start('hostapd', [config]);
  await until(() => hostapd.stdout().includes('AP-ENABLED'));
  const rig = testEngine();
  await rig.connect({ ...EAPOL, startup_params: { username: 'alice', password: 'open sesame' } });
  expect(rig.printed()).toBe(`Accepted as alice by ${FAR.mac}\n`);
  await until(() => hostapd.stdout().includes(`CTRL-EVENT-EAP-SUCCESS ${NEAR.mac}`));
  await rig.apply({ type: 'close_all_clients' });
  const wrong = { mac_address: '02:00:00:00:00:77', startup_params: { username: 'alice', password: 'guess' } };
  await expect(rig.connect({ ...EAPOL, ...wrong })).rejects.toThrow('the login was refused');
});
