export const SYSTEM_FLAGS = ['\\Answered', '\\Flagged', '\\Deleted', '\\Seen', '\\Draft'];
export const MAX_FLAGS = 32;

/** A system flag, or a keyword, which is an IMAP atom. */
export const FLAG = /^(?:\\(?:answered|flagged|deleted|seen|draft)|[!#$&'+-[^-z|}~]{1,64})$/i;

export function hasFlag(flags: readonly string[], wanted: string): boolean {
  return flags.some((flag) => flag.toLowerCase() === wanted.toLowerCase());
}

/** Each flag once, with the system's first and in their usual spelling. */
export function tidyFlags(flags: readonly string[]): string[] {
  const keywords = new Map<string, string>();
  for (const flag of flags)
    if (flag[0] !== '\\' && !keywords.has(flag.toLowerCase())) keywords.set(flag.toLowerCase(), flag);
  return [...SYSTEM_FLAGS.filter((flag) => hasFlag(flags, flag)), ...keywords.values()];
}
