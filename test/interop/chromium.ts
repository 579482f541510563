import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { chromium } from 'playwright-core';
import { onTestFinished } from 'vitest';

const QUIET = ['--disable-background-networking', '--disable-component-update', '--disable-sync', '--no-first-run'];

/** A page in a real browser, which resolves no name but localhost. `problems` are its script and policy errors. */
export async function browserPage(options) {
  const executablePath = process.env.PATH.split(delimiter)
    .map((folder) => join(folder, 'chromium'))
    .find(existsSync);
  if (!executablePath) throw new Error('Cannot find chromium. scripts/install-peers.sh installs the peers.');
  const args = [...QUIET, '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost'];
  const browser = await chromium.launch({ executablePath, args });
  onTestFinished(() => browser.close());
  const page = await browser.newPage(options);
  const problems = [];
  page.on('pageerror', ({ message }) => problems.push(message));
  page.on('dialog', (dialog) => problems.push(dialog.message()) && dialog.dismiss());
  page.on('console', (line) => line.text().includes('Content Security Policy') && problems.push(line.text()));
  async function signIn(username, password) {
    await page.getByLabel('Username').fill(username);
    await page.getByLabel('Password').fill(password);
    await page.getByLabel('Password').press('Enter');
  }
  return { page, problems, signIn };
}
