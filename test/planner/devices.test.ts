import { expect, test } from 'vitest';
import { readHints } from '../../src/planner/hints.ts';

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
