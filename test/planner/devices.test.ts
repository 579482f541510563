import { expect, test } from 'vitest';
import { readHints } from '../../src/planner/hints.ts';
import { plan } from '../../src/planner/planner.ts';
import { testEngine } from '../support/engine.ts';
import { fakeOllama } from '../support/fake-ollama.ts';

test.for([
  ['emulate a keyboard over USB', 'usb_keyboard'],
  ['USB/IP keyboard on port 3240', 'usb_keyboard'],
  ['a USB mouse over USB/IP', 'usb_mouse'],
  ['a virtual USB serial port', 'usb_serial'],
  ['a USB flash drive', 'usb_msc'],
  ['a USB security key', 'usb_fido2'],
  ['a FIDO2 key', 'usb_fido2'],
])('"%s" is the server %s, and needs no model', ([sentence, name]) => {
  expect(readHints(sentence)).toMatchObject({ role: 'server', protocol: { entry: { name } }, complete: true });
});

test.for([
  ['list the USB devices at 127.0.0.1:3240', 'client', 'usb'],
  ['connect to the USB keyboard at 127.0.0.1:3240', 'client', 'usb'],
  ['a website about USB cables', 'server', 'http'],
])('"%s" is a %s of %s', ([sentence, role, name]) => {
  expect(readHints(sentence)).toMatchObject({ role, protocol: { entry: { name } } });
});

async function planned(sentence, reply) {
  const ollama = await fakeOllama([reply]);
  const { log, model } = testEngine({ ollama });
  const [action] = await plan(sentence, { log, model: async () => model, signal: new AbortController().signal });
  return { action, prompt: ollama.requests[0].prompt };
}

test('a key that is pressed twice stays so, and a rule that is written twice counts once', async () => {
  const [tab, enter] = ['tab', 'enter'].map((keys) => ({ type: 'press_keys', keys }));
  const rules = [[tab, tab], [enter], [enter]].map((steps) => ({
    event: 'usb_keyboard_attached',
    when: {},
    do: steps,
  }));
  const { action } = await planned('USB keyboard that presses tab twice, then enter', { rules });
  expect(action.event_handlers.map(({ handler }) => handler.actions)).toEqual([[tab, tab, enter]]);
});

test('what a device does by the clock is taught as a task alone', async () => {
  const tasks = [{ every_secs: 45, do: [{ type: 'move_mouse', x: 0, y: 2 }] }];
  const { action, prompt } = await planned('a USB mouse: go 2 down every 45 seconds', { tasks });
  expect(prompt).toContain('into tasks');
  expect(action.scheduled_tasks).toMatchObject([{ interval_secs: 45 }]);
});

test('a setting that is text is refused for what is wrong with the text', async () => {
  await expect(planned('NFC tag with the ATR 3b0000', {})).rejects.toThrow(/cannot be atr: announces 2 bytes/);
});
