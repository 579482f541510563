import { z } from 'zod';
import { unlessRefused } from '../../stores/tree/file-error.ts';
import { cleanPath } from '../../stores/tree/paths.ts';
import { fileEvents } from '../files/vocabulary.ts';
import { action } from '../vocabulary.ts';

function isCleanPath(path: string): boolean {
  return unlessRefused(() => cleanPath(path)) === path;
}

export const shellParams = {
  hostname: z
    .string()
    .regex(/^[\w.-]{1,64}$/, 'must be a host name')
    .default('server')
    .describe('The name that the shell gives for its machine.'),
  home: z
    .string()
    .refine(isCleanPath, 'must be an absolute path with no / at its end')
    .default('/')
    .describe('The folder of the store that a session starts in. It is made when it is missing.'),
};

/** What a command's event says of the shell. */
export const shellFields = {
  cwd: z.string().describe('The working folder.'),
  files: z.array(z.string()).describe("The first 50 names that the store has there. A folder's ends in /."),
  input: z.string().optional().describe('The first 4 KiB that are piped into the command.'),
};

export const runInShell = action({ about: 'Run it in the built-in shell.', hidden: true });

/** The file events of a server whose main work is commands. */
export function fileEventsBeside(traits: { unplanned?: boolean } = {}): typeof fileEvents {
  const events = Object.entries(fileEvents).map(([id, spec]) => [id, { ...spec, ...traits, onlyByName: true }]);
  return Object.fromEntries(events);
}
