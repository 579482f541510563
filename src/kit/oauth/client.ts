// An OAuth 2 client. As an OpenID Connect one it also requires an ID token of each login, and checks it.
import { setTimeout as sleep } from 'node:timers/promises';
import { type Fields, withoutEmpty } from '../../base/json.ts';
import { asLine, clip } from '../../base/text.ts';
import { formatAddress } from '../../transport/address.ts';
import { PeerFault } from '../../wire/fault.ts';
import { type ClientDefinition, defineClient } from '../client.ts';
import { Browser, type Page, type Request, urlFrom } from '../identity/browser.ts';
import { sha256, unguessable } from '../identity/tickets.ts';
import { clientActions, clientEvents, clientParams, type OAuthLink, type Step } from './client-vocabulary.ts';
import { wordsOf } from './grants.ts';
import { type Credentials, formOf, jsonIn, Remote, textOf } from './remote.ts';
import { DEVICE_GRANT } from './vocabulary.ts';

const MAX_DEVICE_WAIT_SECS = 1800;
const POLL_SECS = 5;

type TokenForm = { grant_type: string } & Record<string, string | undefined>;

function refusal(what: string, error: unknown, description: unknown): Error {
  return new Error(`the server refused ${what}, with ${clip([error, description].filter(textOf).join(': '), 300)}`);
}

function granted(page: Page, what: string): Fields {
  const json = jsonIn(page);
  if (page.status === 200 && json && !json.error) return json;
  throw refusal(what, textOf(json?.error) ?? `status ${page.status}`, json?.error_description);
}

function positive(value: unknown, otherwise: number): number {
  return typeof value === 'number' && value > 0 ? value : otherwise;
}

class Errands {
  #link: OAuthLink;
  #browser: Browser;
  #remote: Remote;
  #isOpenId: boolean;
  #credentials: Credentials;
  #held: { access_token?: string; refresh_token?: string; subject?: unknown } = {};
  #pending: { state: string; verifier: string; nonce: string | undefined } | undefined;

  constructor(link: OAuthLink, browser: Browser, isOpenId: boolean) {
    this.#link = link;
    this.#browser = browser;
    this.#remote = new Remote(link, browser, isOpenId);
    this.#isOpenId = isOpenId;
    this.#credentials = link.params;
  }

  async perform(step: Step): Promise<void> {
    const { params } = this.#link;
    switch (step.type) {
      case 'log_in': {
        const url = await this.#startCodeFlow(step.scope);
        const place = (one: URL): string => one.href.replace(/[?#].*/s, '');
        // A session from an earlier step would let its user in, whoever this step names.
        this.#browser.forgetCookies();
        return this.#finishCodeFlow(
          await this.#browser.logIn({ url }, step, (next) => place(next.url) === place(urlFrom(params.redirect_uri))),
        );
      }
      case 'start_code_flow': {
        const { href } = await this.#startCodeFlow(step.scope);
        return this.#link.report('oauth2_login_needed', { url: href }, `Open ${href}\n`);
      }
      case 'finish_code_flow':
        return this.#finishCodeFlow({ url: urlFrom(step.redirected_to) });
      case 'request_client_token':
        this.#credentials = step.client_id
          ? { ...step, client_id: step.client_id }
          : { ...params, ...withoutEmpty({ client_secret: step.client_secret }) };
        return this.#request({ grant_type: 'client_credentials', scope: step.scope ?? params.scope });
      case 'request_password_token':
        return this.#request({
          grant_type: 'password',
          username: step.username,
          password: step.password,
          scope: this.#scopeFor(step.scope),
        });
      case 'run_device_flow':
        return this.#runDeviceFlow(step.scope);
      case 'refresh_token':
        return this.#request({
          grant_type: 'refresh_token',
          refresh_token: step.token ?? this.#token('refresh_token'),
          scope: step.scope,
        });
      default:
        return this.#inquire(step);
    }
  }

  #token(kind: 'access_token' | 'refresh_token'): string {
    const token = this.#held[kind];
    if (!token) throw new Error(`the client has no ${kind.replace('_', ' ')}; an earlier step must get one`);
    return token;
  }

  #scopeFor(given = this.#link.params.scope): string | undefined {
    return this.#isOpenId ? [...new Set(['openid', ...wordsOf(given ?? 'profile email')])].join(' ') : given;
  }

  async #startCodeFlow(scope: string | undefined): Promise<URL> {
    const url = await this.#remote.endpoint('authorization_endpoint');
    const [state, verifier, nonce] = [unguessable(), unguessable(), this.#isOpenId ? unguessable() : undefined];
    this.#pending = { state, verifier, nonce };
    const request = {
      response_type: 'code',
      client_id: this.#credentials.client_id,
      redirect_uri: this.#link.params.redirect_uri,
    };
    const terms = {
      scope: this.#scopeFor(scope),
      state,
      nonce,
      code_challenge: sha256(verifier),
      code_challenge_method: 'S256',
    };
    for (const [name, value] of formOf({ ...request, ...terms })) url.searchParams.set(name, value);
    return url;
  }

  #finishCodeFlow({ url, form }: Request): Promise<void> {
    const [pending, fields, { metadata }] = [this.#pending, form ?? url.searchParams, this.#remote];
    this.#pending = undefined;
    if (!pending || fields.get('state') !== pending.state)
      throw new PeerFault('the redirect is not of this login: its state differs');
    // RFC 9207: another provider's answer must not be taken for this one's.
    if (
      metadata &&
      (fields.has('iss') || metadata.authorization_response_iss_parameter_supported) &&
      fields.get('iss') !== metadata.issuer
    )
      throw new PeerFault('the redirect is from another issuer');
    const code = fields.get('code');
    if (!code) throw refusal('the login', fields.get('error') ?? 'no code', fields.get('error_description'));
    const { redirect_uri } = this.#link.params;
    return this.#request(
      { grant_type: 'authorization_code', code, redirect_uri, code_verifier: pending.verifier },
      pending.nonce,
    );
  }

  async #runDeviceFlow(scope: string | undefined): Promise<void> {
    const page = await this.#remote.post(
      'device_authorization_endpoint',
      { scope: this.#scopeFor(scope) },
      this.#credentials,
    );
    const offer = granted(page, 'the device flow');
    const [device_code, user_code, url] = [
      offer.device_code,
      offer.user_code,
      offer.verification_uri_complete ?? offer.verification_uri,
    ].map(textOf);
    if (!device_code || !user_code || !url) throw new PeerFault('the device authorization lacks its codes or its URL');
    await this.#link.report('oauth2_login_needed', { url, user_code }, `Open ${url} and enter the code ${user_code}\n`);
    const deadline = Date.now() + 1000 * Math.min(positive(offer.expires_in, Infinity), MAX_DEVICE_WAIT_SECS);
    const form = { grant_type: DEVICE_GRANT, device_code };
    for (let secs = Math.max(1, positive(offer.interval, POLL_SECS)); Date.now() + secs * 1000 <= deadline; ) {
      await sleep(secs * 1000, undefined, { signal: this.#link.signal });
      const polled = await this.#remote.post('token_endpoint', form, this.#credentials);
      const error = jsonIn(polled)?.error;
      if (error === 'slow_down') secs += POLL_SECS;
      else if (error !== 'authorization_pending') return this.#keep(form, polled);
    }
    throw new Error('nobody logged in before the device code expired');
  }

  async #request(form: TokenForm, nonce?: string): Promise<void> {
    return this.#keep(form, await this.#remote.post('token_endpoint', form, this.#credentials), nonce);
  }

  async #keep({ grant_type, scope }: TokenForm, page: Page, nonce?: string): Promise<void> {
    const json = granted(page, 'the token request');
    const [access_token, refresh_token, id_token] = [json.access_token, json.refresh_token, json.id_token].map(textOf);
    if (!access_token || /[^ -~]/.test(access_token)) throw new PeerFault('the reply has no usable access token');
    const earlier = grant_type === 'refresh_token' ? this.#held : undefined;
    if (this.#isOpenId && !id_token && !earlier && grant_type !== 'client_credentials')
      throw new PeerFault('the reply has no ID token');
    const terms = { clientId: this.#credentials.client_id, accessToken: access_token, nonce };
    const claims = this.#isOpenId && id_token ? await this.#remote.checkIdToken(id_token, terms) : undefined;
    if (claims && earlier?.subject && claims.sub !== earlier.subject)
      throw new PeerFault('the new ID token is of another user');
    this.#held = {
      access_token,
      refresh_token: refresh_token ?? earlier?.refresh_token,
      subject: claims?.sub ?? earlier?.subject,
    };
    const expires_in = typeof json.expires_in === 'number' ? json.expires_in : undefined;
    const fields = {
      grant_type,
      access_token,
      refresh_token,
      id_token,
      scope: textOf(json.scope) ?? scope ?? '',
      expires_in,
      claims,
    };
    await this.#link.report('oauth2_token_received', withoutEmpty(fields), `${JSON.stringify({ ...json, claims })}\n`);
  }

  async #inquire(
    step: Step & { type: 'discover' | 'get_userinfo' | 'get_resource' | 'introspect_token' | 'revoke_token' },
  ): Promise<void> {
    const page = await this.#pageFor(step);
    const json = jsonIn(page);
    const subject = step.type === 'get_userinfo' && !step.token && page.status === 200 && this.#held.subject;
    if (subject && json?.sub !== subject) throw new PeerFault('the userinfo is of another user than the ID token');
    const printed =
      step.type === 'revoke_token' && page.status === 200 ? 'revoked' : page.text || `status ${page.status}`;
    await this.#link.report(
      'oauth2_response_received',
      { step: step.type, status_code: page.status, json, body: page.text },
      asLine(printed),
    );
  }

  async #pageFor(step: Step): Promise<Page> {
    if (step.type === 'introspect_token' || step.type === 'revoke_token') {
      const { kind = 'access_token', token = this.#token(kind) } = step;
      const name = step.type === 'revoke_token' ? 'revocation_endpoint' : 'introspection_endpoint';
      return this.#remote.post(name, { token, token_type_hint: kind }, this.#credentials);
    }
    if (step.type === 'discover') return this.#remote.discover();
    const token = (step.type === 'get_userinfo' && step.token) || this.#token('access_token');
    const url =
      step.type === 'get_resource'
        ? this.#browser.resolve(step.path)
        : await this.#remote.endpoint('userinfo_endpoint');
    return this.#browser.send({ url, headers: { Authorization: `Bearer ${token}` } });
  }
}

export function defineOAuthClient({ isOpenId }: { isOpenId: boolean }): ClientDefinition {
  return defineClient({
    port: ({ tls_enabled }) => (tls_enabled ? 443 : 80),
    params: clientParams,
    replySecs: 60,
    events: clientEvents,
    actions: clientActions,
    async connect(link) {
      const browser = new Browser(link);
      const errands = new Errands(link, browser, isOpenId);
      await browser.open();
      void link.report('oauth2_connected', { remote_addr: formatAddress(link.target) });
      return { perform: (step) => errands.perform(step), close: () => browser.close() };
    },
  });
}
