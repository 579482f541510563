// A provider as its client sees it: its metadata, its endpoints and its ID tokens.
import type { JSONWebKeySet } from 'jose';
import { messageOf } from '../../base/errors.ts';
import { type Fields, isFields, nestsDeeperThan, tryJson, withoutEmpty } from '../../base/json.ts';
import { clip } from '../../base/text.ts';
import { PeerFault } from '../../wire/fault.ts';
import { type Browser, type Page, urlFrom } from '../identity/browser.ts';
import type { OAuthLink } from './client-vocabulary.ts';
import { accessHash } from './minting.ts';
import { ENDPOINTS, type Endpoint, OAUTH_METADATA, OPENID_METADATA } from './paths.ts';

const MAX_JSON_DEPTH = 32;
const MAX_KEYS = 64;
const CLOCK_SKEW_SECS = 60;
/** With no `none`, and no HMAC, whose key would be one that is published. */
const ALGORITHMS = ['RS', 'PS', 'ES'].flatMap((family) => [256, 384, 512].map((bits) => `${family}${bits}`));
const AS_JSON = { Accept: 'application/json' };

export interface Credentials {
  client_id: string;
  client_secret?: string;
}

export function jsonIn({ text }: Page): Fields | undefined {
  const value = tryJson(text);
  return isFields(value) && !nestsDeeperThan(value, MAX_JSON_DEPTH) ? value : undefined;
}

export function textOf(value: unknown): string | undefined {
  return typeof value === 'string' && value ? value : undefined;
}

export function formOf(fields: Record<string, string | undefined>): URLSearchParams {
  return new URLSearchParams(withoutEmpty(fields) as Record<string, string>);
}

export class Remote {
  #link: OAuthLink;
  #browser: Browser;
  #isOpenId: boolean;
  #discovered: { page: Page; metadata: Fields | undefined } | undefined;

  constructor(link: OAuthLink, browser: Browser, isOpenId: boolean) {
    this.#link = link;
    this.#browser = browser;
    this.#isOpenId = isOpenId;
  }

  /** What the metadata says, if it has been fetched and there is any. */
  get metadata(): Fields | undefined {
    return this.#discovered?.metadata;
  }

  async discover(): Promise<Page> {
    if (this.#discovered) return this.#discovered.page;
    const { base } = this.#browser;
    const get = (url: string): Promise<Page> => this.#browser.send({ url: urlFrom(url), headers: AS_JSON });
    const own = this.#isOpenId ? undefined : await get(base.replace(/^\w+:\/\/[^/]+/, `$&${OAUTH_METADATA}`));
    const page = own?.status === 200 ? own : await get(base + OPENID_METADATA);
    const metadata = page.status === 200 ? jsonIn(page) : undefined;
    if (!metadata && this.#isOpenId)
      throw new PeerFault(`${page.url} is no discovery document, with status ${page.status}`);
    const { issuer } = this.#link.params;
    const named = textOf(metadata?.issuer) ?? '';
    if (metadata && (issuer ? named !== issuer : named.replace(/\/$/, '') !== base))
      throw new PeerFault(
        `discovery names the issuer "${clip(named, 200)}", and not "${issuer ?? base}"; set issuer if that is right`,
      );
    this.#discovered = { page, metadata };
    return page;
  }

  async endpoint(name: Endpoint): Promise<URL> {
    const { token_url, authorize_url } = this.#link.params;
    const given = name === 'token_endpoint' ? token_url : name === 'authorization_endpoint' ? authorize_url : undefined;
    if (!given || this.#isOpenId) await this.discover();
    if (given || !this.metadata) return this.#browser.resolve(given ?? ENDPOINTS[name]);
    if (!this.metadata[name]) throw new Error(`the server has no ${name}`);
    return urlFrom(this.metadata[name]);
  }

  async post(
    name: Endpoint,
    fields: Record<string, string | undefined>,
    { client_id, client_secret }: Credentials,
  ): Promise<Page> {
    const url = await this.endpoint(name);
    if (client_secret === undefined || this.#link.params.client_auth === 'post')
      return this.#browser.send({ url, form: formOf({ ...fields, client_id, client_secret }), headers: AS_JSON });
    const pair = [client_id, client_secret].map((part) => formOf({ v: part }).toString().slice(2)).join(':');
    const Authorization = `Basic ${Buffer.from(pair).toString('base64')}`;
    return this.#browser.send({ url, form: formOf(fields), headers: { ...AS_JSON, Authorization } });
  }

  /** Its claims (OpenID Connect Core, 3.1.3.7). The keys are fetched each time, so a rotation is never missed. */
  async checkIdToken(token: string, terms: { clientId: string; accessToken: string; nonce?: string }): Promise<Fields> {
    const { keys } = jsonIn(await this.#browser.send({ url: await this.endpoint('jwks_uri'), headers: AS_JSON })) ?? {};
    const { createLocalJWKSet, jwtVerify } = await import('jose');
    try {
      if (!Array.isArray(keys) || keys.length > MAX_KEYS)
        throw new Error(`the server has no set of up to ${MAX_KEYS} keys`);
      const { payload, protectedHeader } = await jwtVerify(token, createLocalJWKSet({ keys } as JSONWebKeySet), {
        issuer: String(this.metadata?.issuer),
        audience: terms.clientId,
        algorithms: ALGORITHMS,
        requiredClaims: ['sub', 'exp', 'iat'],
        clockTolerance: CLOCK_SKEW_SECS,
      });
      if (nestsDeeperThan(payload, MAX_JSON_DEPTH)) throw new Error('its claims nest too deeply');
      if (terms.nonce && payload.nonce !== terms.nonce) throw new Error('its nonce is not that of this login');
      if (payload.azp && payload.azp !== terms.clientId) throw new Error('it was given to another client');
      if (payload.at_hash && payload.at_hash !== accessHash(terms.accessToken, `sha${protectedHeader.alg.slice(2)}`))
        throw new Error('it belongs to another access token');
      return payload;
    } catch (error) {
      throw new PeerFault(`the ID token is refused: ${messageOf(error)}`);
    }
  }
}
