import { userInfo } from 'node:os';
import { join } from 'node:path';
import { rule } from '../support/engine.ts';
import { scratch } from '../support/scratch.ts';
import { freePort } from '../support/sockets.ts';
import { daemon } from './peers.ts';

/** A handler whose script throws. */
export function failing(event, match) {
  const handler = { type: 'script', resident: true, code: 'function handle() { throw new Error("private words"); }' };
  return { ...rule(event, match), handler };
}

/** Starts a real mosquitto for this test. Each of `listeners` is the settings of one port. */
export async function realMosquitto(...listeners) {
  const ports = [];
  for (const _ of listeners) ports.push(await freePort());
  const sections = listeners.map((settings, at) => `listener ${ports[at]} 127.0.0.1\n${settings}\n`);
  const config = `user ${userInfo().username}\nper_listener_settings true\n${sections.join('')}`;
  await daemon('mosquitto', ['-c', join(scratch({ config }), 'config')], ' running');
  return ports;
}

export async function realNats(...flags) {
  const port = await freePort();
  await daemon('nats-server', ['-a', '127.0.0.1', '-p', String(port), ...flags], 'Server is ready');
  return port;
}
