// A spec's files: where each part is written, and what each $ref leads to.
import { dirname, join } from 'node:path';
import { messageOf, type Path, type RunError } from '../../../base/errors.ts';
import { type Fields, isFields } from '../../../base/json.ts';
import { readSource, type Source, sourceFault } from '../../../base/source.ts';
import { documentsIn, type SourceDocument } from '../../../base/source-documents.ts';
import { clip } from '../../../base/text.ts';
import { isBeside } from '../../../kit/given-source.ts';
import { atPointer, type Follow } from '../../../kit/schema-view.ts';

const MAX_FILES = 1000;
const MAX_HOPS = 32;

export async function soleDocument(source: Source): Promise<SourceDocument> {
  const [document, other] = await documentsIn(source);
  if (!document) throw sourceFault(source, 1, 'it is empty');
  if (other) throw other.fault([], 'a spec is one document. Remove the --- before this');
  return document;
}

export class Documents {
  readonly root: unknown;
  #main: SourceDocument;
  #mainFile: string | undefined;
  #files = new Map<string, SourceDocument>();
  #places = new WeakMap<object, { document: SourceDocument; parent?: object; key?: string | number }>();
  /** An example may hold a `$ref` that is only data, so a bad one is a fault only once it is followed. */
  #targets = new WeakMap<object, { value: unknown } | { problem: string }>();

  private constructor(main: SourceDocument, file: string | undefined) {
    this.root = main.value;
    this.#main = main;
    this.#mainFile = file;
  }

  /** Only a spec that has a `file` may refer to others. */
  static async load(main: SourceDocument, file?: string): Promise<Documents> {
    const documents = new Documents(main, file);
    documents.#files.set(join(file ?? ''), main);
    for (const [name, document] of documents.#files) {
      for (const reference of documents.#index(document))
        documents.#targets.set(reference, await documents.#find(String(reference.$ref), name, document));
    }
    return documents;
  }

  readonly follow: Follow = (reference) => {
    const target = this.#targets.get(reference) ?? { problem: 'must be text' };
    if ('value' in target) return target.value;
    throw this.fault(reference, ['$ref'], `$ref ${clip(JSON.stringify(reference.$ref), 200)} ${target.problem}`);
  };

  /** The object at `key` of `holder`, past any references. It may be absent, and then it is empty. */
  part(holder: object, key: string | number): Fields {
    let value = (holder as Fields)[key] ?? {};
    for (let hops = 0; isFields(value) && value.$ref !== undefined; hops++) {
      if (hops === MAX_HOPS) throw this.fault(holder, [key], 'this $ref leads in a circle');
      value = this.follow(value) ?? false;
    }
    if (!isFields(value))
      throw this.fault(holder, [key], `${typeof key === 'number' ? 'this' : key} must be an object`);
    return value;
  }

  /** The objects in the list at `key` of `holder`. */
  parts(holder: Fields, key: string): Fields[] {
    const list = holder[key] ?? [];
    if (!Array.isArray(list)) throw this.fault(holder, [key], `${key} must be a list`);
    return list.map((_, index) => this.part(list, index));
  }

  fault(node: object, inner: Path, problem: string): RunError {
    const path = [...inner];
    let place = this.#places.get(node);
    for (; place?.parent; place = this.#places.get(place.parent)) path.unshift(place.key ?? '');
    return (place?.document ?? this.#main).fault(path, problem);
  }

  /** Notes the place of each part, and gives the references. */
  #index(document: SourceDocument): Fields[] {
    const references: Fields[] = [];
    const visit = (node: unknown, parent?: object, key?: string | number): void => {
      if (typeof node !== 'object' || node === null) return;
      this.#places.set(node, { document, parent, key });
      if (isFields(node) && typeof node.$ref === 'string') references.push(node);
      for (const [inner, child] of Array.isArray(node) ? node.entries() : Object.entries(node))
        visit(child, node, inner);
    };
    visit(document.value);
    return references;
  }

  async #find(
    reference: string,
    from: string,
    home: SourceDocument,
  ): Promise<{ value: unknown } | { problem: string }> {
    const [written = '', fragment = ''] = reference.split('#');
    let document = home;
    if (written) {
      if (/^(?:[a-z][\w+.-]*:|[/\\])/i.test(written))
        return { problem: 'is a URL or an absolute path, and none is fetched. Save it beside the spec' };
      if (!this.#mainFile) return { problem: 'names a file, which only a spec in a file of its own may do' };
      const name = join(dirname(from), written.replaceAll('%20', ' '));
      if (!(await isBeside(name, this.#mainFile))) return { problem: "is outside the spec's folder" };
      if (this.#files.size >= MAX_FILES) return { problem: `would make over ${MAX_FILES} files` };
      try {
        document = this.#files.get(name) ?? (await soleDocument(await readSource(name, name)));
      } catch (error) {
        return { problem: `cannot be used: ${messageOf(error).replace(/\.$/, '')}` };
      }
      this.#files.set(name, document);
    }
    const value = atPointer(document.value, fragment);
    return value === undefined ? { problem: 'leads nowhere' } : { value };
  }
}
