// What the tests of every file protocol have in common.
import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { rule, script, serve, testEngine } from '../support/engine.ts';
import { fakeOllama } from '../support/fake-ollama.ts';
import { scratch } from '../support/scratch.ts';

export const LARGE = randomBytes(3_000_001);
export const ODD_NAME = 'é & <b> 100%+.txt';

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

/** Runs each of our client's actions against a real server whose `folder` is empty. */
export async function expectClientWorks(protocol, remote_addr, params, folder = '') {
  const local_path = scratch({ 'up.bin': LARGE });
  const rig = testEngine();
  const odd = `${folder}/d/${ODD_NAME}`;
  const steps = [
    { type: 'make_folder', path: `${folder}/d` },
    { type: 'write_file', path: `${folder}/d/a.txt`, content: 'héllo' },
    { type: 'write_file', path: `${folder}/d/large`, local_file: 'up.bin' },
    { type: 'rename_file', path: `${folder}/d/a.txt`, new_path: odd },
    { type: 'list_files', path: `${folder}/d` },
    { type: 'stat_file', path: `${folder}/d/large` },
    { type: 'read_file', path: odd },
    { type: 'read_file', path: `${folder}/d/large`, local_file: 'down.bin' },
    { type: 'remove_file', path: `${folder}/d/large` },
    { type: 'read_file', path: `${folder}/d/large`, local_file: 'down.bin' },
    { type: 'remove_file', path: `${folder}/d` },
    { type: 'read_file', path: odd },
  ];
  const client = await rig.connect({ protocol, remote_addr, startup_params: { ...params, local_path }, steps });
  expect(client.failure).toBeUndefined();
  const results = rig.journal.filter(({ event }) => event === 'file_result').map(({ data }) => data);
  expect(results.map(({ error }) => error !== undefined)).toEqual(steps.map((_, at) => at === 9 || at === 10));
  expect(results[4].entries.map(({ name, size }) => [name, size])).toEqual([
    ['large', LARGE.length],
    [ODD_NAME, 6],
  ]);
  expect([results[5].entries[0].size, results[6].content, results[11].content]).toEqual([
    LARGE.length,
    'héllo',
    'héllo',
  ]);
  expect(isLarge(join(local_path, 'down.bin'))).toBe(true);
}
