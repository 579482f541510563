import { FieldError, UsageError } from '../base/errors.ts';
import { withoutEmpty } from '../base/json.ts';
import type { OpenServer } from '../engine/operator-actions.ts';
import type { Model } from '../model/model.ts';
import { type Entry, loadServer } from '../protocols/registry.ts';
import type { StoreKind } from '../stores/store.ts';
import { type DataHints, readDataHints } from './data-hints.ts';
import type { PlannerOptions } from './drafting.ts';
import { readFolderHints } from './folder-hints.ts';
import { mentionsIn } from './mentions.ts';
import { takeFiles } from './named-files.ts';
import { type Logins, takeLogins } from './plan-logins.ts';
import { readLogins } from './read-logins.ts';

export interface StorePlan {
  fields: Pick<OpenServer, 'data' | 'on_miss'>;
  logins: Logins['params'];
  /** The part of the sentence that is not about data. */
  rest: string;
}

/** For a store of files, of mail, or with a format of its own. */
function readFileHints(sentence: string, word: string, root: string, store: StoreKind): DataHints {
  const { holds } = store;
  const named =
    typeof holds === 'object'
      ? takeFiles(sentence, word, { endings: holds.endings, root })
      : { files: [], rest: sentence };
  const hints = readFolderHints(named.rest, word, root, store, named.files.length > 0);
  return { ...hints, files: [...named.files, ...hints.files] };
}

/** Who `said` lets in, and what it puts into the server's store. `held` is the data of a server that is running. */
export async function planStore(
  useModel: () => Promise<Model>,
  entry: Entry,
  said: string,
  options: PlannerOptions,
  held?: unknown,
): Promise<StorePlan> {
  const { store, params } = await loadServer(entry);
  const word = mentionsIn(said).find((mention) => mention.entry === entry)?.text ?? '';
  const context = { sentence: said, protocolWord: word, schema: params, log: options.log };
  const { params: logins, rest: sentence } =
    'users' in params.shape ? await takeLogins(useModel, context, options) : { params: {}, rest: said };
  if (!('users' in params.shape) && store && !store.isIncidental && readLogins(said)?.users)
    throw new UsageError(`${entry.name} has no logins.`);
  if (!store) return { fields: {}, logins, rest: sentence };
  const { holds } = store;
  const root = options.root ?? process.cwd();
  const isDatabase = holds === 'tables' || holds === 'keys';
  const { files, wanted, inventsMisses, rest } = isDatabase
    ? readDataHints(sentence, word, root, held !== undefined)
    : readFileHints(sentence, word, root, store);
  const data: unknown[] = [...files];
  // A fault in a file is found before the model is troubled. With no model to ask, the engine's reading is the only one.
  if (isDatabase && (wanted || (rest && files.length > 0))) {
    const { readData } = await import('../stores/data/read.ts');
    const seed = await readData([held ?? [], files].flat(), holds, root, () => {}).catch((error: unknown) => {
      throw error instanceof FieldError ? new UsageError(error.problem) : error;
    });
    const written =
      wanted && (await (await import('./write-data.ts')).writeData(useModel, holds, seed, wanted, options));
    if (written) data.push(written);
  }
  const on_miss = inventsMisses ? ('model' as const) : undefined;
  return {
    fields: withoutEmpty({ data: data.length > 1 ? data : data[0], on_miss }),
    logins,
    rest,
  };
}
