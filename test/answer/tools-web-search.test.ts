import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { webSearch } from '../../src/answer/tools/web-search.ts';
import { UsageError } from '../../src/base/errors.ts';
import { listen } from '../support/sockets.ts';
import { until } from '../support/waiting.ts';

const KEYS = { OLLAMA_API_KEY: 'ollama-key', BRAVE_API_KEY: 'brave-key' };
const PAGE = { title: 'Finger', url: 'http://rfc.test/1288' };
const FOUND = [{ ...PAGE, snippet: 'A protocol' }];
const signal = new AbortController().signal;

async function standIn(reply) {
  const requests = [];
  const server = createServer(async (request, response) => {
    requests.push({ method: request.method, url: request.url, headers: request.headers, body: await text(request) });
    if (typeof reply === 'function') reply(response);
    else response.end(JSON.stringify(reply));
  });
  return { url: `http://127.0.0.1:${await listen(server)}`, requests };
}

test.each(['', '/', '/search'])('SearXNG at %j is asked for JSON, and five results are kept', async (path) => {
  const { url, requests } = await standIn({ results: [null, ...Array(9).fill({ ...PAGE, content: 'A\n protocol' })] });
  expect(await webSearch(url + path, {}).search('a&b', signal)).toEqual(Array(5).fill(FOUND[0]));
  expect(requests[0].url).toBe('/search?q=a%26b&format=json');
});

test('Ollama gets a POST with its key', async () => {
  const { url, requests } = await standIn({ results: [{ ...PAGE, content: 'A protocol' }] });
  const { search, key } = webSearch('ollama', KEYS, url);
  expect([key, await search('finger', signal)]).toEqual(['ollama-key', FOUND]);
  expect(requests).toMatchObject([
    { method: 'POST', headers: { authorization: 'Bearer ollama-key' }, body: '{"query":"finger","max_results":5}' },
  ]);
});

test('Brave gets a GET with its key, and may find nothing', async () => {
  const { url, requests } = await standIn({
    type: 'search',
    web: { results: [{ ...PAGE, description: 'A protocol' }] },
  });
  expect(await webSearch('brave', KEYS, url).search('finger', signal)).toEqual(FOUND);
  expect(requests).toMatchObject([{ method: 'GET', headers: { 'x-subscription-token': 'brave-key' } }]);
  expect(await webSearch('brave', KEYS, (await standIn({ type: 'search' })).url).search('x', signal)).toEqual([]);
});

test.each([
  ['google', 'SearXNG'],
  ['ollama', 'set OLLAMA_API_KEY'],
  ['brave', 'set BRAVE_API_KEY'],
  ['http://me:pw@127.0.0.1', 'password'],
])('%s without what it needs says how', (provider, advice) => {
  expect(() => webSearch(provider, {})).toThrow(UsageError);
  expect(() => webSearch(provider, {})).toThrow(advice);
});

test('a redirect never carries the key elsewhere', async () => {
  const elsewhere = await standIn({});
  const { url } = await standIn((response) => response.writeHead(307, { location: elsewhere.url }).end());
  await expect(webSearch('brave', KEYS, url).search('x', signal)).rejects.toThrow('Redirects are not followed');
  expect(elsewhere.requests).toEqual([]);
});

test.each([
  ['search.formats', (response) => response.writeHead(403).end()],
  ['not a list of search results', (response) => response.end('<html>')],
  ['over 2 MB', (response) => response.write(Buffer.alloc(3_000_000))],
  ['Cannot reach SearXNG', (response) => response.destroy()],
])('a bad reply is explained: %s', async (message, reply) => {
  await expect(webSearch((await standIn(reply)).url, {}).search('x', signal)).rejects.toThrow(message);
});

test('a search ends when it is cancelled', async () => {
  const { url, requests } = await standIn(() => {});
  const controller = new AbortController();
  const searching = webSearch(url, {}).search('x', controller.signal);
  await until(() => requests.length > 0);
  controller.abort(new Error('the peer left'));
  await expect(searching).rejects.toThrow('the peer left');
});
