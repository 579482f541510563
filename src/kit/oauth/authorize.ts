// The authorization endpoint (RFC 6749, 4.1), with PKCE (RFC 7636). The login form carries the request, so none is kept.
import { withoutEmpty } from '../../base/json.ts';
import type { HttpResponse } from '../../transport/http-server.ts';
import { postingPage, redirect, withQuery } from '../identity/pages.ts';
import { signIn } from '../identity/sign-in.ts';
import { isTestUrl, Refused } from '../identity/visit.ts';
import { type Caller, callerNamed, isPublic, parameter, wishOf } from './callers.ts';
import { type Call, type Code, decide, ledgerOf, oauthError, type Wish, wordsOf } from './grants.ts';
import { redirectUri } from './vocabulary.ts';

export const RESPONSE_MODES = ['query', 'fragment', 'form_post'];
export const PKCE_METHODS = ['S256', 'plain'];
export const PKCE_TEXT = /^[\w.~-]{43,128}$/;

type Request = ReadonlyMap<string, string>;

/** An error's description may hold only these characters (RFC 6749, 4.1.2.1). */
export function errorFields({ code, message }: Refused): Record<string, string> {
  return { error: code, error_description: message.replace(/[^ !#-[\]-~]/g, '?') };
}

export function purposeOf({ clientId, scope }: Wish): string {
  return `${clientId} asks you to sign in${scope && `, for: ${scope}`}.`;
}

function returnAddress({ registration }: Caller, given: string | undefined): string {
  const known = registration?.redirect_uris ?? [];
  const uri = given ?? (known.length === 1 ? known[0] : undefined);
  if (!uri || !redirectUri.safeParse(uri).success) throw new Refused(400, 'redirect_uri is missing or malformed');
  // A native application listens on any free port (RFC 8252, 7.3).
  const portless = uri.replace(/^(http:\/\/(?:127\.0\.0\.1|\[::1\])):\d+(?=\/|$)/, '$1');
  if (registration ? known.includes(uri) || known.includes(portless) : isTestUrl(uri)) return uri;
  throw new Refused(400, 'This redirect_uri is not registered for the client, under the parameter "clients"');
}

function challengeOf(caller: Caller, request: Request): Code['challenge'] {
  const [value, method = 'plain'] = [parameter(request, 'code_challenge'), parameter(request, 'code_challenge_method')];
  if (!value && !isPublic(caller)) return undefined;
  if (value && PKCE_TEXT.test(value) && PKCE_METHODS.includes(method)) return { value, method };
  throw oauthError('invalid_request', 'code_challenge is missing or malformed, or its method is unknown');
}

async function codeOrPage(call: Call, caller: Caller, request: Request): Promise<string | HttpResponse> {
  const { peer, visit } = call;
  if (parameter(request, 'response_type') !== 'code')
    throw oauthError('unsupported_response_type', 'response_type must be code');
  if (!RESPONSE_MODES.includes(parameter(request, 'response_mode') ?? 'query'))
    throw oauthError('invalid_request', 'response_mode is unknown');
  for (const name of ['request', 'request_uri'])
    if (request.has(name)) throw oauthError(`${name}_not_supported`, 'Request objects are not supported');
  const wish = wishOf(caller, 'authorization_code', request);
  const terms = {
    challenge: challengeOf(caller, request),
    nonce: parameter(request, 'nonce'),
    redirectUri: parameter(request, 'redirect_uri'),
  };
  if (wordsOf(request.get('prompt') ?? '').includes('none'))
    throw oauthError('login_required', 'Every login needs the page');
  const login = await signIn(peer, 'oauth2_login', visit, { purpose: purposeOf(wish) });
  if ('page' in login) return login.page;
  if ('isCancelled' in login) throw oauthError('access_denied', 'The user cancelled');
  const grant = await decide(call, 'authorization_code', { ...wish, ...login });
  return ledgerOf(peer).codes.issue({ grant, isSpent: false, ...terms }, peer.params.code_lifetime_secs);
}

/** What is wrong with the client or its redirect URI is thrown, and shown as a page. All else goes back to the client. */
export async function authorize(call: Call): Promise<HttpResponse> {
  const { visit } = call;
  visit.allow('GET', 'POST');
  const request = new Map([...visit.form, ...visit.query]);
  const caller = callerNamed(call, parameter(request, 'client_id'));
  const uri = returnAddress(caller, parameter(request, 'redirect_uri'));
  const back = (fields: Record<string, string>): HttpResponse => {
    const all = new URLSearchParams(
      withoutEmpty({ ...fields, state: request.get('state'), iss: visit.base }) as Record<string, string>,
    );
    const mode = request.get('response_mode');
    if (mode === 'form_post' && /^https?:/i.test(uri)) return postingPage(uri, all);
    return redirect(mode === 'fragment' ? `${uri}#${all}` : withQuery(uri, all.toString()), visit.isPost);
  };
  try {
    const result = await codeOrPage(call, caller, request);
    return typeof result === 'string' ? back({ code: result }) : result;
  } catch (error) {
    if (error instanceof Refused) return back(errorFields(error));
    throw error;
  }
}
