// The manual's pages, and the fenced blocks in them.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const ROOT = fileURLToPath(new URL('../../', import.meta.url));
export const FENCED = /^ *```(.*)\n([\s\S]*?)^ *```$/gm;

export const read = (path) => readFileSync(join(ROOT, path), 'utf8');

export const PAGES = [
  'README.md',
  ...readdirSync(join(ROOT, 'docs'), { recursive: true })
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name.replaceAll('\\', '/')}`),
];

/** A fence such as "yaml file=a.yaml" gives the language yaml and the marks `{ file: 'a.yaml' }`. */
export function blocksOf(page) {
  const text = read(page);
  return [...text.matchAll(FENCED)].map(({ 1: info, 2: code, index }) => {
    const [language, ...words] = info.split(' ');
    const marks = Object.fromEntries(words.map((word) => [...word.split('='), true]));
    return { language, marks, code, place: `${page}:${text.slice(0, index).split('\n').length}` };
  });
}
