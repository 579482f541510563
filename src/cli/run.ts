import { stat } from 'node:fs/promises';
import { resolve } from 'node:path';
import { UsageError } from '../base/errors.ts';
import { removeStale, writeAtomically } from '../base/files.ts';
import { LineFile } from '../base/line-file.ts';
import type { Log } from '../base/log.ts';
import { unlessAborted } from '../base/maybe-async.ts';
import { oneLine, plural } from '../base/text.ts';
import { formatDocument, saveDocument } from '../engine/document.ts';
import { type Checked, Engine } from '../engine/engine.ts';
import { journalLine } from '../engine/journal.ts';
import type { EngineOptions } from '../engine/world.ts';
import type { Model } from '../model/model.ts';
import type { PlannerOptions } from '../planner/drafting.ts';
import { formatAddress } from '../transport/address.ts';
import { announce } from './announce.ts';
import type { Console } from './console.ts';
import { documentsFor, joinDocuments } from './documents.ts';
import type { Flags } from './flags.ts';
import { Lifetime } from './lifetime.ts';
import { modelAccess } from './model-access.ts';

const READY_FILE_VERSION = 1;

function readyFile({ servers, clients }: Engine): string {
  return `${JSON.stringify({
    version: READY_FILE_VERSION,
    pid: process.pid,
    servers: servers.map(({ id, protocol, address }) => ({
      id,
      protocol,
      host: address.host,
      port: address.port,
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

async function rootOf({ root = '.' }: Flags): Promise<string> {
  if (!(await stat(root).catch(() => undefined))?.isDirectory())
    throw new UsageError(`--root: ${root} is not a folder.`);
  return resolve(root);
}

async function searchOf({ webSearch: provider }: Flags, log: Log): Promise<EngineOptions['search']> {
  if (provider === undefined) return undefined;
  const { search, key } = (await import('../answer/tools/web-search.ts')).webSearch(provider, process.env);
  log.secrets.add(key);
  return search;
}

/** A headless run. It resolves to the exit status. */
export async function run(flags: Flags, terminal: Console, signal: AbortSignal): Promise<number> {
  const { log } = terminal;
  const access = modelAccess(flags, terminal);
  const { model } = access;
  const root = await rootOf(flags);
  const engine = new Engine({
    log,
    model,
    root,
    history: flags.history,
    minStability: flags.minStability,
    search: await searchOf(flags, log),
    documentation: async (name) => (await import('../manual/protocol-page.ts')).protocolPages(name),
    print: (text) => terminal.print(text),
    onOpen: (instance, updated) => announce(instance, updated, log),
  });
  const planner: PlannerOptions = {
    log,
    model,
    signal,
    root,
    env: flags.env,
    handler: flags.handler,
    // --yes is for downloads, and never grants this.
    allowNative: async (language) =>
      flags.allowNativeScripts ||
      (await terminal.confirm(`Let the model write a ${language} script that runs as you?`)) === true,
  };
  const life = new Lifetime(engine, flags);
  const starts = !flags.plan && !flags.check;
  let checked: Checked | undefined;
  let journal: LineFile | undefined;
  try {
    if (starts && flags.readyFile) await removeStale(flags.readyFile);
    const document = joinDocuments(await unlessAborted(documentsFor(flags, planner), signal));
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
    const followed = flags.followUp
      ? (await import('./follow-ups.ts')).followUp(flags, engine, { ...planner, signal: life.signal }, terminal)
      : Promise.resolve();
    await unlessAborted(Promise.race([life.limit, followed.then(() => life.drained())]), signal).catch(
      (error: unknown) => {
        if (!signal.aborted) throw error;
      },
    );
    return engine.failures.length > 0 ? 1 : 0;
  } finally {
    life.stop();
    await checked?.discard();
    await engine.close();
    await Promise.all([access.close(), journal?.close()]);
  }
}
