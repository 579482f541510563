import { expect, test } from 'vitest';
import { parseTarget, peerAddress } from '../../src/transport/address.ts';

test.for([
  ['Host.test', { scheme: '', host: 'host.test', port: 7, path: '' }],
  ['::1', { scheme: '', host: '::1', port: 7, path: '' }],
  ['[::1]:80', { scheme: '', host: '::1', port: 80, path: '' }],
  ['HTTPS://a.test/b?c', { scheme: 'https', host: 'a.test', port: 443, path: '/b?c' }],
  ['a.test:0', undefined],
  ['a.test:65536', undefined],
  ['[a.test]:1', undefined],
  ['http://a.test@b.test/', undefined],
])('reads the target %s', ([text, target]) => {
  expect(parseTarget(text, 7)).toEqual(target);
});

test('shows an IPv4 peer of a dual-stack socket as IPv4', () => {
  expect(peerAddress('::ffff:127.0.0.1', 5)).toEqual({ host: '127.0.0.1', port: 5 });
});
