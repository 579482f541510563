// What every server must do with the paths in its first example.
import { lstatSync, readdirSync, readFileSync, readlinkSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { exampleActions } from '../../src/manual/protocol-page.ts';
import { PROTOCOLS } from '../../src/protocols/registry.ts';
import { testEngine } from '../support/engine.ts';
import { startNetget } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';
import { placed } from './addresses.ts';

for (const entry of PROTOCOLS.filter(({ local }) => typeof local === 'string')) {
  const [example] = (await entry.about()).default.examples;
  const names = Object.entries(example.server.startup_params)
    .filter(([param]) => param.endsWith('_path'))
    .map(([, path]) => basename(path))
    .sort();
  const serverIn = (folder) => exampleActions(entry.name, placed(example, folder), 0)[0];

  describe(entry.name, () => {
    test('makes its files for its owner alone, and removes them when it closes', async () => {
      const [rig, folder] = [testEngine(), scratch()];
      const { server } = await rig.serve(serverIn(folder));
      expect(server.address.local).toBe(serverIn(folder).startup_params[entry.local]);
      expect(readdirSync(folder).sort()).toEqual(names);
      const made = names.map((name) => lstatSync(join(folder, name))).filter((found) => !found.isSymbolicLink());
      expect(made.filter(({ mode }) => mode & 0o077)).toEqual([]);
      await server.close();
      expect(readdirSync(folder)).toEqual([]);
    });

    test('removes its files when the command is told to stop', async () => {
      const folder = scratch();
      const documents = scratch({ 'server.json': JSON.stringify({ actions: [serverIn(folder)] }) });
      const running = await startNetget(['--no-model', '--load', join(documents, 'server.json')]);
      expect(readdirSync(folder).sort()).toEqual(names);
      running.child.kill('SIGTERM');
      expect([(await running.exited).status, readdirSync(folder)]).toEqual([0, []]);
    });

    test.for(names)('does not replace a file at %s, and leaves nothing else behind', async (name) => {
      const folder = scratch({ [name]: 'precious' });
      await expect(testEngine().serve(serverIn(folder))).rejects.toThrow(`${name} exists and is never replaced`);
      expect([readdirSync(folder), readFileSync(join(folder, name), 'utf8')]).toEqual([[name], 'precious']);
    });

    test.for(names)('does not replace or follow a dangling link at %s', async (name) => {
      const folder = scratch();
      symlinkSync('nowhere', join(folder, name));
      await expect(testEngine().serve(serverIn(folder))).rejects.toThrow('exists and is never replaced');
      expect([readdirSync(folder), readlinkSync(join(folder, name))]).toEqual([[name], 'nowhere']);
    });

    test.for(names)('leaves a file that has taken the place of %s', async (name) => {
      const folder = scratch();
      const { server } = await testEngine().serve(serverIn(folder));
      rmSync(join(folder, name));
      writeFileSync(join(folder, name), 'precious');
      await server.close();
      expect([readdirSync(folder), readFileSync(join(folder, name), 'utf8')]).toEqual([[name], 'precious']);
    });

    test('says so when the folder is missing', async () => {
      const opening = testEngine().serve(serverIn(join(scratch(), 'missing')));
      await expect(opening).rejects.toThrow(/Cannot create .*missing.*: no such file or folder/);
    });
  });
}
