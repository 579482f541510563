import { COMMANDS } from '../../stores/shell/commands/table.ts';
import { unlessRefused } from '../../stores/tree/file-error.ts';
import { cleanPath } from '../../stores/tree/paths.ts';
import type { FileStore } from '../../stores/tree/store.ts';

/** What the store itself has in a folder, with / after a folder's name. No handler or model is asked. */
export function namesIn(store: FileStore, path: string, from = '/'): string[] {
  const entries = unlessRefused(() => store.list(cleanPath(path, from))) ?? [];
  return entries.map(({ name, isFolder }) => (isFolder ? `${name}/` : name));
}

/** What Tab adds to `text`: as much as all the commands or names that fit have in common. */
export function completion(text: string, store: FileStore, folder: string): string {
  const word = text.slice(text.lastIndexOf(' ') + 1);
  const start = word.slice(word.lastIndexOf('/') + 1);
  const isCommand = word === text.trimStart() && start === word;
  const names = isCommand ? [...COMMANDS.keys()] : namesIn(store, word.slice(0, word.length - start.length), folder);
  const [first, ...others] = names.filter((name) => name.startsWith(start));
  if (first === undefined) return '';
  let shared = first;
  for (const other of others) while (!other.startsWith(shared)) shared = shared.slice(0, -1);
  const added = shared.slice(start.length).replace(/[ "#$&'()*;<>?[\\`|]/g, '\\$&');
  return others.length === 0 && !first.endsWith('/') ? `${added} ` : added;
}
