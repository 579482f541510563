// Which client a request is from, and what it may ask for.
import { own } from '../../base/json.ts';
import { isSameSecret } from '../../base/proofs.ts';
import { type Call, oauthError, type Wish, wordsOf } from './grants.ts';
import { type GrantType, type Registration, scopeField } from './vocabulary.ts';

const MAX_VALUE_LENGTH = 2048;

export interface Caller {
  id: string;
  /** Absent when the server has no `clients`. */
  registration: Registration | undefined;
  secret?: string;
}

/** An empty parameter is one that was not sent (RFC 6749, 3.1). */
export function parameter(fields: ReadonlyMap<string, string>, name: string): string | undefined {
  const value = fields.get(name) || undefined;
  if (value && value.length > MAX_VALUE_LENGTH)
    throw oauthError('invalid_request', `${name} is over ${MAX_VALUE_LENGTH} characters`);
  return value;
}

export function callerNamed({ peer }: Call, id: string | undefined): Caller {
  const { clients } = peer.params;
  if (!id || id.length > MAX_VALUE_LENGTH) throw oauthError('invalid_client', 'client_id is missing');
  const registration = own(clients, id);
  if (clients && !registration) throw oauthError('invalid_client', 'The client is unknown, or its secret is wrong');
  return { id, registration };
}

function formDecoded(text: string): string {
  return new URLSearchParams(`v=${text.replaceAll('&', '%26')}`).get('v') ?? '';
}

/** The client of a request to a back-channel endpoint, once its secret is checked. */
export function authenticated(call: Call): Caller {
  const { form, request } = call.visit;
  const basic = /^basic +(\S+)$/i.exec(request.headers.authorization ?? '')?.[1];
  const [, name, sent] = /^([^:]*):(.*)$/s.exec(Buffer.from(basic ?? '', 'base64').toString()) ?? [];
  const inForm = parameter(form, 'client_id');
  const caller = callerNamed(call, name === undefined ? inForm : formDecoded(name));
  if (inForm && inForm !== caller.id) throw oauthError('invalid_client', 'The request names two clients');
  // The standard has the secret form-encoded inside Basic, and many clients send it as it is.
  const secrets = sent === undefined ? [parameter(form, 'client_secret') ?? ''] : [sent, formDecoded(sent)];
  const wanted = caller.registration?.secret;
  if (wanted && !secrets.some((secret) => isSameSecret(secret, wanted)))
    throw oauthError('invalid_client', 'The client is unknown, or its secret is wrong');
  return caller.registration ? caller : { ...caller, secret: secrets.at(-1) };
}

export function isPublic({ registration }: Caller): boolean {
  return registration !== undefined && registration.secret === undefined;
}

export function requireGrantType(caller: Caller, type: GrantType): void {
  if (caller.registration?.grant_types?.includes(type) === false || (type === 'client_credentials' && isPublic(caller)))
    throw oauthError('unauthorized_client', `The client may not use ${type}`);
}

export function wishOf(caller: Caller, type: GrantType, fields: ReadonlyMap<string, string>): Wish {
  requireGrantType(caller, type);
  const allowed = caller.registration?.scopes;
  const words = wordsOf(parameter(fields, 'scope') ?? allowed?.join(' ') ?? '');
  const scope = [...new Set(words)].join(' ');
  if (!scopeField.safeParse(scope).success || (allowed && words.some((word) => !allowed.includes(word))))
    throw oauthError('invalid_scope', 'The client may not ask for this scope');
  return { clientId: caller.id, scope, audience: parameter(fields, 'audience') ?? parameter(fields, 'resource') };
}
