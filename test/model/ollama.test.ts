import { createServer } from 'node:http';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { ollamaUrl } from '../../src/model/ollama.ts';
import { testModel } from '../support/engine.ts';
import { fakeOllama } from '../support/fake-ollama.ts';
import { scratch } from '../support/scratch.ts';
import { freePort, listen } from '../support/sockets.ts';
import { until } from '../support/waiting.ts';
import { ask, failure } from './asking.ts';

const HI = [{ word: 'hi' }];

function setEnv(name, value) {
  vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
}

describe('an address', () => {
  test.each([
    [undefined, 'http://localhost:11434'],
    ['', 'http://localhost:11434'],
    ['box', 'http://box:11434'],
    ['box:80', 'http://box'],
    [':9000', 'http://localhost:9000'],
    ['0.0.0.0', 'http://127.0.0.1:11434'],
    ['::', 'http://[::1]:11434'],
    ['[::1]:9000', 'http://[::1]:9000'],
    ['http://box', 'http://box'],
    [' "https://box/llm/" ', 'https://box/llm'],
    ['ollama.com', 'https://ollama.com'],
  ])('%j is read as %s', (text, url) => expect(ollamaUrl(text)).toBe(url));

  test.each(['ftp://box', 'box:99999', 'a b'])('%s is refused', (text) => {
    expect(() => ollamaUrl(text)).toThrow('is not an Ollama address');
  });

  test.each(['http://me:hunter2@box', 'me:hunter2@box'])('%s is refused without showing its password', (text) => {
    expect(() => ollamaUrl(text)).toThrow(/^(?!.*hunter2).*cannot hold a user name or a password/);
  });
});

describe('a call', () => {
  test('sends the schema, turns off thinking and truncation, and counts tokens', async () => {
    const { url, requests } = await fakeOllama(HI);
    expect(await ask(testModel({ ollamaUrl: url }, { seed: 7 }))).toEqual({
      value: 'hi',
      tokens: { prompt: 100, output: 20 },
    });
    expect(requests).toMatchObject([
      {
        model: 'fake:latest',
        messages: [{ role: 'user', content: 'Say a word.' }],
        format: { properties: { word: { type: 'string' } }, required: ['word'], additionalProperties: false },
        think: false,
        truncate: false,
        shift: false,
        options: { num_ctx: 8192, num_predict: 64, temperature: 0.3, seed: 7 },
      },
    ]);
  });

  test('gives gpt-oss a thinking level', async () => {
    const { url, requests } = await fakeOllama(HI, [{ name: 'gpt-oss:20b' }]);
    await ask(testModel({ ollamaUrl: url }));
    expect(requests[0].think).toBe('low');
  });

  const part = '{"message":{"content":"{\\"word\\":\\"hi\\"}"},"done":false}\n';
  test.each([
    [
      'an error in mid-stream',
      200,
      `${part}{"error":"out of memory"}\n`,
      'unavailable',
      'Ollama failed: out of memory',
    ],
    ['a stream that is never done', 200, part, 'unavailable', 'before it was done'],
    ['garbage', 200, Buffer.from('\xff\0<html>\nnull\n[1]\n', 'latin1'), 'unavailable', 'before it was done'],
    ['an endless line', 200, 'x'.repeat(5 << 20), 'unavailable', 'broke off'],
    ['a full queue', 503, '{"error":"busy"}', 'overloaded', 'Ollama answered 503: busy'],
    ['a removed model', 404, '{"error":"not found"}', 'unavailable', 'not found. Run "ollama pull fake:latest".'],
  ])('fails on %s', async (_, status, body, kind, text) => {
    const { url, requests } = await fakeOllama((_, response) => void response.writeHead(status).end(body));
    await expect(ask(testModel({ ollamaUrl: url }))).rejects.toMatchObject(failure(kind, text));
    expect(requests).toHaveLength(1);
  });

  test('fails when the connection is cut', async () => {
    const { url } = await fakeOllama((_, response) => void response.write(part, () => response.destroy()));
    await expect(ask(testModel({ ollamaUrl: url }))).rejects.toMatchObject({ failure: 'unavailable' });
  });
});

describe('the choice of a model', () => {
  const INSTALLED = [
    { name: 'small:latest', size: 1 },
    { name: 'large:8b', size: 8 },
    { name: 'nomic-embed-text:latest', size: 9 },
    { name: 'vectors:latest', size: 10, capabilities: ['embedding'] },
    { name: 'hosted:cloud', size: 11, remote_host: 'https://example.invalid' },
  ];
  async function chosen(installed, model) {
    const { url } = await fakeOllama(HI, installed);
    return (await testModel({ ollamaUrl: url, model }).ready()).label;
  }

  test('is the largest local chat model', async () => expect(await chosen(INSTALLED)).toBe('large:8b (Ollama)'));

  test('is qwen3-coder:30b when it is there', async () => {
    expect(await chosen([...INSTALLED, { name: 'qwen3-coder:30b', size: 2 }])).toBe('qwen3-coder:30b (Ollama)');
  });

  test('follows the saved setting, and the flag before that', async () => {
    setEnv('XDG_CONFIG_HOME', scratch({ 'netget/settings.json': '{"model":"Small"}' }));
    expect(await chosen(INSTALLED)).toBe('small:latest (Ollama)');
    expect(await chosen(INSTALLED, 'hosted:cloud')).toBe('hosted:cloud (Ollama)');
  });

  test('says what to pull when it is missing', async () => {
    await expect(chosen(INSTALLED, 'large:7b')).rejects.toThrow('Run "ollama pull large:7b". Did you mean large:8b?');
    await expect(chosen([])).rejects.toThrow('has no chat model. Run "ollama pull');
  });
});

describe('the choice of a backend', () => {
  test('is the Ollama at OLLAMA_HOST when it answers', async () => {
    setEnv('OLLAMA_HOST', new URL((await fakeOllama(HI)).url).host);
    expect((await testModel({}).ready()).label).toBe('fake:latest (Ollama)');
  });

  test('is the embedded model, after asking, when Ollama is down or has no chat model', async () => {
    for (const host of [`127.0.0.1:${await freePort()}`, (await fakeOllama(HI, [])).url]) {
      setEnv('OLLAMA_HOST', host);
      await expect(testModel({}).ready()).rejects.toThrow('no consent');
    }
  });

  test('passes over a running Ollama when the embedded backend is named', async () => {
    setEnv('OLLAMA_HOST', (await fakeOllama(HI)).url);
    await expect(testModel({ useEmbedded: true }).ready()).rejects.toThrow('no consent');
    await expect(testModel({ embeddedModel: 'absent.gguf' }).ready()).rejects.toThrow('no model file absent.gguf');
  });

  test('never swaps a named Ollama for another backend', async () => {
    const url = `http://127.0.0.1:${await freePort()}`;
    await expect(testModel({ ollamaUrl: url }).ready()).rejects.toThrow(`Cannot reach Ollama at ${url} (ECONNREFUSED)`);
  });

  test('is made again after a failure', async () => {
    const bodies = ['<html>', '{"models":[{"name":"late"}]}'];
    const port = await listen(createServer((_, response) => response.end(bodies.shift())));
    const model = testModel({ ollamaUrl: `127.0.0.1:${port}` });
    await expect(model.ready()).rejects.toThrow('does not answer as Ollama');
    expect((await model.ready()).label).toBe('late (Ollama)');
  });

  test.each(['ollamaUrl', 'openaiUrl'])('is cancelled by a close while %s is silent', async (option) => {
    let asked = false;
    const port = await listen(createServer(() => (asked = true)));
    const model = testModel({ [option]: `http://127.0.0.1:${port}` });
    const outcome = model.ready().catch((error) => error.name);
    await until(() => asked);
    await model.close();
    expect(await outcome).toBe('AbortError');
  });
});
