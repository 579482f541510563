import { constants } from '@photostructure/sqlite';

const OPEN_PRAGMAS = new Set([
  'application_id',
  'defer_foreign_keys',
  'foreign_key_check',
  'foreign_key_list',
  'foreign_keys',
  'index_info',
  'index_list',
  'index_xinfo',
  'integrity_check',
  'quick_check',
  'table_info',
  'table_list',
  'table_xinfo',
  'user_version',
]);
const READ_ONLY_PRAGMAS = new Set([
  'collation_list',
  'data_version',
  'encoding',
  'freelist_count',
  'function_list',
  'journal_mode',
  'max_page_count',
  'page_count',
  'page_size',
  'schema_version',
]);
const REFUSED_FUNCTIONS = new Set(['load_extension', 'fts3_tokenizer']);

/** Why untrusted SQL may not take a step that SQLite's authorizer reports, or undefined when it may. */
export function refusalOf(
  statement: string,
  step: number,
  first: string | null,
  second: string | null,
): string | undefined {
  if (step === constants.SQLITE_ATTACH) {
    // A plain VACUUM attaches a nameless temporary database.
    if (first === '' && /^vacuum$/i.test(statement)) return undefined;
    return 'ATTACH and VACUUM INTO are refused, since they reach other files';
  }
  if (step === constants.SQLITE_PRAGMA) {
    const name = String(first).toLowerCase();
    if (OPEN_PRAGMAS.has(name) || (second === null && READ_ONLY_PRAGMAS.has(name))) return undefined;
    return `PRAGMA ${name} is refused. Leave it out`;
  }
  if (step === constants.SQLITE_FUNCTION && REFUSED_FUNCTIONS.has(String(second).toLowerCase())) {
    return `${second}() is refused`;
  }
  return undefined;
}
