import { fileURLToPath } from 'node:url';
import { testEngine } from '../support/engine.ts';
import { freePort } from '../support/sockets.ts';
import { daemon, PYTHON } from './peers.ts';

/** Starts Authlib's provider. `talk` runs a client's steps against it, and gives why that failed, if it did. */
export async function authlibProvider(protocol) {
  const port = await freePort();
  await daemon(
    PYTHON,
    ['-B', fileURLToPath(new URL('authlib_provider.py', import.meta.url)), String(port)],
    'Running on',
  );
  const rig = testEngine();
  async function talk(params, ...steps) {
    const startup_params = { client_id: 'app', client_secret: 'app-secret', ...params };
    return (await rig.connect({ protocol, remote_addr: `127.0.0.1:${port}`, startup_params, steps })).failure?.message;
  }
  return { rig, talk };
}
