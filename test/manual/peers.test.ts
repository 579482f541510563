// The table of protocols names real peers. Each must be run by an interop test of that protocol.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { PROTOCOLS } from '../../src/protocols/registry.ts';
import { ROOT, read } from './pages.ts';

/** What a test runs or imports, for a peer whose name is not that. */
const RUN_AS = {
};

/** Without comments and titles, which can name a program that is never run. */
const codeOf = (file) =>
  read(`test/interop/${file}`)
    .replace(/^\s*(?:\/\/|\/?\*|# ).*/gm, '')
    .replace(/\b(?:test|describe)\(\s*(['"`]).*?\1/g, '');

const files = readdirSync(join(ROOT, 'test/interop')).filter((name) => /\.(?:ts|py)$/.test(name));
const rigs = files.filter((name) => !name.endsWith('.test.ts') && name !== 'peers.ts' && name !== 'lab.ts');

function withItsRigs(file, seen = new Set()) {
  seen.add(file);
  const code = codeOf(file);
  return [code, ...rigs.flatMap((rig) => (code.includes(rig) && !seen.has(rig) ? withItsRigs(rig, seen) : []))].join('\n');
}

const suites = files.filter((name) => name.endsWith('.test.ts') && name !== 'manual.test.ts').map((name) => withItsRigs(name));

function isRun(protocol, peer) {
  const opens = new RegExp(`['"\`]${protocol.replace('bluetooth_ble_', '(?:bluetooth_ble_)?')}['"\`]`);
  const words = (RUN_AS[peer] ?? peer).match(/[\w.-]+/g).map((word) => new RegExp(`(?<![a-z])${word}(?![a-z])`, 'i'));
  return suites.some((code) => opens.test(code) && words.every((word) => word.test(code)));
}

test('each peer that a protocol names is run by an interop test of that protocol', async () => {
  const unproven = [];
  for (const { name, about } of PROTOCOLS) {
    const peers = Object.values((await about()).default.peers).flat();
    unproven.push(...peers.filter((peer) => !isRun(name, peer)).map((peer) => `${name}: ${peer}`));
  }
  expect(unproven).toEqual([]);
});

test("another protocol's peer is no evidence", () => {
  expect([isRun('mqtt', 'mosquitto'), isRun('finger', 'mosquitto')]).toEqual([true, false]);
});
