import { expect, test } from 'vitest';
import { freePort } from './sockets.ts';

test('a free port is given once, and is none that the system would give to another socket', async () => {
  const ports = new Set();
  for (let count = 0; count < 200; count++) ports.add(await freePort());
  expect(ports.size).toBe(200);
  expect(Math.max(...ports)).toBeLessThan(32_768);
});
