// What every protocol that needs a Bluetooth controller must do. Its examples drive this, on virtual controllers.
import { describe, expect, test } from 'vitest';
import { checked } from '../../src/kit/vocabulary.ts';
import { exampleActions } from '../../src/manual/protocol-page.ts';
import { loadClient, loadServer, PROTOCOLS } from '../../src/protocols/registry.ts';
import { testEngine } from '../support/engine.ts';
import { fakeOllama } from '../support/fake-ollama.ts';
import { until } from '../support/waiting.ts';
import { useBumble } from './bumble.ts';

const onAir = useBumble();
const central = await loadClient(PROTOCOLS.find(({ name }) => name === 'bluetooth_ble'));

for (const entry of PROTOCOLS.filter(({ needsController }) => needsController)) {
  const { examples } = (await entry.about()).default;
  const definitions = { server: await loadServer(entry), client: central };
  const fixed = examples.filter(({ server }) => server.event_handlers);
  const invented = examples.find(({ server }) => !server.event_handlers);
  const [{ event_pattern: main, handler: good }] = fixed[0].server.event_handlers;

  async function run(example, change = {}, options = {}) {
    const rig = await onAir(options);
    const [server, client] = exampleActions(entry.name, example, 0);
    const quick = { hci: await rig.controller(), advertising_interval_ms: 20 };
    if ('start_delay_ms' in definitions.server.params.shape) quick.start_delay_ms = 0;
    await rig.apply({ ...server, startup_params: { ...server.startup_params, ...quick }, ...change });
    await rig.apply({ ...client, remote_addr: await rig.controller() });
    const asked = () => rig.journal.find(({ role, event }) => role === 'server' && event === main);
    return { ...rig, asked };
  }

  describe(entry.name, () => {
    test('has examples that can reach no radio', () => {
      for (const [server, client] of examples.map((example) => exampleActions(entry.name, example, 0)))
        for (const name of [server.startup_params.hci, client.remote_addr]) expect(name).toMatch(/^tcp:127\.0\.0\.1:/);
    });

    test.for(fixed)('runs the example: $server.sentence', async (example) => {
      const rig = await run(example);
      await rig.engine.clients[0].idle();
      expect([rig.engine.failures, rig.printed()]).toEqual([[], expect.stringContaining(example.prints)]);
      await rig.engine.close();
      for (const { data, event, role } of rig.journal)
        expect(checked(definitions[role].events[event].fields).safeParse(data).error).toBeUndefined();
    });

    test('lets the model answer', async () => {
      const ollama = await fakeOllama(() => ({ actions: good.actions }));
      const rig = await run(invented, {}, { ollama });
      expect(await until(rig.asked)).toMatchObject({ decision: 'answered', answered_by: 'model' });
      expect(ollama.requests.at(-1).prompt).toContain(invented.server.sentence);
      await until(() => rig.printed().includes(fixed[0].prints));
    });

    test('gives no value when its handler fails', async () => {
      const handler = { type: 'script', code: 'throw new Error("broken")' };
      const rig = await run(fixed[0], { event_handlers: [{ event_pattern: main, handler }] });
      expect(await until(rig.asked)).toMatchObject({ decision: expect.stringMatching(/unavailable|bad_action/) });
      // The server's farewell follows whatever it has sent.
      await rig.engine.servers[0].close();
      await rig.engine.close();
      expect(rig.printed()).not.toContain(fixed[0].prints);
    });

    test('never picks a controller itself', async () => {
      await expect(testEngine().apply({ type: 'open_server', protocol: entry.name })).rejects.toThrow(
        /hci: is required/,
      );
    });
  });
}
