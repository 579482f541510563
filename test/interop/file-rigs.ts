// What the tests of every file protocol have in common.
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { rule, script, serve, testEngine } from '../support/engine.ts';
import { fakeOllama } from '../support/fake-ollama.ts';
import { scratch } from '../support/scratch.ts';
import { eventsOf } from './peers.ts';

/** It ends in the middle of a block of any size, and is within the 2 MiB that NFS-Ganesha keeps of a file in memory. */
export const LARGE = createHash('shake256', { outputLength: 2_000_001 }).update('large').digest();
export const ODD_NAME = 'é & <b> 100%+.txt';
export const sha256 = (bytes) => createHash('sha256').update(bytes).digest('hex');
export const hashOf = (...path) => sha256(readFileSync(join(...path)));
export const pathsOf = (rig, event) => eventsOf(rig, event).map(({ path }) => path);

export function stored(protocol, startup_params = {}, files = {}) {
  const data = scratch({ 'hello.txt': 'hello\n', 'docs/é and space.txt': 'deep\n', 'large.bin': LARGE, ...files });
  return serve({ protocol, data, startup_params });
}

export function storedBytes({ server }, path) {
  const reader = server.store.open(path);
  const bytes = reader.read(0, reader.size);
  reader.close();
  return bytes;
}

export function handled(protocol) {
  const echo = 'function handle(_, event) { return [{ type: "send_file", content: "you read " + event.path }] }';
  return serve({
    protocol,
    event_handlers: [
      rule('file_read', { path: '/docs/ruled.txt' }, { type: 'send_file', content: 'from a rule\n' }),
      script('file_read', { path: '/scripted.txt' }, echo),
      rule('file_write', { path: { $glob: '*.exe' } }, { type: 'file_error', error: 'denied' }),
    ],
  });
}

/** A model that never says the same twice. */
export async function invented(protocol) {
  const ollama = await fakeOllama(({ prompt }) => {
    const content = `invention ${ollama.requests.length}\n`;
    const event = [...prompt.matchAll(/file_(?:list|read|stat)|smb_login/g)].at(-1)?.[0];
    if (event === 'smb_login') return { actions: [{ type: 'accept_login' }] };
    const listing = { type: 'send_listing', entries: [{ name: 'tides.txt', content }] };
    return { actions: [event === 'file_list' ? listing : { type: 'send_file', content }] };
  });
  return { ...(await serve({ protocol, instruction: 'Invent the files' }, { ollama })), ollama };
}

export function isLarge(path) {
  return readFileSync(path).equals(LARGE);
}

/**
 * Servers whose `folder` holds docs/note.txt, each answered in another way. `read` and `list` are a real client's:
 * they take the server's port and a path.
 */
export async function expectEveryAnswerer(protocol, { read, list, folder = '', startup_params }) {
  const path = `${folder}/docs/note.txt`;
  const ollama = await fakeOllama(({ prompt }) => {
    const asked = [...prompt.matchAll(/"path":"([^"]*)"/g)].at(-1)[1];
    if (asked === path) return { actions: [{ type: 'send_file', content: 'text' }] };
    const [name] = path.slice(asked.length).match(/[^/]+\/?/);
    return { actions: [{ type: 'send_listing', entries: [{ name, content: 'text' }] }] };
  });
  const code = "function handle() { return [{ type: 'send_file', content: 'te' + 'xt' }]; }";
  const ways = {
    store: { data: { [path]: 'text' } },
    rule: { event_handlers: [rule('file_read', { path }, { type: 'send_file', content: 'text' })] },
    script: { event_handlers: [script('file_read', { path }, code)] },
    model: { instruction: 'Invent the files', startup_params },
  };
  for (const [way, fields] of Object.entries(ways)) {
    const { port, journal } = await serve({ protocol, ...fields }, { ollama });
    expect(await read(port, path), way).toBe('text');
    expect(await list(port, `${folder}/docs/`), way).toContain('note.txt');
    expect(
      journal.map(({ answered_by }) => answered_by),
      way,
    ).toContain(way);
    const calls = ollama.requests.length;
    expect(await read(port, path), way).toBe('text');
    expect(ollama.requests, way).toHaveLength(calls);
  }
}

/**
 * Runs each of our client's actions against a real server whose `folder` is empty, and leaves LARGE there as b.bin.
 * It gives the lines that were printed for the two steps that must fail.
 */
export async function expectClientWorks(client, { folder = '', name = ODD_NAME } = {}) {
  const local_path = scratch({ 'up.bin': LARGE });
  const rig = testEngine();
  const [inner, odd, moved] = [`${folder}/d`, `${folder}/d/${name}`, `${folder}/b.bin`];
  const steps = {
    made: { type: 'make_folder', path: inner },
    written: { type: 'write_file', path: `${inner}/a.txt`, content: 'a longer first version' },
    shortened: { type: 'write_file', path: `${inner}/a.txt`, content: 'héllo' },
    uploaded: { type: 'write_file', path: `${inner}/large`, local_file: 'up.bin' },
    renamed: { type: 'rename_file', path: `${inner}/a.txt`, new_path: odd },
    listed: { type: 'list_files', path: inner },
    moved: { type: 'rename_file', path: `${inner}/large`, new_path: moved },
    described: { type: 'stat_file', path: moved },
    downloaded: { type: 'read_file', path: moved, local_file: 'down.bin' },
    missing: { type: 'read_file', path: `${inner}/large`, local_file: 'down.bin' },
    notEmpty: { type: 'remove_file', path: inner },
    read: { type: 'read_file', path: odd },
    removed: { type: 'remove_file', path: odd },
    emptied: { type: 'remove_file', path: inner },
    left: { type: 'list_files', path: folder || '/' },
  };
  const startup_params = { ...client.startup_params, local_path };
  const { failure } = await rig.connect({ ...client, startup_params, steps: Object.values(steps) });
  expect(failure?.message).toBeUndefined();
  const all = eventsOf(rig, 'file_result');
  const results = Object.fromEntries(Object.keys(steps).map((step, at) => [step, all[at]]));
  const sizes = ({ entries }) => entries.map(({ name, size }) => [name, size]);
  expect(Object.keys(results).filter((step) => results[step].error !== undefined)).toEqual(['missing', 'notEmpty']);
  expect(sizes(results.listed)).toEqual([
    ['large', LARGE.length],
    [name, 6],
  ]);
  expect([results.described.entries[0].size, results.read.content]).toEqual([LARGE.length, 'héllo']);
  expect(sizes(results.left)).toContainEqual(['b.bin', LARGE.length]);
  expect(results.left.entries.map(({ name }) => name)).not.toContain('d');
  expect(isLarge(join(local_path, 'down.bin'))).toBe(true);
  const printed = rig.printed().split('\n');
  expect(printed).toEqual(expect.arrayContaining([`b.bin\t${LARGE.length}`, 'héllo', `Removed ${inner}`]));
  return printed.filter((line) => line.startsWith(`${inner}/large: `) || line.startsWith(`${inner}: `));
}

/** What that gives where the protocol tells one failure from another. */
export const POSIX_FAILURES = ['/d/large: No such file or directory', '/d: Directory not empty'];
