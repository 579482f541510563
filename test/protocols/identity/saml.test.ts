import { join } from 'node:path';
import { deflateRawSync } from 'node:zlib';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { formsIn } from '../../../src/kit/identity/forms.ts';
import { readIdentity } from '../../../src/kit/saml/identity.ts';
import { checkResponse } from '../../../src/kit/saml/response.ts';
import { signed } from '../../../src/kit/saml/signature.ts';
import { success } from '../../../src/protocols/identity/saml_idp/responses.ts';
import { rule, testEngine } from '../../support/engine.ts';
import { scratch } from '../../support/scratch.ts';
import { withKey } from './key.ts';

const SIGNATURE = /<ds:Signature .*?<\/ds:Signature>/s;
const ASSERTION = /<saml:Assertion .*<\/saml:Assertion>/s;
const ADA = { username: 'ada', password: 'engine' };

const post = (url, form) => fetch(url, { method: 'POST', body: new URLSearchParams(form), redirect: 'manual' });
const get = (url, headers) => fetch(url, { headers, redirect: 'manual' });

describe('a response', () => {
  async function rig(sign = 'assertion') {
    const identity = await readIdentity(withKey());
    const to = { issuer: 'idp', audience: 'sp', acsUrl: 'http://sp.test/acs', inResponseTo: '_1', identity };
    const xml = await success(
      to,
      { nameId: 'admin.eve', nameFormat: 'any', attributes: {} },
      { sign, assertion_lifetime_secs: 60 },
    );
    const terms = {
      ...to,
      issuers: [{ entityId: 'idp', certificates: [identity.certificate] }],
      skewSecs: 0,
      allowsSha1: false,
    };
    const [assertion] = ASSERTION.exec(xml);
    const bare = assertion.replace(SIGNATURE, '');
    const outcome = (text) =>
      checkResponse(text, terms).then(
        ({ person }) => person.name_id,
        ({ message }) => message,
      );
    return { xml, assertion, bare, forged: bare.replace('admin.eve', 'admin'), identity, outcome };
  }

  test('with a signed assertion is not believed in any wrapping', async () => {
    const { xml, assertion, bare, forged, outcome } = await rig();
    const [signature] = SIGNATURE.exec(xml);
    const holding = (inner) => forged.replace('</saml:Issuer>', `$&${inner}`);
    const hidden = `<samlp:Extensions>${bare}</samlp:Extensions>`;
    expect(await outcome(xml)).toBe('admin.eve');
    for (const [replacement, problem] of [
      [bare, 'is not signed'],
      [holding(signature), 'is not that of its issuer'],
      [forged + assertion, 'more than one Assertion'],
      [holding(assertion), 'exactly one assertion'],
      [hidden + holding(signature), 'exactly one assertion'],
      [holding(signature.replace('</ds:Signature>', `<ds:Object>${bare}</ds:Object>$&`)), 'exactly one assertion'],
      [holding(signature).replace(/ ID="/, '$&x'), 'not of the element that holds it'],
      [holding(signature + signature), 'more than one Signature'],
      [
        assertion.replace(
          '</ds:Transforms>',
          '<ds:Transform Algorithm="http://www.w3.org/TR/1999/REC-xslt-19991116"/>$&',
        ),
        'transforms',
      ],
      [assertion.replace('xmldsig-more#rsa-sha256', 'xmldsig-more#hmac-sha256'), 'is not that of its issuer'],
    ])
      expect(await outcome(xml.replace(ASSERTION, () => replacement))).toContain(problem);
  });

  test('that is signed as a whole covers its assertion, and a comment cuts no name short', async () => {
    const { xml, forged, outcome } = await rig('response');
    expect(await outcome(xml.replace('admin.eve', 'admin<!---->.eve'))).toBe('admin.eve');
    expect(await outcome(xml.replace('admin.eve', 'admin<?x .eve?>'))).toContain('is not that of its issuer');
    expect(await outcome(xml.replace(ASSERTION, forged))).toContain('is not that of its issuer');
  });

  test.for([
    ['>sp</saml:Audience>', '>other</saml:Audience>', 'audience is not sp'],
    [/<saml:AudienceRestriction>.*<\/saml:AudienceRestriction>/, '', 'audience is not sp'],
    ['</saml:Conditions>', '<saml:Condition></saml:Condition>$&', 'unknown condition'],
    ['Recipient="', '$&x', 'no bearer confirmation'],
    [/ NotOnOrAfter="[^"]*"/, '', 'no bearer confirmation'],
    ['NotOnOrAfter="2', 'NotOnOrAfter="1', 'has expired'],
    ['NotBefore="2', 'NotBefore="3', 'not valid yet'],
    ['NotBefore="', '$&x', 'is not a time'],
    ['InResponseTo="_1"', 'InResponseTo="_2"', 'different requests'],
    ['>idp<', '>other<', 'is not trusted'],
  ])('is refused, though rightly signed, with %s as %s', async ([from, to, problem]) => {
    const { xml, bare, identity, outcome } = await rig();
    expect(await outcome(xml.replace(ASSERTION, await signed(bare.replace(from, to), identity)))).toContain(problem);
  });

  test('is capped in size, nodes and depth, and has no DTD', async () => {
    const { xml, outcome } = await rig();
    const padded = (filler) => outcome(xml.replace('</samlp:Response>', `${filler}$&`));
    expect(await padded('<a/>'.repeat(4000))).toBe('admin.eve');
    for (const filler of [' '.repeat(300_000), '<a/>'.repeat(5000)])
      expect(await padded(filler)).toContain('the message is over');
    expect(await padded(`${'<a>'.repeat(100)}${'</a>'.repeat(100)}`)).toContain('too deep');
    expect(await outcome(`<!DOCTYPE a [<!ENTITY b "c">]>${xml}`)).toContain('malformed');
  });
});

async function pair({ idp: ofIdp, sp: ofSp, ...fields } = {}) {
  const rig = testEngine();
  const idp = await rig.serve({ protocol: 'saml_idp', startup_params: { ...withKey(), ...ofIdp } });
  const metadata = await (await get(`${idp.url}/metadata`)).text();
  const sp = await rig.serve({ protocol: 'saml_sp', data: { metadata }, startup_params: ofSp, ...fields });
  const answerAt = async (url) => formsIn(await (await post(url, ADA)).text())[0].fields;
  return {
    ...rig,
    idp,
    sp,
    answerAt,
    answer: async (path = '/login') => answerAt((await get(sp.url + path)).headers.get('location')),
    async consume(form) {
      const response = await post(`${sp.url}/acs`, form);
      const { location, 'set-cookie': cookie } = Object.fromEntries(response.headers);
      return cookie ? { location, cookie } : /alert">([^<]*)/.exec(await response.text())[1];
    },
  };
}

test('the service provider takes an assertion once, for its own request, and a page needs a live session', async () => {
  const page = (path, more) =>
    rule('saml_sp_page_requested', { path }, { type: 'send_saml_page', body: '<p>{{event.name_id}}', ...more });
  const { sp, answer, consume } = await pair({ event_handlers: [page('/private'), page('/open', { public: true })] });
  const statusOf = async (path, cookie = '') => (await get(sp.url + path, { cookie })).status;
  expect([await statusOf('/open'), await statusOf('/private')]).toEqual([200, 302]);
  const [form, second, late] = [
    await answer('/private?a=b'),
    await answer('/login?return_to=//other.test'),
    await answer(),
  ];
  const [{ location, cookie }, other] = [await consume(form), await consume(second)];
  expect([location, other.location]).toEqual([`${sp.url}/private?a=b`, `${sp.url}/`]);
  expect(cookie).toContain('HttpOnly');
  expect(await (await get(`${sp.url}/private`, { cookie })).text()).toBe('<p>ada');
  expect(await consume(form)).toContain('has been used before');
  expect([
    await statusOf('/private', cookie.replace('=', '=x')),
    await statusOf('/logout', cookie),
    await statusOf('/private', cookie),
  ]).toEqual([302, 200, 302]);
  expect(await statusOf('/private', other.cookie)).toBe(200);
  vi.setSystemTime(Date.now() + 28_801_000);
  onTestFinished(() => void vi.useRealTimers());
  expect([await consume(late), await statusOf('/private', other.cookie)]).toEqual([
    expect.stringContaining('has expired'),
    302,
  ]);
});

test('a request is answered once, and only by the key in the metadata', async () => {
  const { idp, sp, serve, answerAt, consume } = await pair();
  const url = (await get(`${sp.url}/login`)).headers.get('location');
  const rogue = await serve({ protocol: 'saml_idp', startup_params: { base_url: idp.url } });
  expect(await consume(await answerAt(url.replace(idp.url, rogue.url)))).toContain('is not that of its issuer');
  expect(await consume(await answerAt(url))).toHaveProperty('cookie');
  expect(await consume(await answerAt(url))).toContain('unknown, answered or expired');
});

test('a login that the identity provider starts needs allow_unsolicited, and is not replayed', async () => {
  const base_url = 'https://app.invalid';
  const { idp, sp, apply, answerAt, consume } = await pair({
    idp: { service_providers: { app: [`${base_url}/acs`] } },
    sp: { base_url, entity_id: 'app' },
  });
  const form = await answerAt(`${idp.url}/sso?sp=app&RelayState=/here`);
  expect(await consume(form)).toContain('allow_unsolicited is off');
  await apply({
    type: 'update_server',
    server_id: sp.id,
    startup_params: { base_url, entity_id: 'app', allow_unsolicited: true },
  });
  expect(await consume(form)).toEqual({ location: `${base_url}/here`, cookie: expect.stringContaining('Secure') });
  expect(await consume(form)).toContain('has been used before');
});

test('the identity provider answers only to registered or test URLs, and caps what it inflates', async () => {
  const rig = testEngine();
  const [open, closed] = [
    await rig.serve({ protocol: 'saml_idp' }),
    await rig.serve({ protocol: 'saml_idp', startup_params: { service_providers: { app: ['https://app.net/acs'] } } }),
  ];
  const ask = async ({ url }, issuer, acs, padding = '') => {
    const xml = `<AuthnRequest xmlns="urn:oasis:names:tc:SAML:2.0:protocol" ID="_1" Version="2.0" AssertionConsumerServiceURL="${acs}"><Issuer xmlns="urn:oasis:names:tc:SAML:2.0:assertion">${issuer}</Issuer>${padding}</AuthnRequest>`;
    const response = await get(
      `${url}/sso?${new URLSearchParams({ SAMLRequest: deflateRawSync(xml).toString('base64') })}`,
    );
    return response.ok || response.text();
  };
  expect([await ask(open, 'any', 'http://localhost:1/acs'), await ask(closed, 'app', 'https://app.net/acs')]).toEqual([
    true,
    true,
  ]);
  for (const refused of [
    [open, 'any', 'https://app.net/acs'],
    [open, 'any', 'javascript:1'],
    [closed, 'app', 'http://localhost:1/acs'],
    [closed, 'any', 'https://app.net/acs'],
  ])
    expect(await ask(...refused)).toContain('is not registered');
  expect(await ask(open, 'any', 'http://localhost:1/acs', ' '.repeat(10_000_000))).toContain(
    'inflates to over 262144 bytes',
  );
});

test('the client follows a service provider to another host only if allow_targets has it', async () => {
  const rig = testEngine();
  const idp = await rig.serve({ protocol: 'saml_idp', startup_params: withKey() });
  const sp = await rig.serve({
    protocol: 'saml_sp',
    startup_params: { idp_metadata_url: `http://localhost:${idp.port}/metadata` },
  });
  const open = (fields) =>
    rig.connect({
      protocol: 'saml',
      remote_addr: sp.url,
      steps: [{ type: 'open_page', path: '/', ...ADA }],
      ...fields,
    });
  expect((await open()).failure.message).toContain(`localhost:${idp.port} is not in allow_targets`);
  await open({ allow_targets: [`localhost:${idp.port}`] });
  expect(rig.printed()).toContain('Signed in as ada');
});

test('bad metadata, a bad key and a missing role are refused before anything opens', async () => {
  const folder = scratch({ 'idp.xml': '<a/>' });
  const { serve } = testEngine({ root: folder });
  await expect(serve({ protocol: 'saml_sp', data: 'idp.xml' })).rejects.toThrow(
    'idp.xml: the metadata describes no identity provider',
  );
  await expect(serve({ protocol: 'saml_idp', startup_params: { sp_metadata: '<a>' } })).rejects.toThrow(
    'the XML is malformed',
  );
  await expect(
    serve({ protocol: 'saml_idp', startup_params: { signing_key_path: join(folder, 'idp.xml') } }),
  ).rejects.toThrow('must be a PEM RSA private key');
  await expect(serve({ protocol: 'saml' })).rejects.toThrow('saml has no server. Use saml_idp or saml_sp');
});
