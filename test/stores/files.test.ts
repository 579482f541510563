import { existsSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { cleanPath } from '../../src/stores/tree/paths.ts';
import { FileStore } from '../../src/stores/tree/store.ts';
import { rule, script, serve, testEngine } from '../support/engine.ts';
import { fakeOllama } from '../support/fake-ollama.ts';
import { scratch } from '../support/scratch.ts';
import { until } from '../support/waiting.ts';

const file = (content) => ({ type: 'send_file', content });

/** Has our client take `steps`, and gives each one's error, content or listing. */
async function results(rig, ...steps) {
  const before = rig.journal.length;
  const client = await rig.connect({
    protocol: 'webdav',
    remote_addr: rig.url,
    steps: steps.map(([type, path, more]) => ({ type, path, ...more })),
  });
  expect(client.failure).toBeUndefined();
  return rig.journal
    .slice(before)
    .filter(({ event }) => event === 'file_result')
    .map(
      ({ data }) =>
        data.error ??
        data.content ??
        data.entries?.map(({ name, is_folder, size }) => (is_folder ? `${name}/` : `${name} ${size}`)).join() ??
        'ok',
    );
}

test('a path never leaves the root, and holds nothing that could break a line', () => {
  expect(['../../etc', 'a//b/./c/..', '/'].map((path) => cleanPath(path, '/d'))).toEqual(['/etc', '/d/a/b', '/']);
  for (const path of ['a\nb', 'a\0', 'x'.repeat(256), 'a/'.repeat(65)])
    expect(() => cleanPath(path)).toThrow('Invalid');
});

describe('the store', () => {
  test('keeps a replaced file for whoever reads it, and charges for it until then', async () => {
    const store = new FileStore(1_000_000);
    store.putBytes('/f', Buffer.alloc(600_000, 'a'));
    const reader = store.open('/f');
    store.putBytes('/f', Buffer.alloc(600_000, 'b'));
    expect(() => store.putBytes('/f', Buffer.alloc(600_000, 'c'))).toThrow('No space');
    expect(reader.read(599_999, 9).toString()).toBe('a');
    reader.close();
    const { place } = store.putBytes('/f', Buffer.alloc(600_000, 'c')).content;
    store.remove('/f');
    expect(store.spool.usedBytes).toBeLessThan(100);
    await store.close();
    expect(existsSync(dirname(place))).toBe(false);
  });

  test('fills the gaps of an upload with zeros, in memory and on disk', async () => {
    const store = new FileStore(1_000_000);
    for (const far of [100, 100_000]) {
      const draft = store.draft();
      draft.write(Buffer.from('abcdef'));
      draft.truncate(2);
      draft.write(Buffer.from('z'), far);
      expect(draft.read(0, far + 9)).toEqual(
        Buffer.concat([Buffer.from('ab'), Buffer.alloc(far - 2), Buffer.from('z')]),
      );
      expect(() => draft.write(Buffer.from('z'), 2 ** 40)).toThrow('No space');
      draft.discard();
    }
    expect(store.spool.usedBytes).toBe(0);
    await store.close();
  });

  test('charges for empty files, and never moves a folder into itself', () => {
    const store = new FileStore(10_000);
    store.makeFolders('/a/b');
    expect(() => store.rename('/a', '/a/b/c')).toThrow('denied');
    expect(() => Array.from({ length: 100 }, (_, at) => store.putBytes(`/${at}`, Buffer.alloc(0)))).toThrow('No space');
  });
});

describe('data', () => {
  test('is a copy of a folder, without links that lead out of it or .git', async () => {
    const root = scratch({ secret: 'no', 'pub/a.txt': 'yes', 'pub/d/.profile': '', 'pub/.git/config': 'no' });
    for (const [name, target] of Object.entries({ out: '../secret', up: '..', loop: '.', same: 'a.txt', dead: 'none' }))
      symlinkSync(target, join(root, 'pub', name));
    const rig = await serve({ protocol: 'webdav', data: 'pub' }, { root });
    expect(
      await results(rig, ['list_files', '/'], ['list_files', '/d'], ['write_file', '/a.txt', { content: 'new' }]),
    ).toEqual(['a.txt 3,d/,same 3', '.profile 0', 'ok']);
    expect(readFileSync(join(root, 'pub/a.txt'), 'utf8')).toBe('yes');
    expect(rig.lines.join()).toContain('left out: .git, dead, loop, out, up');
  });

  test('may be written out, and its mistakes are named', async () => {
    const data = { 'a/b.txt': 'text', c: { 'd.json': { e: 1 }, f: { content: '00ff', encoding: 'hex' } }, 'g/': null };
    const rig = await serve({ protocol: 'webdav', data });
    expect(await results(rig, ['list_files', '/'], ['read_file', '/c/d.json'], ['read_file', '/c/f'])).toEqual([
      'a/,c/,g/',
      '{"e":1}',
      'AP8=',
    ]);
    for (const [bad, message] of [
      [{ '../a': '' }, 'is not a path'],
      [{ a: { content: 'z', encoding: 'hex' } }, 'needs an encoding'],
      [{ a: '', 'a/b': '' }, 'cannot keep /a/b'],
      [{ a: 'x'.repeat(2_000_000) }, 'Raise max_store_mb'],
      ['nowhere', 'no such file'],
    ])
      await expect(rig.serve({ protocol: 'ftp', data: bad, startup_params: { max_store_mb: 1 } })).rejects.toThrow(
        message,
      );
  });
});

describe('handlers', () => {
  test('imply folders, listings and sizes, beside what the store holds', async () => {
    const event_handlers = [
      rule('file_read', { path: 'docs/a.txt' }, file('{{event.path}}')),
      rule(
        'file_list',
        { path: '/fixed' },
        { type: 'send_listing', entries: [{ name: 'x', content: 'xyz' }, { name: 'sub/' }] },
      ),
      rule('file_remove', undefined, { type: 'file_error', error: 'denied' }),
    ];
    const rig = await serve({ protocol: 'webdav', data: { b: 'b' }, event_handlers });
    expect(
      await results(
        rig,
        ['list_files', '/'],
        ['write_file', '/docs/up', { content: 'up' }],
        ['list_files', '/docs'],
        ['list_files', '/fixed'],
        ['read_file', '/fixed/x'],
        ['stat_file', '/fixed/sub'],
        ['remove_file', '/b'],
        ['stat_file', '/none'],
      ),
    ).toEqual(['b 1,docs/,fixed/', 'ok', 'a.txt 11,up 2', 'sub/,x 3', 'xyz', 'sub/', 'denied', 'not_found']);
    expect(rig.journal.filter(({ event }) => event === 'file_read')).toHaveLength(1);
  });

  test("a script's file is as long as the stat before it said", async () => {
    const code = "let n = 0; function handle() { return [{ type: 'send_file', content: 'x'.repeat(++n) }]; }";
    const rig = await serve({ protocol: 'webdav', event_handlers: [script('file_read', { path: '/n' }, code)] });
    expect(await results(rig, ['stat_file', '/n'], ['read_file', '/n'], ['read_file', '/n'])).toEqual([
      'n 1',
      'x',
      'xx',
    ]);
  });

  test('a raw command event is refused, with what to use', async () => {
    const event_handlers = [{ event_pattern: 'ftp_command', handler: { type: 'llm' } }];
    await expect(testEngine().serve({ protocol: 'ftp', event_handlers })).rejects.toThrow('Use file_read');
  });
});

describe('the model', () => {
  test('lists a folder once, and what it left out or what was deleted does not exist', async () => {
    const listing = {
      type: 'send_listing',
      entries: [
        { name: 'a', content: 'héllo' },
        { name: 'b', content: '' },
      ],
    };
    const ollama = await fakeOllama([{ actions: [listing] }, { actions: [{ type: 'accept_change' }] }]);
    const rig = await serve({ protocol: 'webdav', instruction: 'A diary' }, { ollama });
    expect(
      await results(
        rig,
        ['list_files', '/'],
        ['read_file', '/a'],
        ['read_file', '/c'],
        ['remove_file', '/a'],
        ['read_file', '/a'],
        ['list_files', '/'],
      ),
    ).toEqual(['a 6,b 0', 'héllo', 'not_found', 'ok', 'not_found', 'b 0']);
    expect(ollama.requests).toHaveLength(2);
  });

  test('with on_miss invents only what was never there', async () => {
    const ollama = await fakeOllama([{ actions: [file('made up')] }]);
    const rig = await serve({ protocol: 'webdav', data: { a: 'given' }, on_miss: 'model' }, { ollama });
    expect(
      await results(rig, ['read_file', '/d/b'], ['stat_file', '/d/b'], ['remove_file', '/a'], ['read_file', '/a']),
    ).toEqual(['made up', 'b 7', 'ok', 'not_found']);
    expect(ollama.requests).toHaveLength(1);
  });
});

test("a client's local files stay inside local_path", async () => {
  const rig = await serve({ protocol: 'webdav', data: { f: 'text' } });
  const root = scratch({ secret: 'no', 'in/a': '' });
  symlinkSync(root, join(root, 'in/link'));
  for (const [type, local_file, local_path] of [
    ['write_file', '../secret', join(root, 'in')],
    ['write_file', 'link/secret', join(root, 'in')],
    ['read_file', 'link/secret', join(root, 'in')],
    ['read_file', join(root, 'secret'), undefined],
  ]) {
    const client = await rig.connect({
      protocol: 'webdav',
      remote_addr: rig.url,
      startup_params: { local_path },
      steps: [{ type, path: '/f', local_file }],
    });
    expect(client.failure.message).toContain('local_path');
  }
  expect([readFileSync(join(root, 'secret'), 'utf8'), await results(rig, ['read_file', '/f'])]).toEqual([
    'no',
    ['text'],
  ]);
});

describe('a static site', () => {
  test('has indexes, types, ranges and validators, behind its rules', async () => {
    const data = { 'index.html': '<p>home', 'a b/index.html': 'inner', 's.css': '0123456789', ruled: 'file' };
    const event_handlers = [
      rule('http_request', { path: '/ruled' }, { type: 'send_http_response', status: 200, body: 'rule' }),
      rule('http_request', { path: '/app' }, { type: 'send_stored_file', path: '/index.html' }),
    ];
    const { url, server } = await serve({ protocol: 'http', data, event_handlers });
    const get = async (path, headers, method) => {
      const response = await fetch(url + path, { headers, method, redirect: 'manual' });
      return `${response.status} ${response.headers.get('location') ?? (await response.text())}`;
    };
    const { headers } = await fetch(`${url}/s.css`, { method: 'HEAD' });
    expect([headers.get('content-type'), headers.get('content-length')]).toEqual(['text/css; charset=utf-8', '10']);
    expect([
      await get('/'),
      await get('/app'),
      await get('/a%20b?q=1'),
      await get('/a%20b/'),
      await get('/ruled'),
      await get('/s.css', { range: 'bytes=2-3' }),
      await get('/s.css', { range: 'bytes=10-' }),
      await get('/s.css', { 'if-none-match': headers.get('etag') }),
      await get('/s.css', {}, 'DELETE'),
      await get('/%00'),
    ]).toEqual([
      '200 <p>home',
      '200 <p>home',
      '301 /a%20b/?q=1',
      '200 inner',
      '200 rule',
      '206 23',
      '416 ',
      '304 ',
      '404 Not Found\n',
      '404 Not Found\n',
    ]);
    for (const { name } of server.store.list('/')) server.store.remove(`/${name}`, { recursive: true });
    await until(() => server.store.spool.memoryBytes === 0);
  });

  test('with on_miss keeps each page that the model invents', async () => {
    const ollama = await fakeOllama([{ actions: [{ type: 'send_http_response', status: 200, body: '<p>new' }] }]);
    const { url } = await serve({ protocol: 'http', on_miss: 'model' }, { ollama });
    for (const _ of [1, 2]) {
      const response = await fetch(`${url}/about`);
      expect([response.headers.get('content-type'), await response.text()]).toEqual([
        'text/html; charset=utf-8',
        '<p>new',
      ]);
    }
    expect(ollama.requests).toHaveLength(1);
  });
});
