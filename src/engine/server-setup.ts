// Validates and compiles what open_server asks for. It binds nothing.
import { Offer } from '../answer/offer.ts';
import type { ScriptShelf } from '../answer/script-shelf.ts';
import { FieldError, under } from '../base/errors.ts';
import { own, withoutEmpty } from '../base/json.ts';
import { parse } from '../kit/parse.ts';
import type { ServerDefinition } from '../kit/server.ts';
import type { Action } from '../kit/vocabulary.ts';
import { findProtocol, loadServer } from '../protocols/registry.ts';
import { describeSeed, type Seed } from '../stores/data/seed.ts';
import type { Address } from '../transport/address.ts';
import type { OpenServer } from './operator-actions.ts';
import { serverAddress, unusedFields } from './placement.ts';
import { checkAgainstSchema } from './rules-in-schema.ts';
import { type Basis, type Compiled, compile, protocolFor } from './setup.ts';
import type { Workshop } from './world.ts';

export interface ServerSetup extends Basis<OpenServer, ServerDefinition>, Compiled {
  /** Where it is asked to listen. */
  address: Address;
  /** Checks an action that is to be sent unasked, to `peer` or to any. */
  readPush(written: unknown, peer?: Address): Action;
  /** What is still to go into the store. It is emptied then, so that the data is not held twice. */
  seed: Seed[number][];
  /** That data in a few words. */
  seeded: string;
}

async function readSeed(action: OpenServer, data: unknown, { store }: ServerDefinition, shop: Workshop): Promise<Seed> {
  const given = { data, on_miss: action.on_miss, store: typeof action.store === 'string' ? action.store : undefined };
  const [field] = Object.keys(withoutEmpty(given));
  const { reads } = findProtocol(action.protocol).entry;
  const advice = reads ? `. Its ${reads.endings[0]} file goes in the startup parameter ${reads.param}` : '';
  if (field && !store) throw new FieldError([field], `${action.protocol} keeps no data${advice}`);
  if (field && action.store === false) throw new FieldError([field], 'cannot go with store: false');
  if (data === undefined || !store) return [];
  const { readData } = await import('../stores/data/read.ts');
  return under(['data'], () => readData(data, store.holds, shop.root, (note) => shop.log.warn(note)));
}

/** `update` is given when the server is running: its scripts, and only the data that is new. */
export async function prepareServer(
  action: OpenServer,
  shop: Workshop,
  update?: { shelf: ScriptShelf; data: unknown },
): Promise<ServerSetup> {
  const { entry, params: implied } = protocolFor(action.protocol, 'server', shop);
  const definition = await loadServer(entry);
  const given = { ...implied, ...withoutEmpty({ send_first: action.send_first }), ...action.startup_params };
  const params = under(['startup_params'], () => parse(definition.params, given));
  await under(['startup_params'], () => definition.preparation?.run(params));
  const reach = { allowTargets: action.allow_targets ?? [] };
  const pushes = new Offer({ answers: definition.pushes }, definition.legacy, reach);
  const readPush = (written: unknown, peer?: Address): Action => {
    if (Object.keys(definition.pushes).length === 0) throw new FieldError([], `${entry.name} cannot send unasked`);
    const push = pushes.read(written, peer);
    if (!own(definition.pushes, push.type))
      throw new FieldError(['type'], `${push.type} is not something that a server sends`);
    return push;
  };
  const basis = { action, protocol: entry.name, definition, params, reach };
  const address = serverAddress(basis);
  const unused = unusedFields(basis);
  if (unused.length > 0 && !update) shop.log.warn(`${entry.name} has no use for ${unused.join(' or ')}.`);
  const ignored = action.data !== undefined && definition.ignoresData?.(params);
  if (ignored) shop.log.warn(`${entry.name} does not serve its data: ${ignored}.`);
  checkAgainstSchema(definition, params, action.event_handlers ?? []);
  const seed = [...(await readSeed(action, (update ?? action).data, definition, shop))];
  return {
    ...basis,
    ...(await compile(basis, shop, update?.shelf)),
    address,
    readPush,
    seed,
    seeded: describeSeed(seed),
  };
}
