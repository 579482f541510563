import { z } from 'zod';
import { oneLine } from '../../../base/text.ts';
import { connected, defineClient, heard } from '../../../kit/client.ts';
import { unaskedReports } from '../../../kit/packet-client.ts';
import { seconds } from '../../../kit/server.ts';
import { action, hidden } from '../../../kit/vocabulary.ts';
import { formatAddress } from '../../../transport/address.ts';
import { type Found, partsOf } from './cache.ts';
import { nameOf } from './catalogue.ts';
import { fold, GROUP, type Question, type Rr } from './messages.ts';
import { Querier } from './querier.ts';
import { hostField, inLocal, instanceField, SERVICE_TYPES, serviceTypeField } from './vocabulary.ts';

const BROWSE_SECS = 3;
const MAX_SERVICES = 1024;

const identity = { service_type: z.string(), instance_name: z.string() };
const example = { service_type: '_http._tcp', instance_name: 'Alpha' };
const line = (...parts: unknown[]): string => `${parts.filter(Boolean).map(String).map(oneLine).join('\t')}\n`;

function resolved(found: Found) {
  const pairs = Object.entries(found.properties).map(([key, value]) => (value === true ? key : `${key}=${value}`));
  const printed = line(nameOf(found), `${found.hostname}:${found.port}`, found.addresses.join(' '), ...pairs);
  return ['mdns_service_resolved', found, printed] as const;
}

export default defineClient({
  port: GROUP.port,
  onInterface: 'optional',
  replySecs: 5,
  hearsUnasked: true,
  events: {
    mdns_connected: connected,
    mdns_service_resolved: heard({
      about: 'A service was found.',
      fields: {
        ...identity,
        hostname: z.string(),
        port: z.int(),
        addresses: z.array(z.string()),
        properties: z.record(z.string(), z.union([z.string(), z.literal(true)])),
      },
      example: { ...example, hostname: 'alpha.local', port: 80, addresses: ['192.0.2.1'], properties: {} },
      keys: ['service_type', 'instance_name'],
    }),
    mdns_service_removed: heard({
      about: 'A service said goodbye, to a client that has no steps.',
      fields: identity,
      example,
    }),
    mdns_hostname_resolved: heard({
      about: 'A host answered for its name.',
      fields: { hostname: z.string(), addresses: z.array(z.string()) },
      example: { hostname: 'alpha.local', addresses: ['192.0.2.1'] },
    }),
    mdns_not_found: heard({
      about: 'Nobody answered.',
      fields: { name: z.string() },
      example: { name: 'alpha.local' },
    }),
  },
  actions: {
    browse_service: action({
      about: 'Find the services of a type, or of every type, with their addresses.',
      fields: {
        service_type: serviceTypeField.optional().describe('Such as _http._tcp.'),
        wait_secs: hidden(seconds.default(BROWSE_SECS).describe('How long to listen on a link.')),
      },
    }),
    resolve_service: action({
      about: 'Find one service by its name.',
      fields: { service_type: serviceTypeField, instance_name: instanceField },
    }),
    resolve_hostname: action({ about: 'Find the addresses of a host.', fields: { hostname: hostField } }),
  },
  async connect(link) {
    const patienceMs = link.params.reply_timeout_secs * 1000;
    const report = unaskedReports(link);
    /** For a client with no steps: the services that were announced, each with its last line. */
    const watched = new Map<string, string | undefined>();

    function watch(records: readonly Rr[]): void {
      for (const { name, type, ttl, data } of records) {
        const service = String(type === 'PTR' ? data : name);
        const parts = partsOf(service);
        if (!parts || (ttl === 0 && type !== 'PTR')) continue;
        if (ttl > 0 && !watched.has(fold(service)) && watched.size < MAX_SERVICES)
          watched.set(fold(service), undefined);
        if (ttl === 0 && watched.delete(fold(service))) report('mdns_service_removed', parts, line(service, 'is gone'));
      }
      for (const [name, shown] of watched) {
        const { found, lacks } = querier.cache.resolve(name);
        const news = found && lacks.length === 0 ? resolved(found) : undefined;
        if (!news || news[2] === shown) continue;
        watched.set(name, news[2]);
        report(...news);
      }
    }

    let isAsking = false;
    const querier = await Querier.open(link, (records) => link.hasSteps || isAsking || watch(records));
    const { cache, isOnLink } = querier;
    const notFound = async (name: string): Promise<void> =>
      link.report('mdns_not_found', { name }, `Nobody answers for ${name}\n`);
    const pointersOf = (name: string): string[] => cache.get(name, 'PTR').map(({ data }) => String(data));

    async function browse(root: string, waitSecs: number): Promise<void> {
      const types = (): string[] => (root === SERVICE_TYPES ? pointersOf(root) : [root]);
      const names = (): string[] => [...new Set(types().flatMap(pointersOf))].slice(0, MAX_SERVICES);
      // On a link there is no telling when the last host has answered. One responder answers once.
      const pointers = (): Question[] =>
        [...new Set([root, ...types()])]
          .filter((name) => isOnLink || pointersOf(name).length === 0)
          .map((name) => ({ name, type: 'PTR' }));
      const details = (): Question[] => names().flatMap((name) => cache.resolve(name).lacks);
      await querier.pursue(isOnLink ? waitSecs * 1000 : patienceMs, () => [...pointers(), ...details()]);
      if (isOnLink) await querier.pursue(patienceMs, details);
      const all = names().sort();
      for (const name of all) {
        const { found } = cache.resolve(name);
        await (found ? link.report(...resolved(found)) : notFound(oneLine(name)));
      }
      if (all.length === 0) await notFound(root);
    }

    async function resolveService(name: string): Promise<void> {
      await querier.pursue(patienceMs, () => cache.resolve(name).lacks);
      const { found } = cache.resolve(name);
      await (found ? link.report(...resolved(found)) : notFound(name));
    }

    async function resolveHost(name: string): Promise<void> {
      await querier.pursue(patienceMs, () =>
        cache.addressesOf(name).length > 0 ? [] : ['A', 'AAAA'].map((type) => ({ name, type })),
      );
      const addresses = cache.addressesOf(name);
      if (addresses.length === 0) return notFound(name);
      await link.report('mdns_hostname_resolved', { hostname: name, addresses }, line(name, addresses.join(' ')));
    }

    void link.report('mdns_connected', { remote_addr: formatAddress(link.target) });
    return {
      async perform(step) {
        isAsking = true;
        if (step.type === 'resolve_hostname') await resolveHost(inLocal(step.hostname));
        else if (step.type === 'resolve_service') await resolveService(nameOf(step));
        else await browse(step.service_type ? inLocal(step.service_type) : SERVICE_TYPES, step.wait_secs);
        isAsking = false;
      },
      close: () => querier.close(),
    };
  },
});
