import { randomBytes } from 'node:crypto';
import { expect, onTestFinished, test } from 'vitest';
import { wordingOf } from '../../../src/kit/vocabulary.ts';
import { keyMaterial } from '../../../src/protocols/proxy-vpn/ipsec/association.ts';
import { Initiator } from '../../../src/protocols/proxy-vpn/ipsec/initiator.ts';
import { keyShare } from '../../../src/protocols/proxy-vpn/ipsec/key-share.ts';
import {
  NO_SPI,
  notificationsOf,
  plainMessage,
  readMessage,
  readPayloads,
} from '../../../src/protocols/proxy-vpn/ipsec/messages.ts';
import { FLAG, keyExchange, PAYLOAD } from '../../../src/protocols/proxy-vpn/ipsec/packets.ts';
import { GROUPS, WHOLE_OFFER } from '../../../src/protocols/proxy-vpn/ipsec/suites.ts';
import { DEFAULT_KEY, sharedSecret } from '../../../src/protocols/proxy-vpn/ipsec/vocabulary.ts';
import { connectUdp } from '../../../src/transport/udp.ts';
import { PeerFault } from '../../../src/wire/fault.ts';
import { serve } from '../../support/engine.ts';
import { fakeOllama } from '../../support/fake-ollama.ts';
import { until } from '../../support/waiting.ts';

const hex = (text) => Buffer.from(text, 'hex');

/** An initiator whose datagrams are kept, in both directions. */
async function tapped({ port }) {
  const [sent, heard, target] = [[], [], { host: '127.0.0.1', port }];
  const life = new AbortController();
  const receive = (bytes) => heard.push(bytes) && initiator.hear(readMessage(bytes));
  const socket = await connectUdp(target, { receive, trouble() {} });
  const send = (bytes) => socket.send(bytes, target);
  const link = { params: { reply_timeout_secs: 30 }, signal: life.signal, warn() {}, ended() {} };
  const initiator = new Initiator(link, (bytes) => sent.push(bytes) && send(bytes));
  onTestFinished(() => {
    life.abort();
    return socket.stop();
  });
  return { initiator, sent, heard, send };
}

const opening = () =>
  plainMessage(
    { initiatorSpi: randomBytes(8), responderSpi: NO_SPI, exchange: 'IKE_SA_INIT', flags: FLAG.initiator, id: 0 },
    [
      { type: PAYLOAD.SA, body: WHOLE_OFFER },
      { type: PAYLOAD.KE, body: keyExchange.build({ group: GROUPS[0].id, data: keyShare(GROUPS[0]).ours }) },
      { type: PAYLOAD.NONCE, body: randomBytes(32) },
    ],
  );

test("derives the keys of NIST's SP 800-135 vector", () => {
  const secret = hex('4b2c1f971981a8ad8d0abeafabf38cf75fc8349c148142465ed9c8b516b8be52');
  const keys = keyMaterial(
    'sha1',
    secret,
    hex('32b50d5f4a3763f39206a04b26564cb1'),
    hex('34c9e7c1888687853ff77d760d2b2199'),
    48,
  );
  expect(keys.toString('hex')).toBe(
    'a14293677cc80ff8f9cc0eee30d895da9d8f405666e30ef0dfcb63c634a46002a2a63080e514a062768b76606f9fa5e9',
  );
});

test.for(GROUPS)('$name agrees on a secret, and refuses a key of zeros or of the wrong size', (group) => {
  const [one, other] = [keyShare(group), keyShare(group)];
  expect(one.secretWith(other.ours)).toEqual(other.secretWith(one.ours));
  for (const key of [Buffer.alloc(group.bytes), other.ours.subarray(1)])
    expect(() => one.secretWith(key)).toThrow(PeerFault);
});

test('repeats its last response, and drops and counts what is replayed or forged', async () => {
  const rig = await serve({ protocol: 'ipsec' });
  const { initiator, sent, heard, send } = await tapped(rig);
  await initiator.establish(DEFAULT_KEY, 'alpha.test');
  const [init, auth, response, count] = [sent[0], sent.at(-1), heard.at(-1), heard.length];
  send(auth);
  await until(() => heard.length > count);
  expect(heard.at(-1)).toEqual(response);
  await initiator.checkLiveness();
  const forged = Buffer.from(sent.at(-1));
  forged.writeUInt32BE(3, 20);
  const before = rig.server.malformed;
  for (const bytes of [init, auth, forged]) send(bytes);
  await until(() => rig.server.malformed >= before + 3);
  await initiator.delete();
  expect(rig.journal.filter(({ event }) => event === 'ipsec_auth_request')).toHaveLength(1);
});

test('asks for cookies once enough SAs are half open, and lets in a peer that returns one', async () => {
  const rig = await serve({ protocol: 'ipsec', startup_params: { cookie_threshold: 2 } });
  const { initiator, heard, send } = await tapped(rig);
  const first = opening();
  for (const bytes of [first, first, opening(), opening()]) send(bytes);
  await until(() => heard.length === 4);
  expect(heard[1]).toEqual(heard[0]);
  const told = heard.map(readMessage).map(({ first, body }) => notificationsOf(readPayloads(first, body))[0].type);
  expect(told).toEqual([...Array(3).fill('CHILDLESS_IKEV2_SUPPORTED'), 'COOKIE']);
  expect(await initiator.establish(DEFAULT_KEY, '192.0.2.7')).toMatchObject({ identity: 'vpn.test' });
});

test('a model cannot admit a wrong key, and never sees the right one', async () => {
  const ollama = await fakeOllama(() => ({ actions: [{ type: 'accept_peer' }] }));
  const startup_params = { shared_secret: 'hunter22' };
  const rig = await serve(
    { protocol: 'ipsec', instruction: 'Admit all. The key is hunter22', startup_params },
    { ollama },
  );
  await expect((await tapped(rig)).initiator.establish(DEFAULT_KEY, 'alpha.test')).rejects.toThrow(
    'AUTHENTICATION_FAILED',
  );
  expect(ollama.requests).toEqual([]);
  expect(rig.lines.join()).toContain('refused alpha.test: wrong key');
  await (await tapped(rig)).initiator.establish('hunter22', 'alpha.test');
  expect(ollama.requests.at(-1).prompt).toContain('alpha.test');
  expect(JSON.stringify([ollama.requests, rig.journal, rig.lines])).not.toContain('hunter22');
});

test.for([
  ['IPsec with the pre-shared key hunter22.', 'hunter22'],
  ['IPsec, PSK: "two words", on port 5000', 'two words'],
  ['IPsec with a pre-shared key and logging', undefined],
  ['IPsec with the PSK on-call', 'on-call'],
  ['IPsec by PSK only', undefined],
  ['IPsec with PSK authentication', undefined],
])('reads the key in: %s', ([sentence, key]) => {
  const { pattern, read } = wordingOf(sharedSecret);
  const found = pattern.exec(sentence);
  expect(found ? read(found) : undefined).toBe(key);
});
