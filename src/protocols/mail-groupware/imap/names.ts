// Mailbox names: modified UTF-7 (RFC 3501, 5.1.3), and the wildcards of LIST.

export function encodeName(name: string): string {
  const shifted = (run: string): string =>
    Buffer.from(run, 'utf16le').swap16().toString('base64').replaceAll('/', ',').replaceAll('=', '');
  return name.replace(/&|[^ -~]+/g, (run) => `&${run === '&' ? '' : shifted(run)}-`);
}

/** What is not modified UTF-7, such as a bare & or UTF-8, stands for itself. */
export function decodeName(written: string): string {
  return written.replace(/&([A-Za-z\d+,]*)-/g, (whole, digits: string) => {
    const bytes = Buffer.from(digits.replaceAll(',', '/'), 'base64');
    const text = digits ? (bytes.length % 2 === 0 ? bytes.swap16().toString('utf16le') : '') : '&';
    return encodeName(text) === whole ? text : whole;
  });
}

/** `*` is any run of characters, and `%` any within one level. The work is the product of the two lengths. */
export function nameMatches(pattern: string, name: string): boolean {
  const reached = new Uint8Array(name.length + 1).fill(1, 0, 1);
  for (const mark of pattern.split('')) {
    if (mark === '*' || mark === '%') {
      for (let at = 0; at < name.length; at++)
        if (reached[at] && (mark === '*' || name[at] !== '/')) reached[at + 1] = 1;
    } else {
      for (let at = name.length; at >= 0; at--) reached[at] = name[at - 1] === mark ? Number(reached[at - 1]) : 0;
    }
  }
  return reached[name.length] === 1;
}
