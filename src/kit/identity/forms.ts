// The forms of a page, as far as a login needs them. No script is run.

const MAX_PAGE_LENGTH = 1024 * 1024;
const TAG = /<(\/?form|input|button)(?=[\s>])((?:"[^"<]*"|'[^'<]*'|[^"'<>])*)>/gi;
const ATTRIBUTE = /([^\s=/]+)(?:\s*=\s*(?:"([^"]*)"|'([^']*)'|(\S*)))?/g;
const ENTITIES: Record<string, string> = { amp: '&', lt: '<', gt: '>', quot: '"', apos: "'" };

export interface Form {
  action: string;
  isPost: boolean;
  /** What a browser would send if nothing were typed. */
  fields: URLSearchParams;
  /** The names of the first input for text, and of the first for a password. */
  nameField?: string;
  passwordField?: string;
}

function decoded(text: string): string {
  return text.replace(/&(?:#(x[\da-f]{1,5}|\d{1,6})|(amp|lt|gt|quot|apos));/gi, (whole, code, name) =>
    code ? String.fromCodePoint(Number(`0${code}`)) : (ENTITIES[name] ?? whole),
  );
}

function attributesIn(text: string): Record<string, string | undefined> {
  return Object.fromEntries(
    [...text.matchAll(ATTRIBUTE)].map(([, name = '', double, single, bare]) => [
      name.toLowerCase(),
      decoded(double ?? single ?? bare ?? ''),
    ]),
  );
}

export function formsIn(html: string): Form[] {
  const forms: Form[] = [];
  let open: Form | undefined;
  let hasButton = false;
  for (const [, written = '', inside = ''] of html.slice(0, MAX_PAGE_LENGTH).matchAll(TAG)) {
    const [tag, given] = [written.toLowerCase(), attributesIn(inside)];
    const { name, value = '' } = given;
    const type = given.type?.toLowerCase() ?? (tag === 'button' ? 'submit' : 'text');
    if (tag === '/form') open = undefined;
    else if (tag === 'form') {
      open = {
        action: given.action ?? '',
        isPost: given.method?.toLowerCase() === 'post',
        fields: new URLSearchParams(),
      };
      hasButton = false;
      forms.push(open);
    } else if (open) {
      // The Enter key presses the first button.
      const isSent =
        type === 'submit' ? !hasButton : !/^(?:checkbox|radio|button|reset)$/.test(type) || 'checked' in given;
      hasButton ||= type === 'submit';
      if (name && isSent) open.fields.append(name, value);
      if (type === 'password') open.passwordField ??= name;
      if (type === 'text' || type === 'email') open.nameField ??= name;
    }
  }
  return forms;
}
