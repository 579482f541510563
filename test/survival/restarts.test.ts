import { once } from 'node:events';
import { expect, onTestFinished, test } from 'vitest';
import { dial, record, replay, sayOnStream } from '../../scripts/fuzz/conversation.ts';
import { Stage } from '../../scripts/fuzz/stage.ts';
import { PAIRS } from '../../scripts/pairs.ts';
import { documentOf } from '../../src/engine/document.ts';
import { exampleActions } from '../../src/manual/protocol-page.ts';
import { MEBIBYTE, watchForLeaks } from './leaks.ts';

const STARTS = 1000;

test(
  '1,000 starts and stops of every protocol in turn leave nothing, and do not disturb a server that stays',
  { timeout: 300_000 },
  async () => {
    const stage = new Stage();
    onTestFinished(() => stage.engine.close());
    const close = ({ id }) => stage.engine.apply(documentOf([{ type: 'close_server', server_id: id }]));
    const scenes = [];
    for (const entry of PAIRS.filter(({ local }) => !local)) {
      const example = (await entry.about()).default.examples.find(({ server }) => server.event_handlers);
      const [action] = exampleActions(entry.name, example, 0);
      const server = await stage.open(action);
      const [conversation] = await record(stage, server, example);
      scenes.push({ action, conversation });
      await close(server);
    }

    // A server that stayed in the heap would keep its memory with it, and a tenth of them would pass the margin.
    const leaks = watchForLeaks({ heapMargin: 16 * MEBIBYTE });
    const ballast = () => Buffer.alloc(MEBIBYTE / 4, 'm').toString('latin1');
    const resident = await stage.open(scenes[0].action);
    for (let count = 0; count < STARTS; count++) {
      const { action, conversation } = scenes[count % scenes.length];
      const server = Object.assign(await stage.open(action), { ballast: ballast() });
      const peer = conversation.over === 'stream' && dial(server);
      if (peer) await once(peer.socket.resume(), 'connect');
      await close(server);
      await peer.closed;
      if (count % 50 === 0) expect(await replay(resident, scenes[0].conversation, 30_000)).not.toHaveLength(0);
    }
    // The journal keeps the server of each of its exchanges, so newer ones have to push those out.
    const latest = stage.engine.journal.lastId;
    while (stage.engine.journal.exchanges[0].id <= latest) await replay(resident, scenes[0].conversation, 30_000);
    expect(stage.engine.servers).toEqual([resident]);
    expect(stage.bugs).toEqual([]);
    await leaks.expectNone(stage.engine);
  },
  120_000,
);

test('a closed server lets go of its keys while the journal still has its exchanges', async () => {
  const stage = new Stage();
  onTestFinished(() => stage.engine.close());
  const server = await stage.open({ type: 'open_server', protocol: 'redis', port: 0 });
  const leaks = watchForLeaks();
  const lines = Array.from({ length: 8 }, (_, key) => Buffer.from(`SETRANGE ${key} ${8 * MEBIBYTE} x\r\n`));
  await sayOnStream(server, lines);
  expect(leaks.found()).toHaveProperty('heap');
  await stage.engine.close();
  expect(stage.engine.journal.exchanges).toHaveLength(lines.length);
  await leaks.expectNone();
});
