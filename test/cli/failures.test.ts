import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { bindError } from '../../src/engine/network-errors.ts';
import { fakeOllama } from '../support/fake-ollama.ts';
import { NETGET, netget } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';
import { freePort, listen } from '../support/sockets.ts';

const SENTENCE = 'HTTP on port 0: /hello says "Hi there"';
const NOBODY = 65_534;

async function failsWith(status, text, args, options) {
  const result = await netget(args, { cwd: scratch({ 'folder/file': '' }), ...options });
  expect(result).toMatchObject({ status, stdout: '', stderr: expect.stringMatching(/^error: .*\n$/) });
  expect(result.stderr).toMatch(text);
  expect(result.stderr).not.toMatch(/Unexpected failure|hunter2/);
}

test.each([
  ['', 'Say what to run'],
  ['--server htpp', /--server: .*Did you mean http\?/],
  ['--docs htpp', 'Did you mean http?'],
  ['--setup cert', 'Known: embedded, http3, ca'],
  ['--apikey=hunter2', "unknown option '--apikey'"],
  ['--server http --port 70000', 'from 0 to 65535'],
  ['--server http -l loud', 'off, error'],
  ['--use-embedded -m qwen3-4b', 'name the model with --embedded-model'],
  ['--port 80', '--port goes with --server'],
  ['--client http', '--client needs --connect'],
  ['--server telnet --server-params {"users":{"a":hunter2}}', '--server-params is not JSON'],
  ['--server http --server-params {"tls_enable":true}', /--server-params tls_enable: .*tls_enabled/],
  ['--client http --connect 127.0.0.1:2 --client-params {"nope":1}', '--client-params nope: '],
  ['--load absent.json', 'Cannot read absent.json: no such file'],
  ['--load folder', 'it is a folder'],
  ['--check an HTTP server', 'use --plan'],
  ['--openai-url http://127.0.0.1:2 --use-embedded', 'cannot be used with'],
  ['--server http --port 0 --ollama-url http://me:hunter2@127.0.0.1:2 Invent', 'cannot hold a user name'],
])('"netget %s" is bad usage', (line, text) => failsWith(2, text, line.split(' ').filter(Boolean)));

test.each(['--journal', '--ready-file', '--save'])('%s on a folder fails', (flag) =>
  failsWith(1, /Cannot \w+ folder: it is a folder\.\n/, ['--server', 'tcp', '--port', '0', flag, 'folder']),
);

test.each(['--openai-url', '--ready-file', '--save'])('an empty %s is bad usage', (flag) =>
  failsWith(2, `${flag} is empty`, ['--server', 'tcp', '--port', '0', '--run-for', '0', flag, '']),
);

test('a folder is no model file, and nothing is offered for download', () =>
  failsWith(1, 'There is no model file folder', ['--embedded-model', 'folder', SENTENCE]));

test('a busy port says to choose another', async () => {
  const port = String(await listen(createServer()));
  await failsWith(1, new RegExp(`Port ${port} is in use.*choose another`), ['--server', 'http', '--port', port]);
});

test('a privileged port says which to choose', async () => {
  const advice = /Port 81 needs privileges\. Choose a port from 1024 up/;
  const user = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY, cwd: '/' } : {};
  // Some systems let anyone bind a low port, and some keep these files from other users.
  const probe = `fs.accessSync(process.argv[1]);
    net.createServer().on('error', (error) => console.log(error.code)).listen(81, '127.0.0.1', process.exit)`;
  if (String(spawnSync(process.execPath, ['-e', probe, NETGET], user).stdout).includes('EACCES')) {
    await failsWith(1, advice, ['--server', 'http', '--port', '81'], user);
  }
  const denied = Object.assign(new Error('denied'), { code: 'EACCES' });
  expect(bindError(denied, { host: '127.0.0.1', port: 81 }).message).toMatch(advice);
});

test('a client with no server says to start it', async () => {
  await failsWith(1, 'Start the server', ['--client', 'tcp', '--connect', `127.0.0.1:${await freePort()}`]);
});

test.each([
  ['--ollama-url', 'Start it with "ollama serve"'],
  ['--openai-url', 'check --openai-url'],
])('an unreachable %s says what to start', async (flag, text) => {
  await failsWith(1, text, [flag, `http://127.0.0.1:${await freePort()}`, SENTENCE]);
});

test('a missing model says what to pull, before any server opens', async () => {
  const flags = ['--ollama-url', (await fakeOllama([])).url, '-m', 'absent'];
  await failsWith(1, 'Run "ollama pull absent"', [...flags, '--server', 'http', '--port', '0', 'Invent pages']);
});

test('with no backend and no terminal, nothing is downloaded without --yes', async () => {
  await failsWith(1, /Pass --yes to download .*GB/, [SENTENCE]);
  expect(existsSync(join(process.env.XDG_DATA_HOME, 'netget'))).toBe(false);
});
