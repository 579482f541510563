#!/usr/bin/env node
// The command's entry. It runs the bundle with the compiled code that the build saved, which halves the time to start.
// Node 20 can do that for CommonJS alone. V8 ignores saved code from another version.
const fs: typeof import('node:fs') = require('node:fs');
const path: typeof import('node:path') = require('node:path');
const vm: typeof import('node:vm') = require('node:vm');

const FOLDER = path.join(__dirname, '..', 'bundle');
const loaded = new Map<string, { exports: unknown; script: import('node:vm').Script }>();

function savedCode(file: string): Buffer | undefined {
  return fs.existsSync(`${file}.code`) ? fs.readFileSync(`${file}.code`) : undefined;
}

function load(name: string): unknown {
  if (!name.startsWith('./')) return require(name);
  const file = path.join(FOLDER, name);
  const known = loaded.get(file);
  if (known) return known.exports;
  const source = `(function (exports, require, module, __filename, __dirname) {${fs.readFileSync(file, 'utf8')}\n})`;
  const chunk = { exports: {}, script: new vm.Script(source, { filename: file, cachedData: savedCode(file) }) };
  loaded.set(file, chunk);
  chunk.script.runInThisContext()(chunk.exports, load, chunk, file, FOLDER);
  return chunk.exports;
}

module.exports = loaded;
load(`./${fs.readFileSync(path.join(FOLDER, 'entry'), 'utf8')}`);
