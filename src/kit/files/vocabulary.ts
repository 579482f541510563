// The events of every file server, so that one set of handlers works on all of them.
import { z } from 'zod';
import type { Fields } from '../../base/json.ts';
import { FILE_PROBLEMS, type FileProblem, unlessRefused } from '../../stores/tree/file-error.ts';
import { cleanPath, isName } from '../../stores/tree/paths.ts';
import { encodingField, toBytes } from '../bytes.ts';
import { action, hidden, Invalid, request } from '../vocabulary.ts';

const MAX_ENTRIES = 10_000;

function asPath(text: string): string {
  return unlessRefused(() => cleanPath(text)) ?? text;
}

const where = {
  path: z.string().describe('Absolute, with / between names.'),
  username: hidden(z.string().describe('Empty where nobody has logged in.')),
};
const CHANGES =
  /upload|writ|sav|stor|put|creat|mak|mk|delet|remov|renam|mov|chang|modif|read.?only|full|space|quota|drop|accept/i;
const common = {
  fields: where,
  example: { path: '/name.txt', username: '' },
  one: true,
  keys: ['path'],
  normalize: { path: asPath },
} as const;

const file_error = action({
  about: 'Refuse.',
  fields: { error: z.enum(Object.keys(FILE_PROBLEMS) as [FileProblem, ...FileProblem[]]) },
});
const send_stored = action({ about: "Answer with the store's own.", hidden: true });
const send_file = action({
  about: 'It is a file. Give its whole content.',
  fields: { content: z.string(), encoding: hidden(encodingField) },
  check: ({ content, encoding }) => toBytes(content, encoding, 'content'),
});
const entry = z.strictObject({
  name: z.string().describe("A folder's name ends in /."),
  content: z
    .string()
    .optional()
    .meta({ model: 'required' })
    .describe("A file's whole text, in brief. Empty for a folder."),
  size: hidden(z.int().min(0).optional().describe('For a file whose content is not given here.')),
});
const send_listing = action({
  about: 'It is a folder. Say what it holds.',
  fields: { entries: z.array(entry).max(MAX_ENTRIES) },
  check({ entries }) {
    const bad = entries.findIndex(({ name }) => !isName(name.replace(/^\/|\/$/g, '')));
    if (bad >= 0) throw new Invalid(['entries', bad, 'name'], 'must be one name, with no / inside it');
  },
});
const send_file_info = action({
  about: 'Describe it, without its content.',
  fields: { size: z.int().min(0).default(0), is_folder: z.boolean().default(false) },
  hidden: true,
});
const changes = { accept_change: action({ about: 'Allow it.' }), file_error };

export type ListedEntry = z.output<typeof entry>;

export const fileEvents = {
  file_read: request({ ...common, about: 'A peer reads a file.', answers: { send_file, file_error, send_stored } }),
  file_list: request({
    ...common,
    about: 'A peer lists a folder.',
    example: { path: '/', username: '' },
    answers: { send_listing, file_error, send_stored },
  }),
  file_stat: request({
    cue: /\bstat\b/i,
    ...common,
    about: 'A peer asks what is at a path, if anything.',
    keys: [],
    answers: { send_file, send_listing, file_error, send_file_info, send_stored },
  }),
  file_write: request({
    cue: CHANGES,
    ...common,
    about: 'A peer has uploaded a whole file. It is kept if it is allowed.',
    fields: {
      ...where,
      size: z.int(),
      sha256: hidden(z.string()),
      content: z.string().optional().describe('For a file of up to 64 KiB: its text, or base64 when it is binary.'),
      encoding: hidden(z.enum(['utf8', 'base64']).optional()),
    },
    example: { ...common.example, size: 4, sha256: '0'.repeat(64), content: 'text', encoding: 'utf8' },
    meaning: ({ path, sha256 }: Fields) => ({ path, sha256 }),
    answers: changes,
  }),
  file_remove: request({
    cue: CHANGES,
    ...common,
    about: 'A peer deletes a file or a folder.',
    answers: changes,
  }),
  file_rename: request({
    cue: CHANGES,
    ...common,
    about: 'A peer renames or moves a file or a folder.',
    fields: { ...where, new_path: z.string() },
    example: { ...common.example, new_path: '/other.txt' },
    normalize: { path: asPath, new_path: asPath },
    answers: changes,
  }),
  file_make_folder: request({
    cue: CHANGES,
    ...common,
    about: 'A peer makes a folder.',
    answers: changes,
  }),
};
