// The sample data of the Core Specification, Vol 3, Part H: 2.2.3, 2.2.4 and Appendix D.
import { expect, test } from 'vitest';
import { ah, c1, cmac, f4, f5, f6, s1 } from '../../../src/kit/ble/pairing-crypto.ts';

const h = (text) => Buffer.from(text.replaceAll(' ', ''), 'hex');
const W = h('ec0234a3 57c8ad05 341010a6 0a397d9b 99796b13 b4f866f1 868d34f3 73bfa698');
const [N1, N2] = [h('d5cb8454 d177733e ffffb2ec 712baeab'), h('a6e8e7cc 25a75f6e 216583f7 ff3dc4cf')];
const [A1, A2] = ['56:12:37:37:BF:CE', 'A7:13:70:2D:CF:C1'].map((text) => ({ text, isRandom: false }));
const MAC_KEY = h('2965f176 a1084a02 fd3f6a20 ce636e20');

test.for([
  [0, 'bb1d6929 e9593728 7fa37d12 9b756746'],
  [16, '070a16b4 6b4d4144 f79bdd9d d04a287c'],
  [40, 'dfa66747 de9ae630 30ca3261 1497c827'],
])('AES-CMAC of %i bytes', ([length, sum]) => {
  const message = h('6bc1bee2 2e409f96 e93d7e11 7393172a ae2d8a57 1e03ac9c 9eb76fac 45af8e51 30c81c46 a35ce411');
  expect(cmac(h('2b7e1516 28aed2a6 abf71588 09cf4f3c'), message.subarray(0, length))).toEqual(h(sum));
});

test('legacy pairing', () => {
  const initiator = { text: 'A1:A2:A3:A4:A5:A6', isRandom: true };
  const responder = { text: 'B1:B2:B3:B4:B5:B6', isRandom: false };
  const random = h('5783D52156AD6F0E6388274EC6702EE0');
  expect(c1(random, h('07071000000101'), h('05000800000302'), initiator, responder)).toEqual(
    h('1e1e3fef878988ead2a74dc5bef13b86'),
  );
  expect(s1(h('000F0E0D0C0B0A091122334455667788'), h('010203040506070899AABBCCDDEEFF00'))).toEqual(
    h('9a1fe1f0e8b0f49b5b4216ae796da062'),
  );
});

test('Secure Connections', () => {
  const u = h('20b003d2 f297be2c 5e2c83a7 e9f9a5b9 eff49111 acf4fddb cc030148 0e359de6');
  const v = h('55188b3d 32f6bb9a 900afcfb eed4e72a 59cb9ac2 f19d7cfb 6b4fdd49 f47fc5fd');
  expect(f4(u, v, N1)).toEqual(h('f2c916f1 07a9bd1c f1eda1be a974872d'));
  expect(f5(W, N1, N2, A1, A2)).toEqual({ macKey: MAC_KEY, longTermKey: h('69867911 69d7cd23 980522b5 94750a38') });
  expect(f6(MAC_KEY, N1, N2, h('12a3343b b453bb54 08da42d2 0c2d0fc8'), h('010102'), A1, A2)).toEqual(
    h('e3c47398 9cd0e8c5 d26c0b09 da958f61'),
  );
});

test('the hash of a private address', () => {
  expect(ah(W.subarray(0, 16), h('708194'))).toEqual(h('0dfbaa'));
});
