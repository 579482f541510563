// --watch: brings the running servers into line with their documents whenever those change.
import { unwatchFile, watchFile } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import { messageOf } from '../base/errors.ts';
import type { Fields } from '../base/json.ts';
import { Turns } from '../base/maybe-async.ts';
import { type Desk, prepareModel } from '../desk/desk.ts';
import { type Document, documentOf, documentPath, loadDocument } from '../engine/document.ts';
import { type OpenServer, parseOperatorAction } from '../engine/operator-actions.ts';
import { Server } from '../engine/server.ts';
import { storeOf } from '../engine/setup.ts';
import { joinDocuments } from './documents.ts';

const POLL_MS = 200;
/** What an update says for a field that a document no longer has. */
const ABSENT: Fields = {
  instruction: '',
  event_handlers: [],
  faults: [],
  files: [],
  allow_targets: [],
  feedback_instructions: '',
  model: true,
  on_miss: undefined,
};

interface Watched {
  id: number;
  action: OpenServer;
}

function serversIn({ actions }: Document): OpenServer[] {
  return actions.map(parseOperatorAction).filter((action) => action.type === 'open_server');
}

function changesTo({ id, action: before }: Watched, action: OpenServer, { engine }: Desk): Fields[] {
  const { type: _type, protocol: _protocol, data: _data, initial_memory, ...fields } = action;
  const gone = Object.keys(before.startup_params ?? {}).map((name) => [name, null]);
  const tasks = JSON.stringify(action.scheduled_tasks ?? []);
  const ended = engine.scheduler.fieldsOf(id).filter(({ task_id }) => !tasks.includes(JSON.stringify(task_id)));
  const update = {
    ...ABSENT,
    ...(before.on_miss && { on_miss: 'store' }),
    ...(before.send_first && { send_first: false }),
    ...fields,
    store: storeOf(action),
    startup_params: { ...Object.fromEntries(gone), ...action.startup_params },
    ...(initial_memory !== before.initial_memory && { initial_memory: initial_memory ?? '' }),
  };
  return [
    { type: 'update_server', server_id: id, ...update },
    ...ended.map(({ task_id }) => ({ type: 'cancel_task', task_id })),
  ];
}

/** `opened` is what the documents' actions made. It gives the function that ends the watching. */
export function watch(
  paths: readonly string[],
  opened: readonly unknown[],
  desk: Desk,
  signal: AbortSignal,
): () => void {
  const { engine, log } = desk;
  const turns = new Turns();
  let running: Watched[] = opened.flatMap((made) =>
    made instanceof Server ? { id: made.id, action: made.setup.action } : [],
  );
  running = running.filter(({ id }, at) => running.findIndex((other) => other.id === id) === at);

  async function apply(actions: readonly unknown[]): Promise<unknown[]> {
    const checked = await engine.check(documentOf(actions));
    await prepareModel(desk, checked, signal);
    return checked.apply();
  }

  async function reload(): Promise<void> {
    const document = joinDocuments(await Promise.all(paths.map(loadDocument)));
    await (await engine.check(document)).discard();
    const wanted = serversIn(document);
    const spare = running.filter(({ id }) => engine.roster.get(id));
    const take = (fits: (before: OpenServer) => boolean): Watched | undefined => {
      const at = spare.findIndex(({ action }) => fits(action));
      return at < 0 ? undefined : spare.splice(at, 1)[0];
    };
    // A server is known by being as it was, or else by its port, or else by its place among those of its protocol.
    const pairs = wanted
      .map((action) => ({ action, old: take((before) => isDeepStrictEqual(before, action)) }))
      .map(({ action, old }) => ({
        action,
        old: old ?? take(({ protocol, port }) => protocol === action.protocol && port === action.port),
      }))
      .map(({ action, old }) => ({ action, old: old ?? take(({ protocol }) => protocol === action.protocol) }));
    for (const { action, old } of pairs) {
      if (!old || isDeepStrictEqual(old.action, action)) continue;
      await apply(changesTo(old, action, desk));
      if (!isDeepStrictEqual(old.action.data, action.data))
        log.warn(`Server #${old.id} keeps its store as it is. Restart netget to load other data.`);
      old.action = action;
    }
    await apply(spare.map(({ id }) => ({ type: 'close_server', server_id: id })));
    running = running.filter((one) => !spare.includes(one));
    for (const { action } of pairs.filter(({ old }) => !old))
      running.push({ id: ((await apply([action]))[0] as Server).id, action });
    log.info(`Reloaded ${paths.join(', ')}.`);
  }

  const onChange = (): void => {
    if (turns.waiting > 1) return;
    void turns.take(() =>
      reload().catch((error: unknown) => signal.aborted || log.error(`${messageOf(error)} (what was running goes on)`)),
    );
  };
  // Polling follows a file that an editor replaces, and works on every file system.
  const files = paths.map(documentPath);
  for (const file of files) watchFile(file, { interval: POLL_MS }, onChange);
  return () => {
    for (const file of files) unwatchFile(file, onChange);
  };
}
