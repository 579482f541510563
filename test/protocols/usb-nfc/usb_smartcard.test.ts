import { expect, test } from 'vitest';
import { plan } from '../../../src/planner/planner.ts';
import { rule, serve, testLog } from '../../support/engine.ts';
import { fakeOllama } from '../../support/fake-ollama.ts';
import { until } from '../../support/waiting.ts';

const POWER_ON = '62 00000000 00 00 000000';
const plain = (text) => text.replaceAll(' ', '');

async function reader(fields, options) {
  const rig = await serve({ protocol: 'usb_smartcard', ...fields }, options);
  const client = await rig.connect({ protocol: 'usb', remote_addr: `127.0.0.1:${rig.port}`, steps: [] });
  const write = (data) => client.send({ type: 'send_usb_data', data, encoding: 'hex' });
  async function read(endpoint) {
    await client.send({ type: 'read_usb_data', endpoint });
    const { data, encoding } = rig.journal.findLast(({ role }) => role === 'client').data;
    const hex = Buffer.from(data, encoding).toString('hex');
    // A slow machine may be asked for more time.
    return hex.slice(14, 16) === '80' ? read(endpoint) : hex;
  }
  async function expectReplies(...pairs) {
    for (const [command, reply] of pairs) {
      await write(command);
      expect(await read(), command).toBe(plain(reply));
    }
  }
  return { ...rig, client, write, read, expectReplies };
}

test('a malformed message gets the error that names its field, and the reader goes on', async () => {
  const rig = await reader();
  await rig.expectReplies(
    ['65 00', '81 00000000 00 00 41 01 00'],
    ['65 01000000 00 01 000000 aa', '81 00000000 00 01 41 01 00'],
    ['65 00000000 01 02 000000', '81 00000000 01 02 42 05 00'],
    ['99 00000000 00 03 000000', '81 00000000 00 03 41 00 00'],
    ['6b 00000000 00 04 000000', '83 00000000 00 04 41 00 00'],
    ['62 00000000 00 05 040000', '80 00000000 00 05 41 07 00'],
    ['6f 04000000 00 06 000000 00ca0000', '80 00000000 00 06 41 fe 00'],
    [POWER_ON, '80 05000000 00 00 00 00 00 3b80800101'],
    ['6f ffffffff 00 07 000000', '80 00000000 00 07 40 01 00'],
    ['6f 05000000 00 08 000000 00ca', '80 00000000 00 08 40 01 00'],
    ['6f 01000000 00 09 000200 00', '80 00000000 00 09 40 08 00'],
    ['61 05000000 00 0a 020000 1100000a00', '82 00000000 00 0a 40 07 00'],
    ['61 05000000 00 0b 000000 1100000a00', '82 05000000 00 0b 00 00 00 1100000a00'],
    ['6f 02000000 00 0c 000000 00ca', '80 02000000 00 0c 00 00 00 6700'],
    ['63 00000000 00 0d 000000', '81 00000000 00 0d 01 00 00'],
  );
});

test('a host that leaves 64 replies unread is stalled', async () => {
  const rig = await reader();
  for (let count = 0; count < 65; count++) await rig.write(POWER_ON);
  expect(rig.journal.slice(-2).map(({ data }) => data.status)).toEqual(['ok', expect.stringContaining('stall')]);
});

test('an APDU may come in chained blocks, and a block in several transfers', async () => {
  const echo = { type: 'respond_to_apdu', status: '9000', data: '{{event.data}}', encoding: 'hex' };
  const rig = await reader({ event_handlers: [rule('usb_smartcard_apdu_received', undefined, echo)] });
  await rig.expectReplies(
    [POWER_ON, '80 05000000 00 00 00 00 00 3b80800101'],
    ['6f 03000000 00 01 000100 00da00', '80 00000000 00 01 00 00 10'],
    ['6f 02000000 00 02 000300 0002', '80 00000000 00 02 00 00 10'],
    ['6f 02000000 00 03 000200 aabb', '80 04000000 00 03 00 00 00 aabb9000'],
  );
  await rig.write(`6f 37000000 00 04 000000 00da000032${'cc'.repeat(49)}`);
  await rig.expectReplies(['cc', `80 34000000 00 04 00 00 00 ${'cc'.repeat(50)}9000`]);
});

test('an abort, or taking the card out, ends a command that is waiting', async () => {
  const ollama = await fakeOllama(() => new Promise(() => {}));
  const rig = await reader({ instruction: 'Answer.', startup_params: { card_present: false } }, { ollama });
  await rig.expectReplies([POWER_ON, '80 00000000 00 00 42 fe 00']);
  rig.server.broadcast({ type: 'insert_card' });
  expect(await rig.read(2)).toBe('5003');
  await rig.expectReplies([POWER_ON, '80 05000000 00 00 00 00 00 3b80800101']);
  await rig.write('6f 04000000 00 01 000000 00ca0000');
  await until(() => ollama.requests.length === 1);
  await rig.client.send({ type: 'send_usb_control', request_type: 0x21, request: 1, value: 0x0200, index: 0 });
  expect(await rig.read()).toBe(plain('80 00000000 00 01 40 ff 00'));
  await rig.expectReplies(['72 00000000 00 02 000000', '81 00000000 00 02 00 00 00']);
  await rig.write('6f 04000000 00 03 000000 00ca0000');
  await until(() => ollama.requests.length === 2);
  rig.server.broadcast({ type: 'remove_card' });
  expect([await rig.read(), await rig.read(2)]).toEqual([plain('80 00000000 00 03 42 fe 00'), '5002']);
});

test.for([
  ['USB smart card reader', {}],
  ['smart card reader with no card on port 4000', { port: 4000, startup_params: { card_present: false } }],
  ['USB smart card with the ATR 3B 00', { startup_params: { atr: '3B 00' } }],
])('plans with no model: %s', async ([sentence, action]) => {
  expect(await plan(sentence, { log: testLog().log })).toEqual([
    { type: 'open_server', protocol: 'usb_smartcard', ...action },
  ]);
});
