// Paths in a file store. None of them ever names a file of the host.
import { FileError } from './file-error.ts';

const MAX_NAME_BYTES = 255;
const MAX_PATH_BYTES = 4096;
const MAX_DEPTH = 64;

/** With no control characters, a name is safe in a line of any listing. */
export function isName(name: string): boolean {
  return /^(?!\.\.?$)[^/\p{Cc}\p{Cs}\ufffe\uffff]+$/u.test(name) && Buffer.byteLength(name) <= MAX_NAME_BYTES;
}

/** The absolute path with no `.`, `..` or empty names. Above the root is the root. */
export function cleanPath(path: string, from = '/'): string {
  const names: string[] = [];
  if (path.length > 4 * MAX_PATH_BYTES) throw new FileError('bad_name');
  for (const name of (path.startsWith('/') ? path : `${from}/${path}`).split('/')) {
    if (name === '..') names.pop();
    else if (name !== '' && name !== '.') names.push(name);
  }
  const clean = `/${names.join('/')}`;
  if (names.length > MAX_DEPTH || Buffer.byteLength(clean) > MAX_PATH_BYTES || !names.every(isName))
    throw new FileError('bad_name');
  return clean;
}

export function namesOf(path: string): string[] {
  return path === '/' ? [] : path.slice(1).split('/');
}

export function parentOf(path: string): string {
  return path.slice(0, path.lastIndexOf('/')) || '/';
}

export function nameOf(path: string): string {
  return path.slice(path.lastIndexOf('/') + 1);
}

export function childOf(folder: string, name: string): string {
  return folder === '/' ? `/${name}` : `${folder}/${name}`;
}

export function isInside(path: string, folder: string): boolean {
  return path !== folder && path.startsWith(folder === '/' ? '/' : `${folder}/`);
}
