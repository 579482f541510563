// saml_idp, saml_sp and the saml client against pysaml2, which signs and verifies with xmlsec1.
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { rule, script, testEngine } from '../support/engine.ts';
import { fakeOllama } from '../support/fake-ollama.ts';
import { scratch } from '../support/scratch.ts';
import { freePort } from '../support/sockets.ts';
import { daemon, eventsOf, output, PYTHON } from './peers.ts';

const ADA = { username: 'ada', password: 'engine' };
const FAILING = 'function handle() { throw new Error("private"); }';
const SHA256 = {
  sign_alg: 'http://www.w3.org/2001/04/xmldsig-more#rsa-sha256',
  digest_alg: 'http://www.w3.org/2001/04/xmlenc#sha256',
};

const text = async (url) => (await fetch(url)).text();

async function pysaml2(...replies) {
  const [port, folder] = [await freePort(), scratch()];
  const [key, cert] = [join(folder, 'key.pem'), join(folder, 'cert.pem')];
  await output('openssl', [
    ...'req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=peer'.split(' '),
    '-keyout',
    key,
    '-out',
    cert,
  ]);
  await daemon(
    PYTHON,
    ['-B', fileURLToPath(new URL('pysaml2_peer.py', import.meta.url)), String(port), key, cert],
    'Running on',
  );
  const url = `http://127.0.0.1:${port}`;
  const rig = testEngine({ ollama: await fakeOllama(replies.map((action) => ({ actions: [action] }))) });
  return {
    ...rig,
    url,
    trust: (metadata, options) =>
      fetch(`${url}/trust`, {
        method: 'POST',
        headers: { 'Content-Type': 'application/json' },
        body: JSON.stringify({ metadata, ...options }),
      }),
    /** Runs one step of our client, and gives what it printed or why it failed. */
    async step(remote_addr, step, startup_params) {
      const before = rig.printed().length;
      const client = await rig.connect({ protocol: 'saml', remote_addr, startup_params, steps: [{ ...ADA, ...step }] });
      return client.failure?.message ?? rig.printed().slice(before);
    },
  };
}

test("saml_idp takes pysaml2's signed requests by both bindings, and pysaml2 believes its answers", async () => {
  const rig = await pysaml2({ type: 'send_saml_assertion', attributes: [{ name: 'house', value: ['Ravenclaw'] }] });
  const sp_metadata = await text(`${rig.url}/sp/metadata`);
  const awkward = 'a<&>"\'\t\r\né😀 xmlns:saml="urn:oasis:names:tc:SAML:2.0:assertion"z';
  const data = { ada: { password: 'engine', groups: ['admins', 'staff'], motto: awkward } };
  const idp = await rig.serve({ protocol: 'saml_idp', data, startup_params: { sp_metadata } });
  await rig.trust(await text(`${idp.url}/metadata`));
  const logIn = (binding, more) => rig.step(rig.url, { type: 'open_page', path: `/sp/login/${binding}`, ...more });
  for (const binding of ['redirect', 'post'])
    expect(JSON.parse(await logIn(binding))).toEqual({
      name: 'ada',
      attributes: { groups: ['admins', 'staff'], motto: [awkward] },
      relay: 'a b&c',
    });
  expect(await logIn('redirect', { password: 'wrong' })).toMatch(
    /refused the login, with status 403: The username or the password is wrong/,
  );

  const { headers } = await fetch(`${rig.url}/sp/login/redirect`, { redirect: 'manual' });
  for (const spoilt of [
    headers.get('location').replace('RelayState=', 'RelayState=x'),
    headers.get('location').replace(/&Sig.*/, ''),
  ])
    expect(await text(spoilt)).toContain('the request is not signed by its service provider');

  const answerWith = (handler) => rig.apply({ type: 'update_server', server_id: idp.id, event_handlers: [handler] });
  await answerWith({ event_pattern: 'saml_idp_assertion_requested', handler: { type: 'llm', instruction: 'Wizards' } });
  expect(JSON.parse(await logIn('redirect')).attributes.house).toEqual(['Ravenclaw']);
  await answerWith(rule('saml_idp_assertion_requested', undefined, { type: 'send_saml_error' }));
  expect(await logIn('redirect')).toMatch(/StatusRequestDenied/);
  for (const event of ['saml_idp_login', '*']) {
    await answerWith(script(event, undefined, FAILING));
    expect(await logIn('redirect')).toMatch(/status 503: Service unavailable/);
  }
});

test("saml_sp and the client believe pysaml2's identity provider, when it signs", async () => {
  const rig = await pysaml2({ type: 'send_saml_page', status: 200, body: 'Welcome, wizard' });
  const idp_metadata_url = `${rig.url}/idp/metadata`;
  const sp = await rig.serve({ protocol: 'saml_sp', startup_params: { idp_metadata_url, sign_requests: true } });
  const update = (fields) => rig.apply({ type: 'update_server', server_id: sp.id, ...fields });
  const metadata = await text(`${sp.url}/metadata`);
  const open = async (signing, signed_requests = true) => {
    await rig.trust(metadata, { signing, signed_requests });
    return rig.step(sp.url, { type: 'open_page', path: '/private' });
  };
  expect(await open({ sign_assertion: true, ...SHA256 })).toMatch(
    /Signed in as ada.*<dt>displayName<\/dt><dd>Ada &#60;&#38;&#62; Löve/s,
  );
  expect(await open({})).toMatch(/the assertion is not signed/);
  await update({ startup_params: { idp_metadata_url, sign_requests: true, binding: 'post' } });
  expect(await open({ sign_response: true })).toContain('Signed in as ada');

  await rig.trust(metadata, { signing: { sign_assertion: true, sign_response: true } });
  const as = { entity_id: `${sp.url}/metadata`, acs_url: `${sp.url}/acs` };
  expect(JSON.parse(await rig.step(`${rig.url}/idp`, { type: 'log_in' }, as))).toMatchObject({
    name_id: 'ada',
    issuer: `${rig.url}/idp`,
    attributes: { mail: ['ada@example.test'], 'urn:oid:0.9.2342.19200300.100.1.3': ['ada@example.test'] },
  });
  expect(await rig.step(`${rig.url}/idp`, { type: 'log_in' }, { ...as, binding: 'post', allow_sha1: false })).toMatch(
    /uses SHA-1/,
  );

  await update({ event_handlers: [{ event_pattern: '*', handler: { type: 'llm', instruction: 'Wizards' } }] });
  expect(await open({ sign_assertion: true }, false)).toBe('Welcome, wizard\n');
  expect(eventsOf(rig, 'saml_sp_page_requested').slice(-2)).toMatchObject([
    { name_id: '' },
    { name_id: 'ada', path: '/private' },
  ]);
  await update({ event_handlers: [script('saml_sp_login', undefined, FAILING)] });
  expect(await open({ sign_assertion: true }, false)).toMatch(
    /refused the login, with status 503: Service unavailable/,
  );
});
