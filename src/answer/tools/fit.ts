import { clip } from '../../base/text.ts';

export const MAX_RESULT_LENGTH = 4_000;

/** Text of at most `length` characters, which says so when it is cut. */
export function fit(text: string, length: number = MAX_RESULT_LENGTH, keep: 'start' | 'end' = 'start'): string {
  if (text.length <= length) return text;
  const note = `[cut: this is only the ${keep} of ${text.length} characters]`;
  const room = length - note.length - 2;
  if (keep === 'start') return `${clip(text, room)}\n${note}`;
  return `${note}\n…${text.slice(-room).replace(/^[\udc00-\udfff]/, '')}`;
}
