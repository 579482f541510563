// What a provider has granted, and the question that decides each grant.
import { type Fields, withoutEmpty } from '../../base/json.ts';
import { missingAccount } from '../identity/sign-in.ts';
import { Tickets } from '../identity/tickets.ts';
import { Refused, unavailable, type Visit } from '../identity/visit.ts';
import { keptWithStore } from '../kept-with-store.ts';
import { type GrantType, OWN_CLAIMS, type ProviderPeer } from './vocabulary.ts';

const STATUSES: Record<string, number> = { invalid_client: 401, server_error: 500, temporarily_unavailable: 503 };

/** One request to a provider. */
export interface Call {
  peer: ProviderPeer;
  visit: Visit;
  isOpenId: boolean;
}

/** What a client asks for. */
export interface Wish {
  clientId: string;
  scope: string;
  audience: string | undefined;
}

export interface Grant extends Wish {
  /** Empty when the client acts for itself. */
  username: string;
  subject: string;
  claims: Fields;
  lifetimeSecs: number;
  authTime: number;
  /** Shared by all the tokens that descend from one login. */
  family: { isRevoked: boolean };
}

/** A code or a refresh token. It is remembered once spent, since a second use means that it was stolen. */
export interface Voucher {
  grant: Grant;
  isSpent: boolean;
}

export interface Code extends Voucher {
  /** As the request gave it, if it did. */
  redirectUri: string | undefined;
  challenge: { value: string; method: string } | undefined;
  nonce: string | undefined;
}

export interface Device {
  wish: Wish;
  expiresAt: number;
  polledAt: number;
  outcome?: Grant | Refused;
}

export const ledgerOf = keptWithStore(() => ({
  codes: new Tickets<Code>(),
  access: new Tickets<{ grant: Grant; stamps: Fields }>(),
  refresh: new Tickets<Voucher & { stamps: Fields }>(),
  devices: new Tickets<Device>(),
  userCodes: new Tickets<Device>(),
}));

export function nowSecs(): number {
  return Math.floor(Date.now() / 1000);
}

export function wordsOf(scope: string): string[] {
  return scope.split(' ').filter(Boolean);
}

export function oauthError(code: string, description: string): Refused {
  return new Refused(STATUSES[code] ?? 400, description, code);
}

/** Asks whether to grant, and with which claims. `earlier` is the grant that is being refreshed, whose subject stays. */
export async function decide(
  { peer, isOpenId }: Call,
  grant_type: GrantType,
  wish: Wish & { username: string; secret?: string },
  earlier?: Grant,
): Promise<Grant> {
  const { clientId, username, scope, secret } = wish;
  const asItIs = [{ type: 'send_oauth2_token' }] as const;
  const answer = await peer.ask(
    'oauth2_token_requested',
    { grant_type, client_id: clientId, username, scope, ...(secret !== undefined && { client_secret: secret }) },
    { store: () => asItIs, missing: () => missingAccount(peer, username), remembered: () => earlier && asItIs },
  );
  const [action] = answer.ok ? answer.actions : [];
  if (!action) throw unavailable(answer);
  if (action.type === 'send_oauth2_error')
    throw oauthError(action.error, action.error_description ?? 'The request is refused');
  const { sub, ...given }: Fields = withoutEmpty({
    ...(isOpenId && username && { preferred_username: username }),
    ...(action.claims ? undefined : earlier?.claims),
    ...peer.store.claimsOf(username),
    ...action.claims,
  });
  const { params } = peer;
  return {
    clientId,
    username,
    scope: action.scope ?? scope,
    audience: action.audience ?? earlier?.audience ?? params.audience ?? wish.audience,
    subject:
      earlier?.subject ??
      (typeof sub === 'number' || (sub && typeof sub === 'string') ? String(sub) : username || clientId),
    claims: Object.fromEntries(Object.entries(given).filter(([name]) => !OWN_CLAIMS.includes(name))),
    lifetimeSecs: action.expires_in ?? earlier?.lifetimeSecs ?? params.access_lifetime_secs,
    authTime: earlier?.authTime ?? nowSecs(),
    family: earlier?.family ?? { isRevoked: false },
  };
}
