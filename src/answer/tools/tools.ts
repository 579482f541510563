import { z } from 'zod';
import { messageOf, RunError } from '../../base/errors.ts';
import type { Fields } from '../../base/json.ts';
import type { MaybeAsync } from '../../base/maybe-async.ts';
import { plural } from '../../base/text.ts';
import { type ActionSpec, action, hidden } from '../../kit/vocabulary.ts';
import type { QueryResult, Resources } from '../resources.ts';
import { fit, MAX_RESULT_LENGTH } from './fit.ts';
import { generateRandom, RANDOM_FIELDS } from './random.ts';
import { excerpt, READ_FILE_FIELDS } from './read-file.ts';

export interface Tool extends ActionSpec {
  /** `args` have passed `schema`. It rejects with a message that is fit to show the model. */
  run(args: Fields, resources: Resources, signal: AbortSignal): Promise<string>;
}

function tool<F extends z.ZodRawShape>(
  about: string,
  fields: F,
  run: (args: z.output<z.ZodObject<F>>, resources: Resources, signal: AbortSignal) => MaybeAsync<string>,
): Tool {
  return {
    ...action({ about, fields }),
    async run(args, resources, signal) {
      signal.throwIfAborted();
      return fit(await run(args as z.output<z.ZodObject<F>>, resources, signal));
    },
  };
}

function jsonLines(items: readonly unknown[]): string {
  return items.map((item) => JSON.stringify(item)).join('\n');
}

/** The counts come first, so that they survive a cut. */
function describeResult({ columns, rows, changes, last_insert_id }: QueryResult): string {
  const changed = `${plural(changes, 'row')} changed${last_insert_id ? `, last_insert_id ${last_insert_id}` : ''}.`;
  if (columns.length === 0) return changed;
  const heading = `${changes > 0 ? `${changed} ` : ''}${plural(rows.length, 'row')} of ${JSON.stringify(columns)}`;
  return `${heading}\n${jsonLines(rows)}`.trimEnd();
}

/** What a model may call before it answers. Each reaches only what its `Resources` hold. */
export const TOOLS: Record<string, Tool> = {
  read_file: tool('Read one of your files.', READ_FILE_FIELDS, async (args, resources, signal) =>
    excerpt(await resources.readText(args.path), args, signal),
  ),

  web_search: tool('Search the web.', { query: z.string().min(1).max(400) }, async ({ query }, resources, signal) => {
    if (!resources.search) throw new RunError('Web search is off. The operator turns it on with --web-search.');
    const results = await resources.search(query, signal);
    return (
      results.map(({ title, url, snippet }) => `${title}\n${url}\n${snippet}`).join('\n\n') || 'Nothing was found.'
    );
  }),

  read_documentation: tool(
    "Read a protocol's documentation.",
    { protocols: z.array(z.string().min(1).max(64)).min(1).max(5) },
    async ({ protocols }, resources) => {
      const pages = await Promise.all(protocols.map((name) => resources.documentation(name).catch(messageOf)));
      const share = Math.floor((MAX_RESULT_LENGTH + 2) / pages.length) - 2;
      return pages.map((page) => fit(page, share)).join('\n\n');
    },
  ),

  execute_sql: tool(
    'Run SQL on a SQLite database.',
    {
      database_id: z.union([z.int(), z.string()]),
      query: z.string().min(1),
      params: hidden(z.union([z.array(z.unknown()), z.record(z.string(), z.unknown())]).optional()),
    },
    async ({ database_id, query, params }, resources, signal) =>
      describeResult(await resources.query(database_id, query, params, signal)),
  ),

  list_databases: tool(
    'List your databases.',
    {},
    (_, resources) => jsonLines(resources.databases()) || 'There are no databases.',
  ),

  list_tasks: tool(
    'List your scheduled tasks.',
    {},
    (_, resources) => jsonLines(resources.tasks()) || 'There are no tasks.',
  ),

  generate_random: tool('Get a truly random value.', RANDOM_FIELDS, generateRandom),
};
