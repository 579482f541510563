import { type Entry, findProtocol, PROTOCOLS } from '../src/protocols/registry.ts';

async function withPeer(entry: Entry): Promise<Entry> {
  const other = (await entry.about()).default.examples[0]?.client?.protocol;
  return other ? { ...entry, client: findProtocol(other, 'client').entry.client } : entry;
}

const abouts = await Promise.all(PROTOCOLS.map(async (entry) => (await entry.about()).default));

/**
 * Every protocol that is not `unpaired`, and whose server needs no interface or controller. Its `client` is the one that its examples
 * use, which may be another protocol's.
 */
export const PAIRS: readonly Entry[] = await Promise.all(
  PROTOCOLS.filter(
    ({ server, onInterface, needsController }, at) =>
      server && !needsController && onInterface !== 'only' && !abouts[at]?.unpaired,
  ).map(withPeer),
);
