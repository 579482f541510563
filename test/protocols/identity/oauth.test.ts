import { createPublicKey, sign } from 'node:crypto';
import { createServer } from 'node:http';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { sha256, Tickets } from '../../../src/kit/identity/tickets.ts';
import { rule, serve, testEngine } from '../../support/engine.ts';
import { fakeOllama } from '../../support/fake-ollama.ts';
import { scratch } from '../../support/scratch.ts';
import { listen } from '../../support/sockets.ts';
import { KEY, withKey } from './key.ts';

const [BACK, VERIFIER] = ['https://app.invalid/back', 'v'.repeat(43)];
const CLIENTS = {
  app: { secret: 'app-secret', redirect_uris: [BACK] },
  other: { secret: 'other-secret', grant_types: ['client_credentials', 'refresh_token'] },
  native: { redirect_uris: ['http://127.0.0.1/back'] },
};
const PKCE = { code_challenge: sha256(VERIFIER), code_challenge_method: 'S256' };
const ADA = { username: 'ada', password: 'engine' };
const OTHER = { client_id: 'other', client_secret: 'other-secret' };

function passTime(secs) {
  vi.setSystemTime(Date.now() + secs * 1000);
  onTestFinished(() => void vi.useRealTimers());
}

async function provider({ startup_params, ...fields } = {}, options = {}) {
  const rig = await serve(
    { protocol: 'openid', startup_params: { clients: CLIENTS, ...withKey(), ...startup_params }, ...fields },
    options,
  );
  const send = (path, form) =>
    fetch(rig.url + path, { method: 'POST', body: new URLSearchParams(form), redirect: 'manual' });
  const post = async (path, form) =>
    (await send(path, { client_id: 'app', client_secret: 'app-secret', ...form })).json();
  async function authorize(query) {
    const request = { client_id: 'app', response_type: 'code', redirect_uri: BACK, scope: 'openid a', ...query };
    const { status, headers } = await send(`/authorize?${new URLSearchParams(request)}`, ADA);
    return status === 303 ? Object.fromEntries(new URL(headers.get('location')).searchParams) : status;
  }
  return {
    ...rig,
    send,
    post,
    authorize,
    redeem: ({ code }, form) => post('/token', { grant_type: 'authorization_code', code, redirect_uri: BACK, ...form }),
    logIn: (form) => post('/token', { grant_type: 'password', scope: 'openid a', ...ADA, ...form }),
    refresh: ({ refresh_token }, form) => post('/token', { grant_type: 'refresh_token', refresh_token, ...form }),
    async userinfo({ access_token }) {
      const response = await fetch(`${rig.url}/userinfo`, { headers: { Authorization: `Bearer ${access_token}` } });
      return response.ok ? response.json() : response.status;
    },
  };
}

test('a code works once, for its client, its redirect URI and its verifier, and for a minute', async () => {
  const { authorize, redeem, userinfo } = await provider();
  const right = { code_verifier: VERIFIER };
  for (const [query, form] of [
    [PKCE, {}],
    [PKCE, { code_verifier: 'w'.repeat(43) }],
    [PKCE, { code_verifier: PKCE.code_challenge }],
    [{}, right],
    [PKCE, { ...right, redirect_uri: `${BACK}2` }],
    [PKCE, { ...right, ...OTHER }],
  ])
    expect((await redeem(await authorize(query), form)).error).toBe('invalid_grant');
  const [code, late] = [await authorize(PKCE), await authorize()];
  const both = await Promise.all([redeem(code, right), redeem(code, right)]);
  expect(both.map(({ error }) => error).sort()).toEqual(['invalid_grant', undefined]);
  expect(await userinfo(both.find(({ error }) => !error))).toBe(401);
  passTime(61);
  expect((await redeem(late)).error).toBe('invalid_grant');
});

test('nobody is redirected for an unknown client or URI, and other faults go back with the state', async () => {
  const { authorize } = await provider();
  for (const query of [
    { client_id: 'constructor' },
    { redirect_uri: `${BACK}/more` },
    { redirect_uri: `${BACK}#a` },
    { client_id: 'other' },
  ])
    expect(await authorize(query)).toBe(400);
  expect(await authorize({ response_type: 'token', state: 'a&b' })).toMatchObject({
    error: 'unsupported_response_type',
    state: 'a&b',
  });
  expect((await authorize({ prompt: 'none' })).error).toBe('login_required');
  const native = { client_id: 'native', redirect_uri: 'http://127.0.0.1:5555/back' };
  expect([(await authorize(native)).error, (await authorize({ ...native, ...PKCE })).code.length]).toEqual([
    'invalid_request',
    43,
  ]);
  const open = await provider({ startup_params: { clients: undefined } });
  const served = async (redirect_uri) => (await open.authorize({ redirect_uri })) !== 400;
  const uris = [
    'http://localhost:3000/a',
    'https://app.test/a',
    'https://test.net/a',
    'https://localhost@a.net/',
    'javascript://localhost/%0aa',
  ];
  expect(await Promise.all(uris.map(served))).toEqual([true, true, false, false, false]);
});

test('a refresh token rotates, cannot widen its scope, and ends its login when it is used twice', async () => {
  const { logIn, refresh, userinfo, post } = await provider();
  const first = await logIn();
  expect([(await refresh(first, { scope: 'a b' })).error, (await refresh(first, OTHER)).error]).toEqual([
    'invalid_scope',
    'invalid_grant',
  ]);
  const narrow = await refresh(first, { scope: 'a' });
  expect([narrow.scope, narrow.id_token, await userinfo(narrow)]).toEqual(['a', undefined, 403]);
  const third = await refresh(narrow);
  expect(await userinfo(third)).toEqual({ sub: 'ada', preferred_username: 'ada' });
  expect([(await refresh(first)).error, (await refresh(third)).error, await userinfo(third)]).toEqual([
    'invalid_grant',
    'invalid_grant',
    401,
  ]);
  expect(await post('/introspect', { token: third.refresh_token })).toEqual({ active: false });
});

test('tokens and device codes expire, and a token that was altered or is of another kind is unknown', async () => {
  const { logIn, refresh, userinfo, post } = await provider();
  const [tokens, { device_code }] = [await logIn(), await post('/device_authorization')];
  for (const access_token of [tokens.id_token, tokens.refresh_token, tokens.access_token.replace(/[^.]+$/, '')])
    expect(await userinfo({ access_token })).toBe(401);
  passTime(601);
  const grant_type = 'urn:ietf:params:oauth:grant-type:device_code';
  expect([(await post('/token', { grant_type, device_code })).error, (await userinfo(tokens)).sub]).toEqual([
    'expired_token',
    'ada',
  ]);
  passTime(3000);
  expect([await userinfo(tokens), await post('/introspect', { token: tokens.access_token })]).toEqual([
    401,
    { active: false },
  ]);
  passTime(86_400);
  expect((await refresh(tokens)).error).toBe('invalid_grant');
});

test('a client is held to its secret, its grant types and its own tokens', async () => {
  const { logIn, post, send, userinfo } = await provider();
  const tokens = await logIn();
  const [token, native] = [tokens.access_token, { client_id: 'native' }];
  const answers = await Promise.all([
    logIn({ client_secret: '' }),
    post('/introspect', { token, ...native }),
    logIn(OTHER),
    post('/token', { grant_type: 'client_credentials', ...native }),
    post('/revoke', { token, ...OTHER }),
  ]);
  expect(answers.map(({ error }) => error)).toEqual([
    ...Array(2).fill('invalid_client'),
    ...Array(3).fill('unauthorized_client'),
  ]);
  expect((await userinfo(tokens)).sub).toBe('ada');
  expect((await send('/token', 'grant_type=password&grant_type=client_credentials')).status).toBe(400);
  expect((await send('/token', { a: 'x'.repeat(1024 * 1024) })).status).toBe(413);
});

test("a handler's refusal spends no refresh token, tokens outlive an update, and code's claims are not a handler's", async () => {
  const rig = await provider();
  const tokens = await rig.logIn();
  const answerWith = (action) =>
    rig.apply({ type: 'update_server', server_id: rig.id, event_handlers: [rule('*', undefined, action)] });
  await answerWith({ type: 'send_oauth2_error', error: 'invalid_grant', error_description: 'a\n"b' });
  expect(await rig.refresh(tokens)).toEqual({ error: 'invalid_grant', error_description: 'a??b' });
  await answerWith({ type: 'send_oauth2_token', claims: { sub: 'other', role: 'admin' } });
  expect(await rig.userinfo(await rig.refresh(tokens))).toMatchObject({ sub: 'ada', role: 'admin' });
  await expect(answerWith({ type: 'send_oauth2_token', claims: { iss: 'x' } })).rejects.toThrow(
    'claims.iss: is set by code',
  );
});

test('the model is asked once for a login and its refreshes, and once for a user under on_miss', async () => {
  const claims = [{ name: 'house', value: 'Ravenclaw' }];
  const ollama = await fakeOllama([{ actions: [{ type: 'send_oauth2_token', claims }] }, { claims }]);
  const rig = await provider({ instruction: 'Wizards', startup_params: { users: { ada: 'engine' } } }, { ollama });
  expect((await rig.userinfo(await rig.refresh(await rig.logIn()))).house).toBe('Ravenclaw');
  const keeping = await provider({ on_miss: 'model' }, { ollama });
  await keeping.logIn();
  expect((await keeping.userinfo(await keeping.logIn())).house).toBe('Ravenclaw');
  expect(ollama.requests).toHaveLength(2);
});

test('the oldest ticket gives way to the 10,001st', () => {
  const tickets = new Tickets();
  const [first, second] = Array.from({ length: 10_001 }, (_, at) => tickets.issue(at, 60));
  expect([tickets.get(first), tickets.get(second), tickets.isFull]).toEqual([undefined, 1, true]);
});

describe('accounts', () => {
  const load = (name, text) => provider({ data: name }, { root: scratch({ [name]: text }) });

  test.for([
    ['users.csv', 'User Name;Password;Email Verified;exp\r\nada;engine;TRUE;1\r\nbob;;false;\r\n'],
    ['users.yaml', 'users:\n  ada: {password: engine, email_verified: true, exp: 1}\n  bob: {}\n'],
    ['users.json', '[{"username": "ada", "password": "engine", "email_verified": true}, {"username": "bob"}]'],
  ])('come from %s, and one with no password cannot log in beside those that have one', async ([name, text]) => {
    const { logIn, userinfo } = await load(name, text);
    expect(await userinfo(await logIn())).toEqual({ sub: 'ada', preferred_username: 'ada', email_verified: true });
    for (const form of [{ password: 'x' }, { username: 'bob', password: '' }, { username: 'eve' }])
      expect((await logIn(form)).error).toBe('invalid_grant');
  });

  test.for([
    ['users.csv', 'username,email\nada,a\nada,b\n', 'users.csv:3: ada is there twice'],
    ['users.csv', 'username,password\n', 'users.csv holds no account'],
    ['users.yaml', 'ada: {password: 1234}', 'users.yaml: account 1: the password of ada must be in quotes'],
    ['users.json', '[{"email": "a"}]', 'users.json: account 1: an account needs a "username"'],
  ])('are refused with their place: %s %j', ([name, text, message]) =>
    expect(load(name, text)).rejects.toThrow(message),
  );
});

describe('the client', () => {
  /** Logs in at a provider that is right in all but `spoil`, and gives why that failed. */
  async function logIn(
    { claims, header, discovery, redirect, signer = (bytes) => sign('sha256', bytes, KEY) },
    fields,
  ) {
    let nonce: string | null;
    const server = createServer((request, response) => {
      const { pathname, searchParams } = new URL(request.url, issuer);
      if (pathname === '/authorize') {
        nonce = searchParams.get('nonce');
        const back = new URLSearchParams({ code: 'c', state: searchParams.get('state'), ...redirect });
        return response.writeHead(302, { Location: `${searchParams.get('redirect_uri')}?${back}` }).end();
      }
      const now = Math.floor(Date.now() / 1000);
      const parts = [
        { alg: 'RS256', ...header },
        { iss: issuer, aud: 'client', sub: 'ada', iat: now, exp: now + 60, nonce, ...claims },
      ];
      const signed = parts.map((part) => Buffer.from(JSON.stringify(part)).toString('base64url')).join('.');
      const replies = {
        '/token': { access_token: 'a', id_token: `${signed}.${signer(Buffer.from(signed)).toString('base64url')}` },
        '/keys': { keys: [createPublicKey(KEY).export({ format: 'jwk' })] },
      };
      const metadata = {
        issuer,
        authorization_endpoint: `${issuer}/authorize`,
        token_endpoint: `${issuer}/token`,
        jwks_uri: `${issuer}/keys`,
      };
      response.end(JSON.stringify(replies[pathname] ?? { ...metadata, ...discovery?.(issuer) }));
    });
    const issuer = `http://127.0.0.1:${await listen(server)}`;
    const client = await testEngine().connect({
      protocol: 'openid',
      remote_addr: issuer,
      steps: [{ type: 'log_in', ...ADA }],
      ...fields,
    });
    return client.failure?.message;
  }

  test.for([
    [{ signer: () => Buffer.alloc(256) }, 'signature verification failed'],
    [{ header: { alg: 'none' }, signer: () => Buffer.alloc(0) }, '"alg"'],
    [{ header: { alg: 'HS256' } }, '"alg"'],
    [{ claims: { exp: 1 } }, '"exp"'],
    [{ claims: { aud: 'other' } }, '"aud"'],
    [{ claims: { iss: 'http://other.test' } }, '"iss"'],
    [{ claims: { nonce: 'replayed' } }, 'its nonce'],
    [{ claims: { at_hash: 'other' } }, 'another access token'],
    [{ redirect: { state: 'other' } }, 'its state differs'],
    [{ redirect: { iss: 'http://other.test' } }, 'another issuer'],
  ])('refuses %j', async ([spoil, problem]) => expect(await logIn(spoil)).toContain(problem));

  test('goes to another host that discovery names only if allow_targets has it', async () => {
    const discovery = (issuer) => ({ token_endpoint: `${issuer.replace('127.0.0.1', 'localhost')}/token` });
    expect(await logIn({ discovery })).toMatch(/localhost:\d+ is not in allow_targets/);
    expect(await logIn({ discovery }, { allow_targets: ['localhost'] })).toBeUndefined();
  });

  test('finishes a code flow that a person has run', async () => {
    const rig = await provider({ startup_params: { clients: undefined } });
    const client = await rig.connect({
      protocol: 'openid',
      remote_addr: rig.url,
      steps: [{ type: 'start_code_flow' }],
    });
    const { headers } = await rig.send(rig.printed().trim().replace(`Open ${rig.url}`, ''), ADA);
    await client.send({ type: 'finish_code_flow', redirected_to: headers.get('location') });
    expect(rig.journal.at(-1).data.claims.sub).toBe('ada');
  });
});
