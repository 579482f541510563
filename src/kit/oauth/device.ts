// The device flow (RFC 8628).
import { randomInt } from 'node:crypto';
import type { Fields } from '../../base/json.ts';
import type { HttpResponse } from '../../transport/http-server.ts';
import { loginPage, page } from '../identity/pages.ts';
import { signIn } from '../identity/sign-in.ts';
import { Refused } from '../identity/visit.ts';
import { purposeOf } from './authorize.ts';
import { authenticated, type Caller, wishOf } from './callers.ts';
import { type Call, type Device, decide, type Grant, ledgerOf, oauthError } from './grants.ts';

/** With no vowels, a code spells no word. */
const LETTERS = 'BCDFGHJKLMNPQRSTVWXZ';
/** How long a device that still polls is told that its code has expired. */
const GRACE_SECS = 600;
/** A timer that fires a little early is no hurry. */
const SLACK_MS = 250;

export function startDevice(call: Call): Fields {
  const { peer, visit } = call;
  const { device_lifetime_secs: secs, device_interval_secs: interval } = peer.params;
  const device = {
    wish: wishOf(authenticated(call), 'device_code', visit.form),
    expiresAt: Date.now() + secs * 1000,
    polledAt: 0,
  };
  const { devices, userCodes } = ledgerOf(peer);
  const letters = Array.from({ length: 8 }, () => LETTERS[randomInt(LETTERS.length)]).join('');
  const user_code = userCodes.issue(device, secs, letters).replace(/..../, '$&-');
  return {
    device_code: devices.issue(device, secs + GRACE_SECS),
    user_code,
    verification_uri: visit.url('/device'),
    verification_uri_complete: visit.url(`/device?user_code=${user_code}`),
    expires_in: secs,
    interval,
  };
}

export async function devicePage(call: Call): Promise<HttpResponse> {
  const { peer, visit } = call;
  visit.allow('GET', 'POST');
  const { userCodes } = ledgerOf(peer);
  const userCode = (visit.form.get('user_code') ?? visit.query.get('user_code') ?? '').slice(0, 32);
  const letters = userCode.toUpperCase().replace(/[^A-Z]/g, '');
  const named = userCodes.get(letters);
  const shown = {
    userCode,
    purpose: named ? `On a device, ${purposeOf(named.wish)}` : 'Enter the code that your device shows.',
  };
  const login = await signIn(peer, 'oauth2_login', visit, shown);
  if ('page' in login) return login.page;
  const device = userCodes.take(letters);
  if ('isCancelled' in login) {
    if (device) device.outcome = oauthError('access_denied', 'The user cancelled');
    return page(200, 'Cancelled', '<p>The device is not signed in.</p>');
  }
  if (!device) return loginPage({ ...shown, carried: [] }, login.username, 'The code is wrong, used or expired.');
  try {
    device.outcome = await decide(call, 'device_code', { ...device.wish, ...login });
  } catch (error) {
    if (error instanceof Refused) device.outcome = error;
    throw error;
  }
  return page(200, 'Signed in', '<p>You can go back to your device.</p>');
}

export function pollDevice({ peer }: Call, caller: Caller, code: string): Grant {
  const { devices } = ledgerOf(peer);
  const device: Device | undefined = devices.get(code);
  if (device?.wish.clientId !== caller.id) throw oauthError('invalid_grant', 'The device code is unknown or used');
  if (device.expiresAt <= Date.now()) throw oauthError('expired_token', 'The device code has expired');
  if (!device.outcome) {
    const isHasty = Date.now() - device.polledAt < peer.params.device_interval_secs * 1000 - SLACK_MS;
    device.polledAt = Date.now();
    throw isHasty
      ? oauthError('slow_down', 'Poll less often')
      : oauthError('authorization_pending', 'Nobody has signed in yet');
  }
  devices.take(code);
  if (device.outcome instanceof Refused) throw device.outcome;
  return device.outcome;
}
