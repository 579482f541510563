import { expect, test } from 'vitest';
import { U2f } from '../../../src/protocols/usb-nfc/usb_fido2/u2f.ts';

const VERSION = `${Buffer.from('U2F_V2').toString('hex')}9000`;

test.for([
  ['00030000', VERSION],
  ['0003000000', VERSION],
  ['00030000000000', VERSION],
  ['000300000000000000', VERSION],
  ['000300', '6700'],
  ['000300000000', '6700'],
  ['0003000000000000', '6700'],
  ['0003000001aa', '6700'],
  ['80030000', '6e00'],
  ['00090000', '6d00'],
])('the command %s gets %s', async ([command, response]) => {
  expect((await new U2f().answer(Buffer.from(command, 'hex'))).toString('hex')).toBe(response);
});
