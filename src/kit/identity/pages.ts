// What a browser is shown. Every text in these pages is escaped, and they load nothing.
import { createHash } from 'node:crypto';
import type { HttpResponse } from '../../transport/http-server.ts';
import { escapeXml } from '../../wire/xml.ts';

type Pairs = Iterable<readonly [name: string, value: string]>;

const SUBMIT = 'HTMLFormElement.prototype.submit.call(document.forms[0])';
const STYLE = [
  ':root{color-scheme:light dark}body{font:16px/1.5 system-ui,sans-serif;max-width:24rem;margin:10vh auto;padding:0 1rem}',
  'label{display:block;margin:1rem 0}input{display:block;width:100%;box-sizing:border-box}input,button{font:inherit;padding:.5rem}',
  'p,dd{overflow-wrap:anywhere}dt{font-weight:600}[role=alert]{border-left:4px solid #c33;padding-left:.75rem}',
].join('');
const hashOf = (text: string): string => `'sha256-${createHash('sha256').update(text).digest('base64')}'`;
export const UNCACHED = { 'Cache-Control': 'no-store', Pragma: 'no-cache' };
const HEADERS = {
  'Content-Type': 'text/html; charset=utf-8',
  'Content-Security-Policy': `default-src 'none'; style-src ${hashOf(STYLE)}; script-src ${hashOf(SUBMIT)}; frame-ancestors 'none'; base-uri 'none'`,
  'Referrer-Policy': 'strict-origin',
  ...UNCACHED,
};

/** `content` is markup. */
export function page(status: number, title: string, content: string): HttpResponse {
  const head = `<meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>${escapeXml(title)}</title><style>${STYLE}</style>`;
  const html = `<!doctype html>\n<html lang="en"><head>${head}</head><body><main><h1>${escapeXml(title)}</h1>\n${content}\n</main></body></html>\n`;
  return { status, headers: { ...HEADERS }, body: Buffer.from(html) };
}

function alert(text: string): string {
  return `<p role="alert">${escapeXml(text)}</p>`;
}

export function problemPage({ status, message }: { status: number; message: string }): HttpResponse {
  return page(status, status === 404 ? 'Not found' : 'That did not work', alert(message));
}

function hiddenInputs(fields: Pairs): string {
  return [...fields]
    .map(([name, value]) => `<input type="hidden" name="${escapeXml(name)}" value="${escapeXml(value)}">\n`)
    .join('');
}

export interface LoginForm {
  /** Who asks, in a sentence. */
  purpose: string;
  /** The form posts to its own URL, and with it the fields that came by POST. */
  carried: Pairs;
  /** With it, the page asks for a device's code too. */
  userCode?: string;
}

export function loginPage({ purpose, carried, userCode }: LoginForm, username = '', problem = ''): HttpResponse {
  const input = (label: string, name: string, value: string, more: string): string =>
    `<label>${label} <input name="${name}" value="${escapeXml(value)}" required ${more}></label>\n`;
  const content = [
    `<p>${escapeXml(purpose)}</p>${problem && alert(problem)}\n<form method="post">\n${hiddenInputs(carried)}`,
    userCode === undefined ? '' : input('Code', 'user_code', userCode, 'type="text" autocomplete="off"'),
    input('Username', 'username', username, 'type="text" autocomplete="username" autocapitalize="none" autofocus'),
    input('Password', 'password', '', 'type="password" autocomplete="current-password"'),
    '<button type="submit">Sign in</button> <button type="submit" name="cancel" value="yes" formnovalidate>Cancel</button>\n</form>',
  ];
  return page(problem ? 403 : 200, 'Sign in', content.join(''));
}

/** Has the browser post `fields` to `url`, which must be an http or https one. */
export function postingPage(url: string, fields: Pairs): HttpResponse {
  const form = `<form method="post" action="${escapeXml(url)}">\n${hiddenInputs(fields)}<button type="submit">Continue</button></form>`;
  return page(200, 'Signing in', `${form}<script>${SUBMIT}</script>`);
}

/** After a POST it is 303, so that no browser sends the password on. */
export function redirect(location: string, isAfterPost: boolean): HttpResponse {
  return { status: isAfterPost ? 303 : 302, headers: { Location: location, ...UNCACHED }, body: Buffer.alloc(0) };
}

export function withQuery(url: string, query: string): string {
  return `${url}${url.includes('?') ? '&' : '?'}${query}`;
}
