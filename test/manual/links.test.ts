import { existsSync } from 'node:fs';
import { join, posix } from 'node:path';
import { expect, test } from 'vitest';
import { FENCED, PAGES, ROOT, read } from './pages.ts';

const prose = (page) => read(page).replace(FENCED, '');

/** As GitHub makes them. */
function anchorsOf(page) {
  return [...prose(page).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\p{L}\d _-]/gu, '')
      .replaceAll(' ', '-'),
  );
}

const links = PAGES.flatMap((page) =>
  [...prose(page).matchAll(/\]\((?!https?:)([^)#\s]*)(?:#([^)\s]*))?\)/g)].map(([, path, anchor]) => ({
    page,
    to: path ? posix.join(posix.dirname(page), path) : page,
    anchor,
  })),
);

test('every link leads to a file, and to a heading in it', () => {
  const isBroken = ({ to, anchor }) => !existsSync(join(ROOT, to)) || (anchor && !anchorsOf(to).includes(anchor));
  expect(links.filter(({ anchor }) => anchor).length).toBeGreaterThan(50);
  expect(links.filter(isBroken)).toEqual([]);
});

test('every page is a link away from the README, or from the table of protocols', () => {
  const listed = links.filter(({ page }) => page.endsWith('README.md')).map(({ to }) => to);
  expect(PAGES.filter((page) => page !== 'README.md' && !listed.includes(page))).toEqual([]);
});
