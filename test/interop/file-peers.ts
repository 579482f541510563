// What the tests of SMB, NFS and TFTP share: three ways to answer, and one errand for our clients.
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { rule, script, serve, testEngine } from '../support/engine.ts';
import { fakeOllama } from '../support/fake-ollama.ts';
import { scratch } from '../support/scratch.ts';
import { eventsOf } from './peers.ts';

/** It ends in the middle of a block of any size. */
export const LARGE = createHash('shake256', { outputLength: 2_000_001 }).update('large').digest();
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

/** Has our client use every action on a server whose files are in `folder`. */
export async function expectErrand(client, folder) {
  const local_path = scratch({ 'large.bin': LARGE });
  const rig = testEngine();
  const { failure } = await rig.connect({
    ...client,
    startup_params: { ...client.startup_params, local_path },
    steps: [
      { type: 'make_folder', path: '/new' },
      { type: 'write_file', path: '/new/é.txt', content: 'a longer first version' },
      { type: 'write_file', path: '/new/é.txt', content: 'short' },
      { type: 'write_file', path: '/new/a.bin', local_file: 'large.bin' },
      { type: 'rename_file', path: '/new/a.bin', new_path: '/b.bin' },
      { type: 'read_file', path: '/b.bin', local_file: 'back.bin' },
      { type: 'stat_file', path: '/b.bin' },
      { type: 'list_files', path: '/new' },
      { type: 'read_file', path: '/new/é.txt' },
      { type: 'read_file', path: '/missing' },
      { type: 'remove_file', path: '/new' },
      { type: 'remove_file', path: '/new/é.txt' },
      { type: 'remove_file', path: '/new' },
      { type: 'list_files', path: '/' },
    ],
  });
  expect(failure?.message).toBeUndefined();
  expect(rig.printed().split('\n').slice(6)).toEqual([
    'b.bin\t2000001',
    'é.txt\t5',
    'short',
    '/missing: No such file or directory',
    '/new: Directory not empty',
    'Removed /new/é.txt',
    'Removed /new',
    'b.bin\t2000001',
    '',
  ]);
  expect(hashOf(local_path, 'back.bin')).toBe(sha256(LARGE));
  if (folder) expect(hashOf(folder, 'b.bin')).toBe(sha256(LARGE));
}
