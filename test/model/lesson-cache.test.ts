import { readdirSync, readFileSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { LessonCache } from '../../src/model/embedded/lesson-cache.ts';
import { scratch } from '../support/scratch.ts';

function stateOf(held) {
  const state = {
    held,
    saveStateToFile: async (path) => writeFileSync(path, state.held),
    async loadStateFromFile(path) {
      state.held = readFileSync(path, 'utf8');
      if (state.held === 'broken') throw new Error('not a state');
    },
    async clearHistory() {
      state.held = '';
    },
  };
  return state;
}

test('a lesson comes back only for the same tokens and the same model', async () => {
  const [folder, state] = [scratch(), stateOf('')];
  await new LessonCache(folder, 'one', 100).keep([1, 2], stateOf('read'));
  expect(await new LessonCache(folder, 'two', 100).restore([1, 2], state)).toBe(false);
  expect(await new LessonCache(folder, 'one', 100).restore([12], state)).toBe(false);
  expect([await new LessonCache(folder, 'one', 100).restore([1, 2], state), state.held]).toEqual([true, 'read']);
});

test('past its size, the lesson that was used longest ago goes', async () => {
  const folder = scratch();
  const cache = new LessonCache(folder, 'one', 10);
  await cache.keep([1], stateOf('aaaa'));
  await cache.keep([2], stateOf('bbbb'));
  for (const name of readdirSync(folder)) utimesSync(join(folder, name), 1, 1);
  await cache.restore([1], stateOf(''));
  await cache.keep([3], stateOf('cccc'));
  expect(
    readdirSync(folder)
      .map((name) => readFileSync(join(folder, name), 'utf8'))
      .sort(),
  ).toEqual(['aaaa', 'cccc']);
});

test('a broken file leaves the model empty, and a folder that cannot be made or a size of 0 keeps nothing', async () => {
  const [folder, state] = [scratch({ file: '' }), stateOf('')];
  await new LessonCache(join(folder, 'file', 'inside'), 'one', 100).keep([1], stateOf('read'));
  await new LessonCache(folder, 'one', 0).keep([1], stateOf('read'));
  expect(readdirSync(folder)).toEqual(['file']);
  const cache = new LessonCache(folder, 'one', 100);
  await cache.keep([1], stateOf('broken'));
  expect([await cache.restore([1], state), state.held]).toEqual([false, '']);
});
