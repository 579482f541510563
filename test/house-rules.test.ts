import { readdirSync, readFileSync } from 'node:fs';
import { posix } from 'node:path';
import { expect, test } from 'vitest';

const LAYERS = [
  'index.ts',
  'library',
  'cli',
  'tui',
  'mcp',
  'desk',
  'plugins',
  'manual',
  'planner',
  'engine',
  'answer',
  'model',
  'protocols',
  'kit',
  'stores',
  'transport',
  'wire',
  'base',
];
const SOURCE = new URL('../src/', import.meta.url);

const files = readdirSync(SOURCE, { recursive: true })
  .map((name) => name.replaceAll('\\', '/'))
  .filter((name) => name.endsWith('.ts'));

function relativeImports(text) {
  return [...text.matchAll(/\b(?:from|import)\s*\(?\s*['"`](\.[^'"`]*)['"`]/g)].map((match) => match[1]);
}

const imports = files.flatMap((from) =>
  relativeImports(readFileSync(new URL(from, SOURCE), 'utf8')).map((path) => ({
    from,
    to: posix.join(posix.dirname(from), path),
  })),
);
const layerOf = (file) => LAYERS.indexOf(file.split('/')[0]);
const protocolOf = (file) => /^protocols\/[^/]+\/[^/]+\//.exec(file)?.[0];

test('the scan sees static, type, bare and dynamic imports', () => {
  const text = `import { a } from './a.ts'; import type { B } from '../b.ts'; import './c.ts';
    export * from './d.ts'; await import(\n'./e.ts'); import { z } from 'zod';`;
  expect(relativeImports(text)).toEqual(['./a.ts', '../b.ts', './c.ts', './d.ts', './e.ts']);
  expect(imports).toContainEqual({ from: 'cli/main.ts', to: 'cli/run.ts' });
});

test('every source file is in a layer', () => {
  expect(files.filter((file) => layerOf(file) < 0)).toEqual([]);
});

test('imports run down the layers and never up', () => {
  expect(imports.filter(({ from, to }) => layerOf(to) < layerOf(from))).toEqual([]);
});

test("a protocol imports no other protocol's folder", () => {
  const crossing = ({ from, to }) => protocolOf(from) && protocolOf(to) && protocolOf(from) !== protocolOf(to);
  expect(imports.filter(crossing)).toEqual([]);
});

test("a file's name says its job", () => {
  expect(files.filter((file) => /(^|[/-])(utils?|helpers?|common|manager)(\.ts$|\/)/.test(file))).toEqual([]);
});
