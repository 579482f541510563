import { Chain } from '../answer/chain.ts';
import { type ProxyHandler, parseFault, parseHandler } from '../answer/handler-schema.ts';
import type { Reach } from '../answer/offer.ts';
import { ScriptShelf } from '../answer/script-shelf.ts';
import { FieldError, under } from '../base/errors.ts';
import { type Fields, isFields, valueAt } from '../base/json.ts';
import { MATURITIES, type Role } from '../kit/about.ts';
import type { ClientDefinition } from '../kit/client.ts';
import { parse } from '../kit/parse.ts';
import type { ServerDefinition } from '../kit/server.ts';
import { type Entry, findProtocol } from '../protocols/registry.ts';
import type { GrantedFiles } from '../stores/files/granted-files.ts';
import type { OpenClient, OpenServer } from './operator-actions.ts';
import { renameFields } from './spellings.ts';
import { prepareTask, type Task } from './task.ts';
import { taskSchema } from './task-fields.ts';
import type { Workshop } from './world.ts';

const DEFAULT_HISTORY = 10;

/** An instance's settings, validated. */
export interface Basis<A = OpenServer | OpenClient, D = ServerDefinition | ClientDefinition> {
  action: A;
  protocol: string;
  definition: D;
  params: Fields;
  reach: Reach;
}

/** What is compiled from them. None of it has touched the network. */
export interface Compiled {
  chain: Chain;
  shelf: ScriptShelf;
  files: GrantedFiles | undefined;
  /** Whoever starts them takes them out of this list. */
  tasks: Task[];
}

export type Setup = Basis & Compiled;

export function protocolFor(
  name: string,
  role: Role,
  { minStability = 'experimental' }: Workshop,
): { entry: Entry; params: Fields } {
  const found = under(['protocol'], () => findProtocol(name, role));
  const maturity = found.entry.maturity[role] ?? 'experimental';
  if (MATURITIES.indexOf(maturity) < MATURITIES.indexOf(minStability)) {
    throw new FieldError(
      ['protocol'],
      `the ${found.entry.name} ${role} is ${maturity}, and --min-stability is ${minStability}`,
    );
  }
  return found;
}

/** Whether a server's store answers, or the name under which it is shared. */
export function storeOf({ store, data, on_miss, instruction, event_handlers = [] }: OpenServer): boolean | string {
  const forwardsAll = event_handlers.some(
    (one) => valueAt(one, ['handler', 'type']) === 'proxy' && !valueAt(one, ['match']),
  );
  return store ?? (data !== undefined || on_miss === 'model' || !(instruction?.trim() || forwardsAll));
}

/** Frees what was compiled and never put to use. */
export async function discard({ chain, tasks }: { chain?: Chain; tasks?: Task[] }): Promise<void> {
  await Promise.all([chain, ...(tasks?.splice(0) ?? []).map((task) => task.chain)].map((one) => one?.close()));
}

/** `shelf` is the running instance's, when this is an update. */
export async function compile(basis: Basis, shop: Workshop, shelf = new ScriptShelf(shop.log)): Promise<Compiled> {
  const { action, definition, params, reach } = basis;
  const instruction = action.instruction?.trim() ?? '';
  const stateless = 'stateless' in definition && definition.stateless;
  shop.log.secrets.addFrom(params);
  const grant = async (paths: string[]): Promise<GrantedFiles> =>
    (await import('../stores/files/granted-files.ts')).GrantedFiles.grant(paths, shop.root);
  const files = action.files?.length ? await under(['files'], () => grant(action.files ?? [])) : undefined;
  const chain = await Chain.compile({
    role: action.type === 'open_server' ? 'server' : 'client',
    events: definition.events,
    legacy: definition.legacy,
    retired: 'retired' in definition ? definition.retired : undefined,
    params,
    handlers: (action.event_handlers ?? []).map((handler, index) =>
      under(['event_handlers', index], () => parseHandler(handler)),
    ),
    ...(action.type === 'open_server' && {
      faults: action.faults?.map((fault, index) => under(['faults', index], () => parseFault(fault))),
      openUpstream: async (handler: ProxyHandler) =>
        (await import('./upstream.ts')).openUpstream(basis.protocol, handler, shop),
    }),
    seed: shop.seed,
    recording: action.model === false ? undefined : shop.recording,
    instruction,
    store: action.type === 'open_server' && storeOf(action) !== false,
    inventsMisses: action.type === 'open_server' && action.on_miss === 'model',
    history: action.history ?? shop.history ?? (stateless ? 0 : DEFAULT_HISTORY),
    stateless,
    reach,
    model: action.model === false ? undefined : shop.model,
    shelf,
    intercepts: shop.intercepts,
    log: shop.log,
  });
  const compiled: Compiled = { chain, shelf, files, tasks: [] };
  try {
    for (const [index, written] of (action.scheduled_tasks ?? []).entries()) {
      const prepare = (): Promise<Task> =>
        prepareTask(parse(taskSchema, isFields(written) ? renameFields(written) : written), basis, false, shop);
      compiled.tasks.push(await under(['scheduled_tasks', index], prepare));
    }
    return compiled;
  } catch (error) {
    await discard(compiled);
    throw error;
  }
}
