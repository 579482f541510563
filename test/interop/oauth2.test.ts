import { expect, test } from 'vitest';
import { script, serve } from '../support/engine.ts';
import { fakeOllama } from '../support/fake-ollama.ts';
import { authlibProvider } from './authlib.ts';
import { eventsOf, output, python } from './peers.ts';

async function curl({ url }, path, ...args) {
  const text = await output('curl', [
    '-sS',
    '--noproxy',
    '*',
    '-w',
    '\n%{http_code}',
    '-u',
    'c:s',
    ...args,
    url + path,
  ]);
  const [body, status] = text.split('\n');
  return { status: Number(status), ...JSON.parse(body) };
}

test('Authlib runs every grant, checks the metadata and the signature, and is refused a replay', async () => {
  const clients = { app: { secret: 'a+b%2F', redirect_uris: ['http://app.test/back'], scopes: ['read', 'write'] } };
  const { url } = await serve({
    protocol: 'oauth2',
    startup_params: { clients, users: { ada: 'engine' }, audience: 'api' },
  });
  const code = `
import os, sys, requests
os.environ['AUTHLIB_INSECURE_TRANSPORT'] = '1'
from authlib.integrations.requests_client import OAuth2Session, OAuthError
from authlib.oauth2.rfc8414 import AuthorizationServerMetadata
from joserfc import jwt, jwk
meta = AuthorizationServerMetadata(requests.get(sys.argv[1] + '/.well-known/oauth-authorization-server').json())
meta.validate()
keys, endpoint, login = jwk.KeySet.import_key_set(requests.get(meta['jwks_uri']).json()), meta['token_endpoint'], {'username': 'ada', 'password': 'engine'}
def session(secret='a+b%2F', **more): return OAuth2Session('app', secret, redirect_uri='http://app.test/back', code_challenge_method='S256', **more)
def show(label, work):
    try:
        token = work()
        claims = jwt.decode(token['access_token'], keys).claims
        print(label, claims['sub'], claims['aud'], claims['scope'])
        return token
    except OAuthError as error: print(label, error.error)
active = lambda token: session().introspect_token(meta['introspection_endpoint'], token=token['access_token']).json()['active']
show('client', lambda: session(scope='read').fetch_token(endpoint, grant_type='client_credentials'))
show('secret', lambda: session('wrong').fetch_token(endpoint, grant_type='client_credentials'))
show('scope', lambda: session(scope='admin').fetch_token(endpoint, grant_type='client_credentials'))
first = show('password', lambda: session(token_endpoint_auth_method='client_secret_post').fetch_token(endpoint, **login))
second = show('refresh', lambda: session().refresh_token(endpoint, first['refresh_token']))
print(active(second), session().revoke_token(meta['revocation_endpoint'], token=second['refresh_token']).status_code, active(second))
user = session(scope='write')
page, state = user.create_authorization_url(meta['authorization_endpoint'], code_verifier='v' * 50)
back = requests.post(page, data=login, allow_redirects=False).headers['location']
exchange = lambda: user.fetch_token(endpoint, authorization_response=back, state=state, code_verifier='v' * 50)
token = show('code', exchange)
print(user.get(meta['userinfo_endpoint']).json())
show('replay', exchange)
print(active(token))
device = requests.post(meta['device_authorization_endpoint'], auth=('app', 'a+b%2F')).json()
poll = lambda: session().fetch_token(endpoint, grant_type='urn:ietf:params:oauth:grant-type:device_code', device_code=device['device_code'])
show('poll', poll), show('hasty', poll)
requests.post(device['verification_uri'], data={**login, 'user_code': device['user_code'].lower()})
show('device', poll), show('again', poll)`;
  expect((await python(code, url)).trim().split('\n')).toEqual([
    'client app api read',
    'secret invalid_client',
    'scope invalid_scope',
    'password ada api read write',
    'refresh ada api read write',
    'True 200 False',
    'code ada api write',
    "{'sub': 'ada'}",
    'replay invalid_grant',
    'False',
    'poll authorization_pending',
    'hasty slow_down',
    'device ada api read write',
    'again invalid_grant',
  ]);
});

test('curl gets a token from the model, and none for a made-up credential or from a failing handler', async () => {
  const ollama = await fakeOllama([
    { actions: [{ type: 'send_oauth2_token', claims: [{ name: 'plan', value: 'gold' }], expires_in: 90 }] },
  ]);
  const rig = await serve({ protocol: 'oauth2', instruction: 'Shops on plans' }, { ollama });
  const { access_token, expires_in } = await curl(rig, '/token', '-d', 'grant_type=client_credentials');
  expect([expires_in, await curl(rig, '/introspect', '-d', `token=${access_token}`)]).toMatchObject([
    90,
    { active: true, plan: 'gold' },
  ]);
  for (const form of ['grant_type=refresh_token&refresh_token=bogus', 'grant_type=authorization_code&code=bogus'])
    expect(await curl(rig, '/token', '-d', form)).toMatchObject({ status: 400, error: 'invalid_grant' });
  expect(ollama.requests).toHaveLength(1);
  const failing = await rig.serve({
    protocol: 'oauth2',
    event_handlers: [script('*', undefined, 'function handle() { throw new Error("private"); }')],
  });
  expect(await curl(failing, '/token', '-d', 'grant_type=client_credentials')).toEqual({
    status: 503,
    error: 'temporarily_unavailable',
    error_description: 'Service unavailable',
  });
});

test("the client runs every grant against Authlib's provider", async () => {
  const { rig, talk } = await authlibProvider('oauth2');
  const login = { username: 'ada', password: 'engine', scope: 'read' };
  const failure = await talk(
    {},
    { type: 'request_client_token', scope: 'read' },
    { type: 'request_password_token', ...login },
    { type: 'run_device_flow' },
    { type: 'log_in', ...login },
    { type: 'refresh_token' },
    { type: 'introspect_token' },
    { type: 'get_resource', path: '/o/userinfo' },
    { type: 'revoke_token' },
    { type: 'introspect_token' },
  );
  expect(failure).toBeUndefined();
  expect(eventsOf(rig, 'oauth2_token_received').map(({ grant_type }) => grant_type.split(':').at(-1))).toEqual([
    'client_credentials',
    'password',
    'device_code',
    'authorization_code',
    'refresh_token',
  ]);
  expect(eventsOf(rig, 'oauth2_response_received').map(({ json }) => json)).toEqual([
    { active: true, sub: 'ada', scope: 'read' },
    { sub: 'ada' },
    {},
    { active: false },
  ]);
  expect(await talk({ client_secret: 'wrong' }, { type: 'request_client_token' })).toMatch(
    /refused the token request, with invalid_client/,
  );
  expect(await talk({ token_url: '/o/token' }, { type: 'refresh_token', token: 'bogus' })).toMatch(/invalid_grant/);
});
