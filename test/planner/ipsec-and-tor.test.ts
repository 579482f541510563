import { expect, test } from 'vitest';
import { plan } from '../../src/planner/planner.ts';
import { testEngine } from '../support/engine.ts';
import { fakeOllama } from '../support/fake-ollama.ts';

async function planned(sentence, ...rules) {
  const ollama = await fakeOllama(() => ({ rules }));
  const rig = testEngine({ ollama });
  const [action] = await plan(sentence, {
    log: rig.log,
    model: async () => rig.model,
    signal: new AbortController().signal,
  });
  return { rig, action, prompts: JSON.stringify(ollama.requests) };
}

test('an IPsec sentence gives the key to code, and its rule to the responder', async () => {
  const { rig, action, prompts } = await planned(
    'IPsec server with the pre-shared key hunter22 that refuses eve.test',
    {
      when: { identity: 'eve.test' },
      do: [{ type: 'refuse_peer' }],
    },
  );
  expect(prompts).not.toContain('hunter22');
  const { port } = await rig.serve({ ...action, port: 0 });
  const login = (identity) =>
    rig.connect({
      protocol: 'ipsec',
      remote_addr: `127.0.0.1:${port}`,
      startup_params: { shared_secret: 'hunter22' },
      steps: [{ type: 'establish_sa', identity }],
    });
  expect((await login('eve.test')).failure.message).toContain('AUTHENTICATION_FAILED');
  expect((await login('ann.test')).failure).toBeUndefined();
});

test("a Tor relay is planned without the example of its client's stand-in", async () => {
  const { action, prompts } = await planned('Tor relay nicknamed gate: the document /tor/motd says "hello"', {
    event: 'tor_directory_request',
    when: { path: '/tor/motd' },
    do: [{ type: 'send_directory_response', status: 200, body: 'hello' }],
  });
  expect(action).toMatchObject({
    startup_params: { nickname: 'gate' },
    event_handlers: [{ match: { path: '/tor/motd' } }],
  });
  expect(prompts).not.toContain('SOCKS5');
});
