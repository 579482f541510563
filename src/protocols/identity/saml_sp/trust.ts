// The identity providers that a service provider believes.
import { messageOf, RunError } from '../../../base/errors.ts';
import { targetOf } from '../../../kit/identity/browser.ts';
import { type Party, partiesIn, readMetadata } from '../../../kit/saml/metadata.ts';
import { hostHeader, httpOrigin } from '../../../kit/to-http.ts';
import type { Seed } from '../../../stores/data/seed.ts';
import type { Store, StoreKind } from '../../../stores/store.ts';

const FETCH_LIMITS = { reply_timeout_secs: 10, max_body_bytes: 1024 * 1024 };
/** Short, since a provider under test has a new key after each start. Peers can cause no more fetches than this allows. */
const FRESH_MS = 5000;

async function fetchParties(url: string, closed: AbortSignal): Promise<Party[]> {
  const target = targetOf(new URL(url));
  const origin = httpOrigin({ target, params: FETCH_LIMITS, signal: closed }, target);
  const close = (): void => origin.close();
  closed.addEventListener('abort', close);
  try {
    const { status, body } = await origin.send({
      method: 'GET',
      path: target.path,
      headers: { Host: hostHeader(target) },
      body: Buffer.alloc(0),
    });
    if (status !== 200) throw new Error(`status ${status}`);
    return readMetadata(new TextDecoder().decode(body), 'idp');
  } finally {
    closed.removeEventListener('abort', close);
    close();
  }
}

export class TrustStore implements Store {
  /** By entity id. */
  readonly parties = new Map<string, Party>();
  #fetched: { url: string; staleAt: number; parties: Promise<Party[]> } | undefined;
  #closed = new AbortController();

  async fill(seed: Seed): Promise<void> {
    for (const item of seed)
      for (const party of item.kind === 'records' ? (item.records as Party[]) : [])
        this.parties.set(party.entityId, party);
  }

  /** A failure is told to `warn`, and then nobody is trusted on this URL's word. */
  publishedAt(url: string, warn: (message: string) => void): Promise<Party[]> {
    if (this.#fetched?.url === url && Date.now() < this.#fetched.staleAt) return this.#fetched.parties;
    const parties = fetchParties(url, this.#closed.signal).catch((error: unknown) => {
      warn(`cannot use idp_metadata_url: ${messageOf(error)}`);
      return [];
    });
    const fetched = { url, staleAt: Infinity, parties };
    this.#fetched = fetched;
    return parties.finally(() => {
      fetched.staleAt = Date.now() + FRESH_MS;
    });
  }

  async close(): Promise<void> {
    this.#closed.abort();
  }
}

export const trustKind: StoreKind<TrustStore> = {
  name: 'SAML metadata',
  holds: {
    noun: 'identity provider',
    endings: ['.xml'],
    ofText: (source) => partiesIn(source, 'idp'),
    ofValue({ metadata }) {
      if (typeof metadata !== 'string') throw new RunError('needs "metadata", with the XML of an identity provider');
      return partiesIn({ name: 'data', text: metadata }, 'idp');
    },
  },
  create: () => new TrustStore(),
};
