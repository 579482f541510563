import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { onTestFinished } from 'vitest';
import { NETGET } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';
import { freePort } from '../support/sockets.ts';
import { until } from '../support/waiting.ts';

const PEERS = fileURLToPath(new URL('../../.peers/', import.meta.url));

/** The smallest model that does the job. Any name that --embedded-model takes will do. */
export const MODEL = process.env.NETGET_TEST_MODEL ?? 'smollm2-1.7b';
export const env = {
  ...process.env,
  XDG_DATA_HOME: join(PEERS, 'data'),
  XDG_CONFIG_HOME: join(PEERS, 'config'),
  XDG_CACHE_HOME: join(PEERS, 'cache'),
};

/** Has netget install the runtime and the model, as it does for a user, and gives the GGUF's path. */
export function installModel() {
  const args = [NETGET, '--setup', 'embedded', '--embedded-model', MODEL, '--yes'];
  return execFileSync(process.execPath, args, { env, stdio: ['ignore', 'pipe', 'inherit'] })
    .toString()
    .trim();
}

function program(name) {
  const path = join(PEERS, name, 'bin', name);
  if (!existsSync(path)) throw new Error(`${name} is missing. scripts/install-peers.sh installs it.`);
  return path;
}

async function daemon(name, args, variables, health) {
  const child = spawn(program(name), args, { env: { ...env, ...variables }, stdio: 'ignore' });
  const exited = once(child, 'exit');
  onTestFinished(async () => {
    child.kill();
    await exited;
  });
  await until(
    () =>
      fetch(health).then(
        ({ ok }) => ok,
        () => false,
      ),
    180_000,
  );
}

/** Each starts a server that holds the GGUF, and gives the flags that choose it. */
export const MODEL_SERVERS = {
  async ollama(gguf) {
    const [url, home] = [`http://127.0.0.1:${await freePort()}`, scratch()];
    const variables = { OLLAMA_HOST: url, HOME: home, OLLAMA_MODELS: join(home, 'models'), OLLAMA_NO_CLOUD: '1' };
    await daemon('ollama', ['serve'], variables, `${url}/api/tags`);
    writeFileSync(join(home, 'Modelfile'), `FROM ${gguf}\n`);
    execFileSync(program('ollama'), ['create', 'local', '-f', join(home, 'Modelfile')], {
      env: { ...env, ...variables },
      stdio: 'ignore',
    });
    return ['--ollama-url', url];
  },

  async 'llama-server'(gguf) {
    const port = await freePort();
    const url = `http://127.0.0.1:${port}`;
    await daemon(
      'llama-server',
      ['-m', gguf, '--host', '127.0.0.1', '--port', String(port), '-c', '8192', '-np', '1'],
      {},
      `${url}/health`,
    );
    return ['--openai-url', url];
  },
};
