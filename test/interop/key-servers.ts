import { start } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';
import { freePort } from '../support/sockets.ts';
import { until } from '../support/waiting.ts';
import { daemon } from './peers.ts';

/** Starts a real Redis for this test, and gives its port. */
export async function realRedis(more = []) {
  const port = await freePort();
  const flags = ['--bind', '127.0.0.1', '--port', port, '--save', '', '--dir', scratch(), ...more];
  const running = start('redis-server', flags.map(String));
  await Promise.race([
    until(() => running.stdout().includes('Ready to accept connections')),
    running.exited.then(({ stdout }) => Promise.reject(new Error(`redis-server ended:\n${stdout}`))),
  ]);
  return port;
}

export async function realMemcached() {
  const port = await freePort();
  const flags = ['-l', '127.0.0.1', '-p', String(port), '-U', '0', '-t', '1', '-u', 'nobody', '-vv'];
  await daemon('memcached', flags, 'server listening');
  return port;
}

/** Choices that repeat for a seed. */
export function seeded(seed) {
  let state = seed * 7919 + 1;
  const below = (bound) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * bound);
  };
  return { below, pick: (items) => items[below(items.length)] };
}
