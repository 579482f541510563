// The part of a browser that a login needs: redirects, cookies and forms, within the client's reach.
import type { IncomingHttpHeaders } from 'node:http';
import { clip } from '../../base/text.ts';
import { formatAddress, type Target } from '../../transport/address.ts';
import type { HttpOrigin } from '../../transport/http-client.ts';
import { PeerFault } from '../../wire/fault.ts';
import type { Link } from '../client.ts';
import { basePath, type HttpLink, homeOf, hostHeader, httpOrigin } from '../to-http.ts';
import { type Form, formsIn } from './forms.ts';
import { hostOf } from './visit.ts';

const MAX_HOPS = 12;
const MAX_COOKIES = 64;
const MAX_COOKIE_LENGTH = 4096;

export interface Request {
  url: URL;
  /** With it, the request is a POST. */
  form?: URLSearchParams;
  headers?: Record<string, string>;
}

export interface Page {
  url: URL;
  status: number;
  headers: IncomingHttpHeaders;
  text: string;
}

export interface Login {
  username?: string;
  password?: string;
}

/** Whether a request is the one that a walk ends at. That one is not sent. */
type IsGoal = (request: Request) => boolean;

export function urlFrom(text: unknown, base?: URL | string): URL {
  if (typeof text === 'string' && URL.canParse(text, base?.toString())) return new URL(text, base);
  throw new PeerFault(`${clip(JSON.stringify(text) ?? 'an address that is missing', 100)} is not a URL`);
}

export function targetOf(url: URL): Target {
  const scheme = url.protocol.slice(0, -1);
  if (scheme !== 'http' && scheme !== 'https') throw new PeerFault(`${clip(url.href, 100)} is not an HTTP URL`);
  return {
    scheme,
    host: hostOf(url),
    port: Number(url.port || (scheme === 'http' ? 80 : 443)),
    path: url.pathname + url.search,
  };
}

function submitted({ action, isPost, fields }: Form, page: Page): Request {
  const url = urlFrom(action, page.url);
  if (!isPost) url.search = fields.toString();
  return isPost ? { url, form: fields } : { url };
}

/** What a page says went wrong, after its status. */
export function problemIn({ status, text }: Page): string {
  const said = /role="alert">([^<]{1,300})/
    .exec(text)?.[1]
    ?.replace(/&#(\d{1,3});/g, (_, code) => String.fromCharCode(code));
  return `status ${status}${said ? `: ${said.replace(/\.$/, '')}` : ''}`;
}

export class Browser {
  /** The client's own address as a URL, with no slash at its end. */
  readonly base: string;
  #link: HttpLink & Pick<Link, 'mayReach'>;
  #home: Target;
  #origin: HttpOrigin;
  #elsewhere: HttpOrigin | undefined;
  /** By origin and name. */
  #cookies = new Map<string, string>();

  constructor(link: HttpLink & Pick<Link, 'mayReach'>) {
    this.#link = link;
    this.#home = homeOf(link);
    this.#origin = httpOrigin(link, this.#home);
    this.base = `${this.#home.scheme}://${hostHeader(this.#home)}${basePath(this.#home)}`;
  }

  open(): Promise<void> {
    return this.#origin.open();
  }

  /** A path is added to the client's own. */
  resolve(pathOrUrl: string): URL {
    return urlFrom(/^https?:\/\//i.test(pathOrUrl) ? pathOrUrl : `${this.base}/${pathOrUrl.replace(/^\//, '')}`);
  }

  /** One request. A redirect is not followed. */
  async send({ url, form, headers }: Request): Promise<Page> {
    const [target, home] = [targetOf(url), this.#home];
    const isHome = target.scheme === home.scheme && formatAddress(target) === formatAddress(home);
    if (!isHome && !this.#link.mayReach(target)) throw new Error(`${formatAddress(target)} is not in allow_targets`);
    if (target.scheme === 'http' && home.scheme === 'https') throw new Error(`${url.origin} would not use TLS`);
    const mine = [...this.#cookies].filter(([key]) => key.startsWith(`${url.origin} `)).map(([, cookie]) => cookie);
    const all = {
      Host: hostHeader(target),
      ...(form && { 'Content-Type': 'application/x-www-form-urlencoded' }),
      ...(mine.length > 0 && { Cookie: mine.join('; ') }),
      ...headers,
    };
    this.#elsewhere = isHome ? undefined : httpOrigin(this.#link, target);
    const response = await (this.#elsewhere ?? this.#origin)
      .send({
        method: form ? 'POST' : 'GET',
        path: target.path,
        headers: all,
        body: Buffer.from(form?.toString() ?? ''),
      })
      .finally(() => this.#elsewhere?.close());
    for (const line of response.headers['set-cookie'] ?? []) this.#keepCookie(url, line);
    return { url, status: response.status, headers: response.headers, text: response.body.toString() };
  }

  /** Follows redirects, until a page comes that has no form for the goal. */
  async follow(first: Request, isGoal: IsGoal = () => false): Promise<{ goal: Request } | { page: Page }> {
    for (let request = first, hops = 0; hops < MAX_HOPS; hops++) {
      const page = await this.send(request);
      const { location } = page.headers;
      if (!location || page.status < 300 || page.status > 399) {
        const goal = formsIn(page.text)
          .map((form) => submitted(form, page))
          .find(isGoal);
        return goal ? { goal } : { page };
      }
      request = { url: urlFrom(location, page.url), form: page.status >= 307 ? request.form : undefined };
      if (isGoal(request)) return { goal: request };
    }
    throw new PeerFault(`there are over ${MAX_HOPS} redirects`);
  }

  /** Fills in the login form and agrees to what follows, until the goal. The password is typed once. */
  async logIn(first: Request, { username, password = '' }: Login, isGoal: IsGoal): Promise<Request> {
    for (let request = first, hops = 0, hasTyped = false; hops < MAX_HOPS; hops++) {
      const reached = await this.follow(request, isGoal);
      if ('goal' in reached) return reached.goal;
      const { page } = reached;
      const forms = formsIn(page.text).filter(({ isPost }) => isPost);
      const form = forms.find(({ passwordField }) => passwordField) ?? forms[0];
      if (!form || page.status >= 400 || (form.passwordField && hasTyped))
        throw new Error(`the server refused the login, with ${problemIn(page)}`);
      if (username === undefined) throw new Error('the server asks for a login, and the step has no username');
      if (form.nameField && !hasTyped) form.fields.set(form.nameField, username);
      if (form.passwordField) form.fields.set(form.passwordField, password);
      hasTyped ||= Boolean(form.passwordField);
      request = submitted(form, page);
    }
    throw new PeerFault(`the login has over ${MAX_HOPS} pages`);
  }

  forgetCookies(): void {
    this.#cookies.clear();
  }

  close(): void {
    this.#origin.close();
    this.#elsewhere?.close();
  }

  #keepCookie({ origin }: URL, line: string): void {
    const cookie = String(line.split(';')[0]);
    const key = `${origin} ${cookie.split('=')[0]}`;
    this.#cookies.delete(key);
    const isOver = cookie.indexOf('=') === cookie.length - 1;
    if (isOver || /;\s*max-age=(?:0|-)/i.test(line)) return;
    if (this.#cookies.size < MAX_COOKIES && cookie.length <= MAX_COOKIE_LENGTH) this.#cookies.set(key, cookie);
  }
}
