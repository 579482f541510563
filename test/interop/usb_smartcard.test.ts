import { expect, test } from 'vitest';
import { rule, serve } from '../support/engine.ts';
import { fakeOllama } from '../support/fake-ollama.ts';
import { until } from '../support/waiting.ts';
import { openscHeard, scriptorHeard } from './card-tools.ts';
import { eventsOf } from './peers.ts';
import { bootVm, VM_TEST_MS } from './vm.ts';

const APDU = 'usb_smartcard_apdu_received';
const answer = (match, fields) => rule(APDU, match, { type: 'respond_to_apdu', ...fields });

test('pcscd and libccid take the reader, and opensc-tool talks to its card', { timeout: VM_TEST_MS }, async () => {
  const vm = await bootVm(['vhci-hcd']);
  const long = '5a'.repeat(5000);
  const log = (pattern) => `grep -c '${pattern}' pcscd.log`;
  // The model answers only once libccid has been asked for more time, again and again.
  let release = () => {};
  const released = new Promise((resolve) => (release = resolve));
  const ollama = await fakeOllama(() =>
    released.then(() => ({ actions: [{ type: 'respond_to_apdu', status: '9001' }] })),
  );
  const event_handlers = [
    answer({ instruction: 'select', data: 'F0 01 02 03 04' }, { status: '9000' }),
    answer({ instruction: 'get_data', application: 'f001020304' }, { status: '9000', data: 'inside' }),
    answer({ instruction: 'envelope', p1: '7a' }, { status: '9000', data: long, encoding: 'hex' }),
    { event_pattern: APDU, match: { ins: '52' }, handler: { type: 'llm', instruction: 'Answer.' } },
    { event_pattern: APDU, match: { ins: '54' }, handler: { type: 'script', code: 'throw new Error("no")' } },
  ];
  const startup_params = { atr: '3b:83:80:01:4e:47:31:3a' };
  const rig = await serve({ protocol: 'usb_smartcard', startup_params, event_handlers }, { ollama });
  await vm.attach(rig.port);
  await vm.once('grep -l 0b /sys/bus/usb/devices/*/bInterfaceClass');
  await vm.sh('mkdir none; LIBCCID_ifdLogLevel=7 pcscd --config $PWD/none --foreground --debug >pcscd.log 2>&1 &');
  const atr = () => vm.once('opensc-tool --reader 0 --atr');
  expect(await atr()).toBe(`${startup_params.atr}\n`);

  const send = async (...apdus) => openscHeard(await vm.sh(`opensc-tool -r 0 -c default -s ${apdus.join(' -s ')}`));
  expect(await send('00ca010000', '00a4040005f001020304', '00ca010000', '80540000')).toEqual([
    '6d00',
    '9000',
    `${Buffer.from('inside').toString('hex')}9000`,
    '6f00',
  ]);
  expect(scriptorHeard(await vm.sh(`echo 00c27a000003e8${'a5'.repeat(1000)}0000 | scriptor`))).toBe(`${long}9000`);
  expect(eventsOf(rig, APDU).at(-1)).toMatchObject({ data: 'a5'.repeat(1000), le: 65_536 });

  await vm.sh('opensc-tool -r 0 -c default -s 80520000 >slow.txt 2>&1 &');
  await until(() => ollama.requests.length > 0);
  await vm.once(`[ $(${log('Time extension requested')}) -ge 6 ]`);
  release();
  expect(openscHeard(await vm.once('grep Received slow.txt'))).toEqual(['9001']);

  rig.server.broadcast({ type: 'remove_card' });
  await vm.once(log('Card Removed'));
  expect((await vm.run('opensc-tool --reader 0 --atr')).stdout).toContain('Card not present');
  rig.server.broadcast({ type: 'insert_card' });
  expect(await atr()).toBe(`${startup_params.atr}\n`);
  expect(await send('00ca010000')).toEqual(['6d00']);
});
