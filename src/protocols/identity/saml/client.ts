import { z } from 'zod';
import { asLine } from '../../../base/text.ts';
import { connected, defineClient, heard, type Link } from '../../../kit/client.ts';
import { Browser, type Login, type Page, problemIn, type Request, urlFrom } from '../../../kit/identity/browser.ts';
import { webUrl } from '../../../kit/identity/visit.ts';
import { preparation } from '../../../kit/preparation.ts';
import { fromForm } from '../../../kit/saml/bindings.ts';
import { allowSha1, entityId, givenParties, type Party, readMetadata } from '../../../kit/saml/metadata.ts';
import { sendRequest } from '../../../kit/saml/request.ts';
import { checkResponse, clockSkew, personFields } from '../../../kit/saml/response.ts';
import { newId } from '../../../kit/saml/xml.ts';
import type { ParamsOf } from '../../../kit/server.ts';
import { httpClientParams } from '../../../kit/to-http.ts';
import { action } from '../../../kit/vocabulary.ts';
import { formatAddress } from '../../../transport/address.ts';
import { PeerFault } from '../../../wire/fault.ts';

const params = {
  entity_id: entityId.default('http://127.0.0.1/saml').describe('The service provider that log_in acts as.'),
  acs_url: webUrl
    .default('http://127.0.0.1/acs')
    .describe('Its URL for responses. The client reads the form for it, and never listens there.'),
  binding: z.enum(['redirect', 'post']).default('redirect').describe('For its requests.'),
  metadata_url: z.string().default('/metadata').describe("The path or URL of the server's metadata."),
  idp_metadata: z.string().optional().describe("Metadata to trust in place of that: XML, or a file's name."),
  sso_url: z.string().optional().describe("The path or URL for requests, in place of the metadata's."),
  clock_skew_secs: clockSkew,
  allow_sha1: allowSha1,
  ...httpClientParams,
};

const events = {
  saml_connected: connected,
  saml_assertion_received: heard({
    about: 'The identity provider vouched for the user, and its assertion is checked.',
    fields: personFields,
    example: { name_id: 'name', issuer: 'http://idp.test/metadata', attributes: {} },
    keys: ['name_id'],
  }),
  saml_page_received: heard({
    about: 'A page or the metadata came.',
    fields: { url: z.string(), status_code: z.int(), body: z.string() },
    example: { url: 'http://127.0.0.1:8000/', status_code: 200, body: 'text' },
    keys: ['status_code'],
  }),
};

type SamlLink = Link<typeof events, ParamsOf<typeof params>>;

const givenIssuers = preparation((given: ParamsOf<typeof params>) => givenParties('idp', given.idp_metadata));

const hasRequest = ({ url, form }: Request): boolean => (form ?? url.searchParams).has('SAMLRequest');
const hasResponse = ({ form }: Request): boolean => Boolean(form?.has('SAMLResponse'));

async function pageAt(browser: Browser, request: Request): Promise<Page> {
  return ((await browser.follow(request)) as { page: Page }).page;
}

async function issuersOf({ params }: SamlLink, browser: Browser): Promise<Party[]> {
  if (params.idp_metadata !== undefined) return givenIssuers.of(params);
  const page = await pageAt(browser, { url: browser.resolve(params.metadata_url) });
  if (page.status !== 200)
    throw new Error(`there is no metadata at ${page.url}, with ${problemIn(page)}; set metadata_url`);
  return readMetadata(page.text, 'idp');
}

async function logIn(link: SamlLink, browser: Browser, login: Login): Promise<void> {
  const { entity_id, acs_url, binding, sso_url, clock_skew_secs, allow_sha1 } = link.params;
  const known = sso_url ? undefined : await issuersOf(link, browser);
  const id = newId();
  const place = known?.[0] ?? { endpoints: [{ binding, url: browser.resolve(sso_url ?? '').href }] };
  const { url, form } = await sendRequest({ id, issuer: entity_id, acsUrl: acs_url }, place, binding);
  // A session from an earlier step would let its user in, whoever this step names.
  browser.forgetCookies();
  const answer = await browser.logIn({ url: urlFrom(url), form }, login, hasResponse);
  const { person, inResponseTo } = await checkResponse(fromForm(answer.form?.get('SAMLResponse') ?? ''), {
    issuers: known ?? (await issuersOf(link, browser)),
    audience: entity_id,
    acsUrl: acs_url,
    skewSecs: clock_skew_secs,
    allowsSha1: allow_sha1,
  });
  if (inResponseTo !== id) throw new PeerFault('the assertion answers another request');
  await link.report('saml_assertion_received', person, `${JSON.stringify(person)}\n`);
}

async function openPage(browser: Browser, step: Login & { path: string }): Promise<Page> {
  const reached = await browser.follow({ url: browser.resolve(step.path) }, hasRequest);
  if ('page' in reached) return reached.page;
  const answer = await browser.logIn(reached.goal, step, hasResponse);
  const page = await pageAt(browser, answer);
  if (page.status >= 400 && page.url.href === answer.url.href)
    throw new Error(`the server refused the login, with ${problemIn(page)}`);
  return page;
}

export default defineClient({
  port: ({ tls_enabled }) => (tls_enabled ? 443 : 80),
  params,
  preparation: givenIssuers,
  replySecs: 60,
  events,
  actions: {
    log_in: action({
      about: 'Log in to an identity provider, and print the assertion.',
      fields: { username: z.string(), password: z.string() },
    }),
    open_page: action({
      about: "Open a service provider's page, logging in on the way if it asks.",
      fields: { path: z.string(), username: z.string().optional(), password: z.string().optional() },
      target: ({ path }) => (/^https?:\/\//i.test(String(path)) ? path : undefined),
    }),
    get_metadata: action({ about: "Fetch the server's metadata." }),
  },
  async connect(link) {
    const browser = new Browser(link);
    await browser.open();
    void link.report('saml_connected', { remote_addr: formatAddress(link.target) });
    return {
      async perform(step) {
        if (step.type === 'log_in') return logIn(link, browser, step);
        const { url, status, text } = await openPage(
          browser,
          step.type === 'open_page' ? step : { path: link.params.metadata_url },
        );
        await link.report('saml_page_received', { url: url.href, status_code: status, body: text }, asLine(text));
      },
      close: () => browser.close(),
    };
  },
});
