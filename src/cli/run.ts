import { removeStale, writeAtomically } from '../base/files.ts';
import type { Log } from '../base/log.ts';
import { unlessAborted } from '../base/maybe-async.ts';
import { oneLine, plural } from '../base/text.ts';
import { formatDocument, saveDocument } from '../engine/document.ts';
import { type Checked, Engine } from '../engine/engine.ts';
import { journalLine } from '../engine/journal.ts';
import type { Model } from '../model/model.ts';
import { formatAddress } from '../transport/address.ts';
import { announce } from './announce.ts';
import type { Console } from './console.ts';
import { documentsFor, joinDocuments } from './documents.ts';
import type { Flags } from './flags.ts';
import { LineFile } from './line-file.ts';
import { modelAccess } from './model-access.ts';

const READY_FILE_VERSION = 1;
/** After the last counted event, its reply gets this long to leave. */
const LAST_REPLY_MS = 100;

function readyFile({ servers, clients }: Engine): string {
  return `${JSON.stringify({
    version: READY_FILE_VERSION,
    pid: process.pid,
    servers: servers.map(({ id, protocol, address }) => ({
      id,
      protocol,
      ...address,
      address: formatAddress(address),
      status: 'running',
    })),
    clients: clients.map(({ id, protocol, address }) => ({
      id,
      protocol,
      remote_addr: formatAddress(address),
      status: 'connected',
    })),
  })}\n`;
}

/** A download or a missing model is settled before any peer waits. A backend that is only down may come back. */
async function prepareModel(model: Model, servesPeers: boolean, log: Log): Promise<void> {
  const { Unreachable } = await import('../model/backend.ts');
  await model.ready().catch((error: unknown) => {
    if (!(error instanceof Unreachable) || !servesPeers) throw error;
    log.warn(`${error.message} Until it answers, peers are refused.`);
  });
}

/** Resolves when the run is over: its instances have ended, or a flag's limit is reached. */
function lifetime(engine: Engine, flags: Flags): { started(): void; over: Promise<void>; stop(): void } {
  let end = (): void => {};
  let timer: NodeJS.Timeout | undefined;
  let events = 0;
  const over = new Promise<void>((resolve) => {
    end = resolve;
  });
  engine.journal.listen(({ outcome, question }) => {
    // A connection that opens unanswered is no event to the operator.
    const counts = !outcome.ok || outcome.by || !(question.spec.opening || question.spec.housekeeping);
    if (counts && ++events === flags.exitAfterEvents) setTimeout(end, LAST_REPLY_MS);
  });
  return {
    over,
    stop: () => clearTimeout(timer),
    started() {
      if (flags.runFor !== undefined) timer = setTimeout(end, flags.runFor * 1000);
      for (const client of engine.clients) if (!client.listens) void client.idle().then(() => client.close());
      void engine.whenEmpty().then(end);
    },
  };
}

/** A headless run. It resolves to the exit status. */
export async function run(flags: Flags, terminal: Console, signal: AbortSignal): Promise<number> {
  const { log } = terminal;
  const access = modelAccess(flags, terminal);
  const { model } = access;
  const engine = new Engine({
    log,
    model,
    history: flags.history,
    print: (text) => terminal.print(text),
    onOpen: (instance) => announce(instance, log),
  });
  const life = lifetime(engine, flags);
  const starts = !flags.plan && !flags.check;
  let checked: Checked | undefined;
  let journal: LineFile | undefined;
  try {
    if (starts && flags.readyFile) await removeStale(flags.readyFile);
    const document = joinDocuments(await unlessAborted(documentsFor(flags, { log, model, signal }), signal));
    checked = await engine.check(document);
    if (flags.save) await saveDocument(flags.save, document.actions);
    if (flags.plan) terminal.print(formatDocument(document.actions));
    if (flags.check) log.info(`Valid: ${plural(document.actions.length, 'action')}.`);
    if (!starts) return 0;
    if (flags.journal) {
      journal = new LineFile(flags.journal, (message) => log.error(message));
      engine.journal.listen((exchange) => journal?.write(oneLine(JSON.stringify(journalLine(exchange, log.secrets)))));
    }
    if (checked.usesModel && model) await unlessAborted(prepareModel(await model(), checked.opensServers, log), signal);
    await unlessAborted(checked.apply(), signal);
    if (flags.readyFile) await writeAtomically(flags.readyFile, readyFile(engine));
    life.started();
    await unlessAborted(life.over, signal).catch(() => {});
    return engine.failures.length > 0 ? 1 : 0;
  } finally {
    life.stop();
    await checked?.discard();
    await engine.close();
    await Promise.all([access.close(), journal?.close()]);
  }
}
