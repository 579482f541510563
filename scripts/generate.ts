// Writes the files that follow from the declarations of protocols, actions and flags. With --check, it fails if any is stale.
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { registryIndex } from './registry-index.ts';

const ROOT = new URL('../', import.meta.url);
const PAGES = 'docs/protocols/';
const TABLE = 'README.md';
const checking = process.argv.includes('--check');

/** Null content means that the file should not exist. */
function emit(path: string, content: string | null): void {
  const file = new URL(path, ROOT);
  if ((existsSync(file) ? readFileSync(file, 'utf8') : null) === content) return;
  if (checking) {
    console.error(`${path} is stale. Run "npm run generate".`);
    process.exitCode = 1;
  } else if (content === null) rmSync(file);
  else writeFileSync(file, content);
}

// The rest is made from the registry, so its index comes first.
emit('src/protocols/index.generated.ts', await registryIndex());
const { PROTOCOLS } = await import('../src/protocols/registry.ts');
const { protocolPage } = await import('../src/manual/protocol-page.ts');
const { actionsPage } = await import('../src/manual/actions-page.ts');
const { documentSchema } = await import('./document-schema.ts');

mkdirSync(new URL(PAGES, ROOT), { recursive: true });
for (const entry of PROTOCOLS) emit(`${PAGES}${entry.name}.md`, await protocolPage(entry));
for (const file of readdirSync(new URL(PAGES, ROOT))) {
  if (file !== TABLE && !PROTOCOLS.some(({ name }) => file === `${name}.md`)) emit(PAGES + file, null);
}
emit('src/library/protocols.generated.ts', await (await import('./library-types.ts')).libraryTypes());
emit(PAGES + TABLE, await (await import('./protocol-table.ts')).protocolTable());
emit('docs/flags.md', (await import('./flags-page.ts')).flagsPage());
emit('docs/actions.md', actionsPage());
emit('docs/document.schema.json', await documentSchema());
