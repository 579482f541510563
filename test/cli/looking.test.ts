import { X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { PROTOCOLS } from '../../src/protocols/registry.ts';
import { fakeOllama } from '../support/fake-ollama.ts';
import { netget } from '../support/programs.ts';

async function output(...args) {
  const { status, stdout, stderr } = await netget(args);
  expect(status, stderr).toBe(0);
  return stdout;
}

test('--list has a row for each protocol', async () => {
  const rows = (await output('--list')).trimEnd().split('\n');
  expect(rows.map((row) => row.split(' ')[0])).toEqual(['PROTOCOL', ...PROTOCOLS.map(({ name }) => name)]);
});

test('--docs prints one page, whatever the case of its name, or all of them', async () => {
  const page = await output('--docs', 'HTTP');
  expect(page).toMatch(/^# http\n[\s\S]*send_http_response/);
  expect(page).not.toContain('# dns');
  expect((await output('--docs')).split('\n')).toEqual(
    expect.arrayContaining(PROTOCOLS.map(({ name }) => `# ${name}`)),
  );
});

test.for([
  ['devices', ['usb_keyboard', 'nfc', 'bluetooth_ble'], 'http'],
  ['Bluetooth', ['bluetooth_ble', 'bluetooth_ble_battery'], 'nfc'],
  ['mail', ['smtp', 'imap', 'pop3'], 'http'],
  ['file-storage', ['ftp', 's3'], 'smtp'],
])("--docs %s lists that family's protocols", async ([family, members, stranger]) => {
  const names = (await output('--docs', family)).split('\n').map((row) => row.split(' ')[0]);
  expect(names).toEqual(expect.arrayContaining(members));
  expect(names).not.toContain(stranger);
});

test('--help and --version print to stdout', async () => {
  const { version } = JSON.parse(readFileSync(new URL('../../package.json', import.meta.url), 'utf8'));
  expect(await output('--help')).toMatch(/^Usage: netget/);
  expect(await output('--version')).toBe(`${version}\n`);
});

test('--doctor says what is there and how to get the rest, and calls no model', async () => {
  const { url, requests } = await fakeOllama([]);
  const report = await output('--doctor', '--ollama-url', url);
  expect(report).toMatch(/^ok +Ollama +fake:latest/m);
  expect(report).toMatch(/^missing +Embedded model +Run "netget --setup embedded"/m);
  expect(requests).toEqual([]);
});

test('--setup ca makes one authority, and prints where its certificate is', async () => {
  const path = (await output('--setup', 'ca')).trimEnd();
  const pem = readFileSync(path, 'utf8');
  expect(new X509Certificate(pem).ca).toBe(true);
  expect(pem).not.toContain('PRIVATE KEY');
  expect(readFileSync((await output('--setup', 'ca')).trimEnd(), 'utf8')).toBe(pem);
});
