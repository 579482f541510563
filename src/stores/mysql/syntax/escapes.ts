/** What a backslash makes of the next character in a string. Any other stands for itself. */
export const ESCAPES: Record<string, string> = {
  0: '\0',
  b: '\b',
  n: '\n',
  r: '\r',
  t: '\t',
  Z: '\x1a',
  '%': '\\%',
  _: '\\_',
};
