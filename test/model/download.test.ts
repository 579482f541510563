import { createHash, randomBytes } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { download, NotServed } from '../../src/model/embedded/download.ts';
import { scratch } from '../support/scratch.ts';
import { listen } from '../support/sockets.ts';
import { until } from '../support/waiting.ts';

const DATA = randomBytes(4000);
const FILE = { name: 'm', bytes: DATA.length, sha256: createHash('sha256').update(DATA).digest('hex') };

const rest = (response, from) => response.writeHead(from > 0 ? 206 : 200).end(DATA.subarray(from));

/** `serve(response, from, hub)` answers each request, where `from` is the start of the range that it asks for. */
async function hubWith(serve, files) {
  const folder = scratch(files);
  const hub = { starts: [], received: 0, caller: new AbortController(), left: () => readdirSync(folder) };
  const server = createServer((request, response) => {
    hub.starts.push(Number(/\d+/.exec(request.headers.range ?? '0')[0]));
    serve(response, hub.starts.at(-1), hub);
  });
  const url = `http://127.0.0.1:${await listen(server)}/m`;
  hub.fetch = async () => {
    await download(url, join(folder, 'm'), FILE, (bytes) => (hub.received = bytes), hub.caller.signal);
    return readFileSync(join(folder, 'm'));
  };
  return hub;
}

async function sendSome(response, from, hub) {
  response.writeHead(from > 0 ? 206 : 200).write(DATA.subarray(from, from + 1000));
  await until(() => hub.received === from + 1000);
}

test('downloads once, with progress', async () => {
  const hub = await hubWith(rest);
  expect(await hub.fetch()).toEqual(DATA);
  await hub.fetch();
  expect([hub.starts, hub.received, hub.left()]).toEqual([[0], 4000, ['m']]);
});

test.each([
  ['honours the range', rest],
  ['ignores the range', (response) => response.end(DATA)],
])('resumes from a server that %s', async (_, serve) => {
  const hub = await hubWith(serve, { 'm.partial': DATA.subarray(0, 1500) });
  expect(await hub.fetch()).toEqual(DATA);
  expect(hub.starts).toEqual([1500]);
});

test('outlasts cuts and errors for as long as it gets further', async () => {
  const hub = await hubWith(async (response, from, hub) => {
    if (hub.starts.length % 2 === 1) return response.writeHead(502).end();
    await sendSome(response, from, hub);
    response.destroy();
  });
  expect(await hub.fetch()).toEqual(DATA);
  expect(hub.starts).toEqual([0, 0, 1000, 1000, 2000, 2000, 3000, 3000]);
});

test('gives up after three tries that bring nothing', async () => {
  const hub = await hubWith((response) => response.writeHead(500).end());
  await expect(hub.fetch()).rejects.toThrow('(status 500). Run it again to resume');
  expect(hub.starts).toHaveLength(3);
});

test.each([4000, 9000])('deletes %i wrong bytes', async (length) => {
  const hub = await hubWith((response) => response.end(Buffer.alloc(length)));
  await expect(hub.fetch()).rejects.toThrow('failed its checksum and was deleted');
  expect(hub.left()).toEqual([]);
});

test('does not ask again after a 403', async () => {
  const hub = await hubWith((response) => response.writeHead(403).end());
  await expect(hub.fetch()).rejects.toThrow(NotServed);
  expect([hub.starts, hub.left()]).toEqual([[0], []]);
});

test('keeps what it has when it is cancelled', async () => {
  const hub = await hubWith((...given) => sendSome(...given).then(() => hub.caller.abort(new Error('stopped'))));
  await expect(hub.fetch()).rejects.toThrow('stopped');
  expect(hub.left()).toEqual(['m.partial']);
});
