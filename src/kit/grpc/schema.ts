// .proto files with all that they import, linked into descriptors.
import { realpath } from 'node:fs/promises';
import { basename, dirname, join, relative, resolve, sep } from 'node:path';
import { create, createFileRegistry, type DescFile, type FileRegistry } from '@bufbuild/protobuf';
import { nestedTypes } from '@bufbuild/protobuf/reflect';
import * as wkt from '@bufbuild/protobuf/wkt';
import { messageOf, RunError } from '../../base/errors.ts';
import { isFile } from '../../base/files.ts';
import { readSource, type Source } from '../../base/source.ts';
import { type Kind, type ProtoFile, parseProto } from './proto-file.ts';

const MAX_FILES = 1000;
const IMPORT_NAME = /^(?:[\w-][\w.-]*\/)*[\w.-]+\.proto$/;
const WELL_KNOWN = new Map(
  Object.entries(wkt)
    .filter(([name]) => name.startsWith('file_google_'))
    .map(([, file]) => [(file as DescFile).proto.name, file as DescFile]),
);

/** An import's name starts from the file's own folder or from one above it, up to the working folder. */
async function findImport(name: string, path: string): Promise<string | undefined> {
  if (!IMPORT_NAME.test(name)) return undefined;
  for (let folder = dirname(resolve(path)); ; folder = dirname(folder)) {
    const candidate = join(folder, name);
    if (isFile(candidate))
      return (await realpath(candidate)).startsWith((await realpath(folder)) + sep) ? candidate : undefined;
    if (!folder.startsWith(process.cwd() + sep)) return undefined;
  }
}

class Linker {
  /** Each comes after those that it imports. */
  readonly files: wkt.FileDescriptorProto[] = [];
  #types = new Map<string, { kind: Kind; file: string }>();
  #seen = new Set<string>();
  #missing: string[] = [];

  /** `path` is that of the first file, and is absent for text, which can import only the well-known types. */
  async add(source: Source, name: string, path?: string): Promise<void> {
    if (this.#seen.add(name).size > MAX_FILES) throw new RunError(`${source.name} imports over ${MAX_FILES} files.`);
    const file = parseProto(source, name);
    for (const wanted of file.imports) {
      const known = WELL_KNOWN.get(wanted.name);
      const found = !known && !this.#seen.has(wanted.name) && path && (await findImport(wanted.name, path));
      if (known) this.#addKnown(known);
      else if (found) await this.add(await readSource(found, relative('', found)), wanted.name, path);
      // A file that only declares options, as google/api's do, is not missed.
      else if (!this.#seen.has(wanted.name)) this.#missing.push(wanted.name);
      else if (!this.files.some((done) => done.name === wanted.name))
        throw wanted.fault(`${wanted.name} imports itself`);
    }
    this.#link(file);
    this.files.push(file.descriptor);
  }

  declares(name: string): boolean {
    return this.#types.has(`.${name}`);
  }

  #addKnown(file: DescFile): void {
    const { name } = file.proto;
    if (this.#seen.has(name)) return;
    this.#seen.add(name);
    for (const other of file.dependencies) this.#addKnown(other);
    for (const { kind, typeName } of nestedTypes(file))
      if (kind === 'message' || kind === 'enum') this.#types.set(`.${typeName}`, { kind, file: name });
    this.files.push(file.proto);
  }

  #link({ descriptor, declared, references }: ProtoFile): void {
    const fullName = (...parts: string[]): string =>
      parts
        .filter(Boolean)
        .map((part) => `.${part}`)
        .join('');
    for (const { name, kind, fault } of declared) {
      if (this.#types.has(fullName(descriptor.package, name))) throw fault(`${name} is declared twice`);
      this.#types.set(fullName(descriptor.package, name), { kind, file: descriptor.name });
    }
    // Only what is used counts as imported, so that no peer is told of a file that it cannot get.
    const used = new Set<string>();
    for (const { name, scope, link, fault } of references) {
      const scopes = fullName(descriptor.package, scope).split('.');
      const candidates =
        name[0] === '.' ? [name] : scopes.map((_, at) => `${scopes.slice(0, scopes.length - at).join('.')}.${name}`);
      const full = candidates.find((one) => (this.#types.get(one)?.kind ?? 'service') !== 'service');
      const type = full && this.#types.get(full);
      const hint = this.#missing.length > 0 ? `. It may be in ${this.#missing.join(' or ')}, which was not found` : '';
      if (!type) throw fault(`there is no type ${name}${hint}`);
      link(full, type.kind);
      used.add(type.file);
    }
    descriptor.dependency = [...used].filter((name) => name !== descriptor.name);
  }
}

export function registryOf(file: wkt.FileDescriptorProto[]): FileRegistry {
  return createFileRegistry(create(wkt.FileDescriptorSetSchema, { file }));
}

/** A file that comes with a server, under the name of the service that it declares. */
export type BuiltIn = Record<string, Source>;

/** Rejects with a RunError that names the file and the line. A built-in service yields to the source's own. */
export async function loadSchema(
  source: Source | undefined,
  isOnDisk: boolean,
  builtIn: BuiltIn = {},
): Promise<FileRegistry> {
  const linker = new Linker();
  if (source)
    await linker.add(source, isOnDisk ? basename(source.name) : 'schema.proto', isOnDisk ? source.name : undefined);
  for (const [service, file] of Object.entries(builtIn))
    if (!linker.declares(service)) await linker.add(file, file.name);
  try {
    return registryOf(linker.files);
  } catch (error) {
    throw new RunError(`${source?.name}: ${messageOf(error)}.`);
  }
}
