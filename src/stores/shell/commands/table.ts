import type { Builtin } from '../call.ts';
import { CONDITIONS } from './conditions.ts';
import { CONTENTS } from './contents.ts';
import { CONTROL, runFile } from './control.ts';
import { EDITORS } from './editors.ts';
import { FILES } from './files.ts';
import { FILTERS } from './filters.ts';
import { LISTINGS } from './listings.ts';
import { PRINTING } from './printing.ts';
import { SYSTEM } from './system.ts';

export const COMMANDS: ReadonlyMap<string, Builtin> = new Map(
  [CONDITIONS, CONTENTS, CONTROL, EDITORS, FILES, FILTERS, LISTINGS, PRINTING, SYSTEM].flatMap(Object.entries),
);

/** A command is found under the usual folders too. Any other path names a script in the store. */
export function findCommand(name: string): Builtin | undefined {
  const bare = name.replace(/^(\/usr)?\/s?bin\//, '');
  return COMMANDS.get(bare) ?? (bare.includes('/') ? runFile : undefined);
}
