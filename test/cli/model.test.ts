import { createServer } from 'node:http';
import { expect, test } from 'vitest';
import { fakeOllama } from '../support/fake-ollama.ts';
import { netget, startNetget } from '../support/programs.ts';
import { freePort, listen } from '../support/sockets.ts';

const SENTENCE = 'HTTP on port 0: /hello says "Hi there", anything else is 404';
const PLAN = {
  rules: [{ when: { path: '/hello' }, do: [{ type: 'send_http_response', status: 200, body: 'Hi there' }] }],
};
const PAGE = { actions: [{ type: 'send_http_response', status: 200, body: 'A lighthouse' }] };
const INVENTED = ['--server', 'http', '--port', '0', 'Invent', 'each page'];

async function get(port, path = '/') {
  const response = await fetch(`http://127.0.0.1:${port}${path}`);
  return [response.status, await response.text()];
}

test('a sentence becomes rules, which answer with no further model call', async () => {
  const { url, requests } = await fakeOllama([PLAN]);
  const { port } = await startNetget(['--ollama-url', url, SENTENCE]);
  const calls = requests.length;
  expect(requests[0].prompt).toContain('/hello says "Hi there"');
  expect(await get(port, '/hello')).toEqual([200, 'Hi there']);
  expect((await get(port, '/other'))[0]).toBe(404);
  expect(requests).toHaveLength(calls);
});

test('a sentence becomes a client, which prints the response and exits', async () => {
  const port = await listen(createServer((request, response) => response.end(`You asked for ${request.url}`)));
  const steps = [{ type: 'send_http_request', method: 'GET', path: '/hello' }];
  const { url, requests } = await fakeOllama([{ steps, after: 'finish' }]);
  const sentence = `Connect to 127.0.0.1:${port} as an HTTP client and have a peek at /hello`;
  const result = await netget(['--ollama-url', url, sentence]);
  expect(requests).toHaveLength(1);
  expect(result).toMatchObject({ status: 0, stdout: expect.stringContaining('You asked for /hello') });
});

test('the words after --server are its instruction, and the model flags reach the request', async () => {
  const models = [
    { name: 'big', size: 9 },
    { name: 'small', size: 1 },
  ];
  const { url, requests } = await fakeOllama([PAGE], models);
  const sampling = '-m small --llm-seed 5 --llm-temperature 1.5 --llm-max-tokens 77'.split(' ');
  const budget = '--llm-token-limit 100 --llm-token-window 3600'.split(' ');
  const { port } = await startNetget([...INVENTED, '--ollama-url', url, ...sampling, ...budget]);
  expect(await get(port)).toEqual([200, 'A lighthouse']);
  expect((await get(port))[0]).toBe(503);
  expect(requests).toMatchObject([
    {
      model: 'small',
      prompt: expect.stringContaining('Invent each page'),
      options: { seed: 5, temperature: 1.5, num_predict: 77 },
    },
  ]);
});

test('--no-model never contacts a backend, wherever it stands', async () => {
  const { url, server } = await fakeOllama([PAGE]);
  let connections = 0;
  server.on('connection', () => connections++);
  const flags = ['--no-model', '--model', 'fake', '--ollama-url', url];
  const { port } = await startNetget([...flags, ...INVENTED]);
  expect((await get(port))[0]).toBe(503);
  expect(await netget([...flags, SENTENCE])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('--no-model'),
  });
  await netget([...flags, '--doctor']);
  expect(connections).toBe(0);
});

test('a server starts while its backend is down, and tells peers nothing of why', async () => {
  const running = await startNetget([...INVENTED, '--ollama-url', `http://127.0.0.1:${await freePort()}`]);
  expect(await get(running.port)).toEqual([503, expect.not.stringMatching(/ollama/i)]);
  expect(running.stderr()).toMatch(/^warning: Cannot reach Ollama .* peers are refused\./);
});

test.each([
  ['--api-key', ['--api-key', 'sk-flag'], { NETGET_API_KEY: 'sk-ours' }, 'sk-flag'],
  ['NETGET_API_KEY', [], { NETGET_API_KEY: 'sk-ours', OPENAI_API_KEY: 'sk-theirs' }, 'sk-ours'],
  ['OPENAI_API_KEY', [], { OPENAI_API_KEY: 'sk-theirs' }, 'sk-theirs'],
])('the key from %s is sent, and hidden when the backend repeats it', async (_, flags, env, key) => {
  const keys = new Set();
  const backend = createServer(({ headers }, response) => {
    keys.add(headers.authorization);
    response.writeHead(403).end(JSON.stringify({ error: `${headers.authorization} is blocked` }));
  });
  const url = `http://127.0.0.1:${await listen(backend)}`;
  const { status, stderr } = await netget(['--openai-url', url, '-m', 'any', '-l', 'trace', ...flags, SENTENCE], {
    env: { ...process.env, ...env },
  });
  expect([status, [...keys]]).toEqual([1, [`Bearer ${key}`]]);
  expect(stderr).toContain('Bearer [redacted] is blocked');
  expect(stderr).not.toContain(key);
});
