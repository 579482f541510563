import { expect, test } from 'vitest';
import { plan } from '../../src/planner/planner.ts';
import { testEngine } from '../support/engine.ts';
import { fakeOllama } from '../support/fake-ollama.ts';

const [ONE, OTHER] = [0xfb, 0xff].map((byte) => Buffer.alloc(32, byte).toString('base64'));
const DROP = { rules: [{ when: { destination_ip: '10.9.0.77' }, do: [{ type: 'drop_packet' }] }] };
const PING = { steps: [{ type: 'send_ping', destination_ip: '10.9.0.1' }] };

test.for([
  {
    sentence: `WireGuard server with private key ${ONE} and preshared key "${OTHER}" that drops pings to 10.9.0.77`,
    reply: DROP,
    wanted: { type: 'open_server', startup_params: { private_key: ONE, preshared_key: OTHER } },
  },
  {
    sentence: `WireGuard client to 127.0.0.1:51820 with public key ${ONE} and private key ${OTHER}: ping 10.9.0.1`,
    reply: PING,
    wanted: { type: 'open_client', startup_params: { server_public_key: ONE, private_key: OTHER } },
  },
  {
    sentence: 'OpenVPN server with subnet 10.9.0.0/24 that drops pings to 10.9.0.77',
    reply: DROP,
    wanted: { protocol: 'openvpn', startup_params: { network: '10.9.0.0/24' } },
  },
])('code reads the settings, and no key reaches the model: $sentence', async ({ sentence, reply, wanted }) => {
  const ollama = await fakeOllama(() => reply);
  const rig = testEngine({ ollama });
  const options = { log: rig.log, model: async () => rig.model, signal: new AbortController().signal };
  expect(await plan(sentence, options)).toMatchObject([wanted]);
  for (const key of [ONE, OTHER]) expect(JSON.stringify([ollama.requests, rig.lines])).not.toContain(key);
});
