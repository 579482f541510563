import { spawn } from 'node:child_process';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { Worker } from 'node:worker_threads';
import { expect, test } from 'vitest';
import { MEBIBYTE, watchForLeaks } from './leaks.ts';

const IDLE = 'setInterval(() => {}, 1000)';

/** Each takes hold of something, and gives the way to let it go. */
const LEAKS = [
  [
    'a listener',
    'sockets',
    async () => {
      const server = createServer().listen(0, '127.0.0.1').unref();
      await once(server, 'listening');
      return () => server.close();
    },
  ],
  [
    'a datagram socket',
    'sockets',
    async () => {
      const socket = createSocket('udp4').bind(0, '127.0.0.1').unref();
      await once(socket, 'listening');
      return () => socket.close();
    },
  ],
  [
    'a timer',
    'timers',
    () => {
      const timer = setTimeout(() => {}, 600_000).unref();
      return () => clearTimeout(timer);
    },
  ],
  [
    'a child process',
    'children',
    () => {
      const child = spawn(process.execPath, ['-e', IDLE], { stdio: 'ignore' });
      return () => child.kill();
    },
  ],
  [
    'a worker thread',
    'threads',
    async () => {
      const worker = new Worker(IDLE, { eval: true });
      await once(worker, 'online');
      return () => worker.terminate();
    },
  ],
  [
    'buffers',
    'heap',
    () => {
      const kept = [Buffer.alloc(40 * MEBIBYTE)];
      return () => kept.pop();
    },
  ],
  [
    'long strings',
    'heap',
    () => {
      const kept = Array.from({ length: 10 }, () => Buffer.alloc(4 * MEBIBYTE).toString('latin1'));
      return () => kept.splice(0).length;
    },
  ],
  [
    'objects',
    'heap',
    () => {
      const kept = Array.from({ length: 5000 }, () => new Array(1000).fill(0.5));
      return () => kept.splice(0).length;
    },
  ],
];

test.for(LEAKS)('the leak check notices %s, and its release', async ([, kind, take]) => {
  const leaks = watchForLeaks();
  const release = await take();
  const found = leaks.found();
  await release();
  expect(Object.keys(found)).toEqual([kind]);
  await leaks.expectNone();
});
