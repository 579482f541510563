import { INTERRUPTED } from '../base/errors.ts';
import { removeStale, writeAtomically } from '../base/files.ts';
import { unlessAborted } from '../base/maybe-async.ts';
import { goStealthy } from '../base/stealth.ts';
import { plural } from '../base/text.ts';
import { type Desk, prepareModel } from '../desk/desk.ts';
import { formatDocument, saveDocument } from '../engine/document.ts';
import type { Console } from './console.ts';
import { documentsFor, joinDocuments, namesWork } from './documents.ts';
import type { Flags } from './flags.ts';
import { Lifetime } from './lifetime.ts';
import { openDesk } from './open-desk.ts';
import { readyFile } from './ready-file.ts';
import { Reporting } from './reporting.ts';

type Mode = 'headless' | 'tui' | 'mcp';

/** A front door that is open. The run lasts until it has `ended`. */
interface Front {
  ended: Promise<void>;
  url?: string;
  close(): Promise<void>;
}

/** Something to undo or finish when the run ends. */
type Ending = () => unknown;

/** Runs them from the last to the first, and all of them even if one throws. */
async function endAll(endings: readonly Ending[]): Promise<void> {
  try {
    await endings.at(-1)?.();
  } finally {
    if (endings.length > 1) await endAll(endings.slice(0, -1));
  }
}

function modeOf(flags: Flags): Mode {
  if (flags.mcp || flags.mcpHttp !== undefined) return 'mcp';
  const isHeadless =
    namesWork(flags) || flags.nonInteractive || flags.plan || flags.check || flags.followUp || flags.save || flags.exec;
  const hasTerminal = process.stdin.isTTY && process.stdout.isTTY && process.env.TERM !== 'dumb';
  return hasTerminal && !isHeadless ? 'tui' : 'headless';
}

/** Resolves when a run with no front door is over, to the status of --exec's command if there is one. */
async function runHeadless(
  flags: Flags,
  desk: Desk,
  life: Lifetime,
  terminal: Console,
  endings: Ending[],
): Promise<number | undefined> {
  if (flags.followUp) {
    const { followUp } = await import('./follow-ups.ts');
    await followUp(flags, desk.engine, { ...desk.planner, signal: life.signal }, terminal);
  }
  if (flags.exec) {
    const { execute } = await import('./exec.ts');
    life.signal.throwIfAborted();
    const command = execute(flags.exec, desk.engine);
    endings.push(command.stop);
    return command.status;
  }
  // An edit may bring a server back.
  await (flags.watch ? new Promise(() => {}) : life.drained());
  return undefined;
}

async function mcpDoor(flags: Flags, desk: Desk): Promise<{ serve(): Promise<Front> }> {
  const { mcpHttp: port, listenAddr: host, mcpToken: token = process.env.NETGET_MCP_TOKEN } = flags;
  return new (await import('../mcp/mcp-door.ts')).McpDoor(desk, port === undefined ? undefined : { port, host, token });
}

/** A run, behind whichever front door the flags ask for. It resolves to the exit status. */
export async function run(flags: Flags, terminal: Console, signal: AbortSignal): Promise<number> {
  const mode = modeOf(flags);
  if (flags.stealth) goStealthy();
  const state = flags.state
    ? new (await import('./shared-state.ts')).SharedState(flags.state, flags.llmTokenWindow, terminal.log)
    : undefined;
  const desk = await openDesk(flags, terminal, signal, { showsExchanges: mode === 'tui', state });
  const { engine, log } = desk;
  const life = new Lifetime(engine, flags);
  const reporting = new Reporting(state);
  const starts = !flags.plan && !flags.check;
  const endings: Ending[] = [];
  try {
    await state?.connect();
    if (starts && flags.readyFile) await removeStale(flags.readyFile);
    const mcp = mode === 'mcp' ? await mcpDoor(flags, desk) : undefined;
    const hasWork = mode === 'headless' || namesWork(flags);
    const documents = hasWork ? await unlessAborted(documentsFor(flags, desk), signal) : [];
    const document = joinDocuments(documents);
    const checked = await engine.check(document);
    endings.push(checked.discard);
    if (flags.save) await saveDocument(flags.save, document.actions);
    if (flags.plan) terminal.print(formatDocument(document.actions));
    if (flags.check) log.info(`Valid: ${plural(document.actions.length, 'action')}.`);
    if (!starts) return 0;
    await reporting.start(flags, desk);
    const freeze = flags.freeze ? await (await import('./freezer.ts')).freezer(flags.freeze, desk) : undefined;
    await prepareModel(desk, checked, signal);
    const made = await unlessAborted(checked.apply(), signal);
    if (freeze) endings.push(freeze);
    if (flags.watch) {
      const loaded = made.slice(0, joinDocuments(documents.slice(0, flags.load.length)).actions.length);
      endings.push((await import('./watch.ts')).watch(flags.load, loaded, desk, life.signal));
    }
    const front: Front | undefined =
      mode === 'tui' ? new (await import('../tui/tui.ts')).Tui(desk, flags.webSearch) : await mcp?.serve();
    if (front) endings.push(() => front.close());
    reporting.isReady = true;
    const urls = { mcp_url: front?.url, metrics_url: reporting.metricsUrl };
    if (flags.readyFile) await writeAtomically(flags.readyFile, readyFile(engine, urls));
    life.started();
    const ended = front && !flags.exec ? front.ended : runHeadless(flags, desk, life, terminal, endings);
    const status = await unlessAborted(Promise.race([life.limit, ended]), signal).catch((error: unknown) => {
      if (!signal.aborted) throw error;
    });
    // A command that was cut short has not passed.
    if (flags.exec) return status ?? (signal.aborted ? INTERRUPTED : 1);
    // Behind a front door, whoever asked has already been told of each failure.
    return !front && engine.failures.length > 0 ? 1 : 0;
  } finally {
    life.stop();
    reporting.isReady = false;
    await endAll([() => Promise.all([desk.model?.close(), reporting.close()]), () => engine.close(), ...endings]);
  }
}
