import { execFileSync } from 'node:child_process';
import { lstatSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { removeStale, writeAtomically } from '../../src/base/files.ts';
import { scratch } from '../support/scratch.ts';

test('a plain file is replaced with no draft left, and can be removed twice', async () => {
  const folder = scratch({ file: 'old' });
  const path = join(folder, 'file');
  await writeAtomically(path, 'new');
  expect([readdirSync(folder), readFileSync(path, 'utf8')]).toEqual([['file'], 'new']);
  await removeStale(path);
  await removeStale(path);
  expect(readdirSync(folder)).toEqual([]);
});

test('a link stays, and its file is emptied and written', async () => {
  const folder = scratch({ file: 'old' });
  const [file, link] = [join(folder, 'file'), join(folder, 'link')];
  symlinkSync(file, link);
  await removeStale(link);
  expect(readFileSync(file, 'utf8')).toBe('');
  await writeAtomically(link, 'new');
  expect([lstatSync(link).isSymbolicLink(), readFileSync(file, 'utf8')]).toEqual([true, 'new']);
});

test('a pipe stays, and carries the content', async () => {
  const pipe = join(scratch(), 'pipe');
  execFileSync('mkfifo', [pipe]);
  await removeStale(pipe);
  const [read] = await Promise.all([readFile(pipe, 'utf8'), writeAtomically(pipe, 'new')]);
  expect([lstatSync(pipe).isFIFO(), read]).toEqual([true, 'new']);
});
