import { FieldError, UsageError } from '../base/errors.ts';
import { withoutEmpty } from '../base/json.ts';
import type { OpenServer } from '../engine/operator-actions.ts';
import type { Model } from '../model/model.ts';
import { type Entry, loadServer } from '../protocols/registry.ts';
import { type DataHints, readDataHints } from './data-hints.ts';
import type { PlannerOptions } from './drafting.ts';
import { readFolderHints } from './folder-hints.ts';
import { mentionsIn } from './mentions.ts';
import { takeFiles } from './named-files.ts';

export interface StorePlan {
  fields: Pick<OpenServer, 'data' | 'on_miss'>;
  users: DataHints['users'] | undefined;
  /** The part of the sentence that is not about data. */
  rest: string;
}

/** What `sentence` puts into the server's store. `held` is the data of a server that is running. */
export async function planStore(
  useModel: () => Promise<Model>,
  entry: Entry,
  sentence: string,
  options: PlannerOptions,
  held?: unknown,
): Promise<StorePlan> {
  const { store, params } = await loadServer(entry);
  if (!store) return { fields: {}, users: undefined, rest: sentence };
  const { holds } = store;
  const root = options.root ?? process.cwd();
  const word = mentionsIn(sentence).find((mention) => mention.entry === entry)?.text ?? '';
  const named =
    typeof holds === 'object'
      ? takeFiles(sentence, word, { endings: holds.endings, root })
      : { files: [], rest: sentence };
  const { users, files, wanted, inventsMisses, rest } =
    holds === 'tables' || holds === 'keys'
      ? readDataHints(sentence, word, root, held !== undefined)
      : readFolderHints(named.rest, word, root, store, named.files.length > 0);
  const hasLogins = Object.keys(users).length > 0;
  if (hasLogins && !('users' in params.shape)) throw new UsageError(`${entry.name} has no logins.`);
  options.log.secrets.addFrom({ users });
  const data: unknown[] = [...named.files, ...files];
  // A fault in a file is found before the model is troubled. With no model to ask, the engine's reading is the only one.
  if ((holds === 'tables' || holds === 'keys') && (wanted || (rest && files.length > 0))) {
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
    users: hasLogins ? users : undefined,
    rest,
  };
}
