import { createHash } from 'node:crypto';
import { expect, test } from 'vitest';
import { rule, script, serve } from '../support/engine.ts';
import { fakeOllama } from '../support/fake-ollama.ts';
import { authlibProvider } from './authlib.ts';
import { browserPage } from './chromium.ts';
import { eventsOf, output, python } from './peers.ts';

const CALLBACK = 'http://app.test/callback';
const DATA = { ada: { password: 'engine', name: 'Ada Lovelace', groups: ['admins'] } };

/** Authlib's own relying party on Flask, which checks the state, the nonce and the ID token. It logs in with each password. */
const RELYING_PARTY = `
import sys, json, requests
from flask import Flask
from authlib.integrations.flask_client import OAuth, OAuthError
app = Flask(__name__)
app.secret_key = 'cookies'
def log_in(url, password):
    remote = OAuth(app).register('provider', client_id='app', client_secret='app-secret',
        server_metadata_url=url + '/.well-known/openid-configuration',
        client_kwargs={'scope': 'openid profile', 'code_challenge_method': 'S256'})
    with app.test_request_context() as first:
        page = remote.authorize_redirect('${CALLBACK}').location
    answer = requests.post(page, data={'username': 'ada', 'password': password}, allow_redirects=False)
    if not answer.is_redirect: return answer.status_code
    with app.test_request_context(answer.headers['location']) as second:
        second.session.update(first.session)
        try: token = remote.authorize_access_token()
        except OAuthError as error: return [error.error, error.description]
        return [token['userinfo'], remote.userinfo(token=token)]
print(json.dumps([log_in(*pair.split()) for pair in sys.argv[1:]]))`;

test('Authlib logs in with data, a handler or the model, and not past a failing handler', async () => {
  const claims = [{ name: 'house', value: 'Ravenclaw' }];
  const ollama = await fakeOllama([{ actions: [{ type: 'send_oauth2_token', claims }] }]);
  const clients = { app: { secret: 'app-secret', redirect_uris: [CALLBACK] } };
  const grant = { type: 'send_oauth2_token', claims: { sub: 'id-{{event.username}}', role: 'engineer' } };
  const rig = await serve(
    {
      protocol: 'openid',
      data: DATA,
      startup_params: { clients },
      event_handlers: [rule('oauth2_token_requested', undefined, grant)],
    },
    { ollama },
  );
  const invented = await rig.serve({
    protocol: 'oidc',
    instruction: 'Wizards',
    startup_params: { users: { ada: 'engine' } },
  });
  const failing = (event) =>
    rig.serve({
      protocol: 'openid',
      data: DATA,
      event_handlers: [script(event, undefined, 'function handle() { throw new Error("private"); }')],
    });
  const logins = [
    `${rig.url} wrong`,
    ...[rig, invented, await failing('oauth2_login'), await failing('*')].map(({ url }) => `${url} engine`),
  ];
  const [wrong, [identity, userinfo], [made], ...refusals] = JSON.parse(await python(RELYING_PARTY, ...logins));
  expect(wrong).toBe(403);
  expect(userinfo).toEqual({
    sub: 'id-ada',
    preferred_username: 'ada',
    name: 'Ada Lovelace',
    groups: ['admins'],
    role: 'engineer',
  });
  expect(identity).toMatchObject({ ...userinfo, iss: rig.url, aud: 'app' });
  expect(made).toMatchObject({ sub: 'ada', house: 'Ravenclaw', iss: invented.url });
  expect(refusals).toEqual(Array(2).fill(['temporarily_unavailable', 'Service unavailable']));
  expect(JSON.stringify(ollama.requests)).not.toContain('engine');
});

test('the issuer is one string, byte for byte, in discovery and in every token', async () => {
  const issuer = 'https://login.test/realms/one/';
  const rig = await serve({ protocol: 'openid', startup_params: { issuer } });
  const curl = async (...args) => JSON.parse(await output('curl', ['-sS', '--noproxy', '*', ...args]));
  const bare = await rig.serve({ protocol: 'openid' });
  expect((await curl(`${bare.url}/.well-known/openid-configuration`)).issuer).toBe(bare.url);
  expect(await curl(`${rig.url}/realms/one/.well-known/openid-configuration`)).toMatchObject({
    issuer,
    token_endpoint: `${issuer}token`,
  });
  const tokens = await curl(
    '-u',
    'c:s',
    '-d',
    'grant_type=password&username=a&password=b&scope=openid',
    `${rig.url}/realms/one/token`,
  );
  for (const token of [tokens.access_token, tokens.id_token])
    expect(JSON.parse(Buffer.from(token.split('.')[1], 'base64url')).iss).toBe(issuer);
});

test('Chromium signs in on the login page: for a page that uses PKCE, for a device, and for SAML', async () => {
  const rig = await serve({ protocol: 'openid', data: DATA, startup_params: { device_interval_secs: 1 } });
  const app = await rig.serve({
    protocol: 'http',
    event_handlers: [rule('http_request', undefined, { type: 'send_http_response', status: 200, body: '<p>app' })],
  });
  const { page, problems, signIn } = await browserPage();
  await rig.apply({
    type: 'open_client',
    protocol: 'openid',
    remote_addr: rig.url,
    steps: [{ type: 'run_device_flow' }],
  });
  const [client_id, markup] = ['<script>alert(1)</script>', '"><img src=x onerror=alert(2)>'];
  const request = { client_id, redirect_uri: `${app.url}/back`, code_verifier: 'v'.repeat(43) };
  const code_challenge = createHash('sha256').update(request.code_verifier).digest('base64url');
  const query = {
    client_id,
    redirect_uri: request.redirect_uri,
    response_type: 'code',
    scope: 'openid',
    state: markup,
    code_challenge,
    code_challenge_method: 'S256',
  };
  const start = (more) => page.goto(`${rig.url}/authorize?${new URLSearchParams({ ...query, ...more })}`);

  await start();
  await signIn(markup, 'engine');
  expect(await page.getByRole('alert').textContent()).toBe('The username or the password is wrong.');
  expect(await page.getByLabel('Username').inputValue()).toBe(markup);
  expect(await page.textContent('main')).toContain(`${client_id} asks you to sign in`);
  await signIn('ada', 'engine');
  await page.waitForURL(`${app.url}/back?*`);
  const back = new URL(page.url()).searchParams;
  expect(back.get('state')).toBe(markup);
  const userinfo = await page.evaluate(
    async ([url, form]) => {
      const { access_token } = await (
        await fetch(`${url}/token`, { method: 'POST', body: new URLSearchParams(form) })
      ).json();
      return (await fetch(`${url}/userinfo`, { headers: { Authorization: `Bearer ${access_token}` } })).json();
    },
    [rig.url, { ...request, grant_type: 'authorization_code', code: back.get('code') }],
  );
  expect(userinfo).toMatchObject({ sub: 'ada', name: 'Ada Lovelace' });

  await start({ response_mode: 'form_post' });
  await page.getByRole('button', { name: 'Cancel' }).click();
  await page.waitForURL(`${app.url}/back`);
  const posted = new URLSearchParams(eventsOf(rig, 'http_request').find(({ method }) => method === 'POST').body);
  expect([posted.get('error'), posted.get('state')]).toEqual(['access_denied', markup]);

  await page.goto(eventsOf(rig, 'oauth2_login_needed')[0].url);
  await signIn('ada', 'engine');
  await page.getByRole('heading', { name: 'Signed in' }).waitFor();

  // As localhost it is another site than the service provider, as it would be in earnest.
  const idp = await rig.serve({ protocol: 'saml_idp', data: DATA });
  const idp_metadata_url = `http://localhost:${idp.port}/metadata`;
  const sp = await rig.serve({ protocol: 'saml_sp', startup_params: { idp_metadata_url, binding: 'post' } });
  await page.goto(`${sp.url}/private?a=1`);
  await signIn('ada', 'engine');
  await page.waitForURL(`${sp.url}/private?a=1`);
  expect(await page.textContent('main')).toMatch(/Signed in as ada\s+nameAda Lovelace\s+groupsadmins/);

  await rig.engine.clients[0].idle();
  expect(eventsOf(rig, 'oauth2_token_received')[0].claims).toMatchObject({ sub: 'ada', name: 'Ada Lovelace' });
  expect(problems).toEqual([]);
});

test("the client logs in through Authlib's login and consent pages, and checks its ID token", async () => {
  const { rig, talk } = await authlibProvider('openid');
  const logIn = { type: 'log_in', username: 'ada', password: 'engine' };
  expect(await talk({}, logIn, { type: 'refresh_token' }, { type: 'get_userinfo' })).toBeUndefined();
  expect(eventsOf(rig, 'oauth2_token_received')[0].claims).toMatchObject({
    sub: 'ada',
    name: 'Ada Lovelace',
    aud: ['app'],
  });
  expect(rig.printed()).toMatch(/\{"sub":"ada"\}\n$/);
  expect(await talk({}, { ...logIn, password: 'wrong' })).toMatch(/refused the login/);
  expect(await talk({ issuer: 'http://other.test' }, logIn)).toMatch(/discovery names the issuer/);
});
