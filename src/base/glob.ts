/** Whether the whole of `text` fits `pattern`, where `*` is any run of characters and `?` is one. */
export function globMatches(pattern: string, text: string): boolean {
  let at = 0;
  let star = -1;
  let resume = 0;
  for (let index = 0; index < text.length; ) {
    if (pattern[at] === '*') {
      star = at++;
      resume = index;
    } else if (pattern[at] === '?') {
      at++;
      index += Number(text.codePointAt(index)) > 0xffff ? 2 : 1;
    } else if (pattern[at] === text[index]) {
      at++;
      index++;
    } else if (star < 0) {
      return false;
    } else {
      // Only the last star is ever retried, which keeps the work within pattern length times text length.
      at = star + 1;
      index = ++resume;
    }
  }
  while (pattern[at] === '*') at++;
  return at === pattern.length;
}
