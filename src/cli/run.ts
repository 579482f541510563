import { removeStale, writeAtomically } from '../base/files.ts';
import { unlessAborted } from '../base/maybe-async.ts';
import { goStealthy } from '../base/stealth.ts';
import { plural } from '../base/text.ts';
import { type Desk, prepareModel } from '../desk/desk.ts';
import { documentOf, formatDocument, saveDocument } from '../engine/document.ts';
import type { Checked } from '../engine/engine.ts';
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

function modeOf(flags: Flags): Mode {
  if (flags.mcp || flags.mcpHttp !== undefined) return 'mcp';
  const isHeadless =
    namesWork(flags) || flags.nonInteractive || flags.plan || flags.check || flags.followUp || flags.save;
  const hasTerminal = process.stdin.isTTY && process.stdout.isTTY && process.env.TERM !== 'dumb';
  return hasTerminal && !isHeadless ? 'tui' : 'headless';
}

async function runHeadless(flags: Flags, desk: Desk, life: Lifetime, terminal: Console): Promise<void> {
  if (flags.followUp) {
    const { followUp } = await import('./follow-ups.ts');
    await followUp(flags, desk.engine, { ...desk.planner, signal: life.signal }, terminal);
  }
  await life.drained();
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
  const starts = !flags.plan && !flags.check;
  let checked: Checked | undefined;
  const reporting = new Reporting(state);
  let front: Front | undefined;
  try {
    await state?.connect();
    if (starts && flags.readyFile) await removeStale(flags.readyFile);
    const http =
      flags.mcpHttp === undefined
        ? undefined
        : { port: flags.mcpHttp, host: flags.listenAddr, token: flags.mcpToken ?? process.env.NETGET_MCP_TOKEN };
    const mcp = mode === 'mcp' && new (await import('../mcp/mcp-door.ts')).McpDoor(desk, http);
    const document =
      mode === 'headless' || namesWork(flags)
        ? joinDocuments(await unlessAborted(documentsFor(flags, desk.planner), signal))
        : documentOf([]);
    checked = await engine.check(document);
    if (flags.save) await saveDocument(flags.save, document.actions);
    if (flags.plan) terminal.print(formatDocument(document.actions));
    if (flags.check) log.info(`Valid: ${plural(document.actions.length, 'action')}.`);
    if (!starts) return 0;
    await reporting.start(flags, desk);
    await prepareModel(desk, checked, signal);
    await unlessAborted(checked.apply(), signal);
    if (mcp) front = await mcp.serve();
    if (mode === 'tui') front = new (await import('../tui/tui.ts')).Tui(desk, flags.webSearch);
    reporting.isReady = true;
    if (flags.readyFile)
      await writeAtomically(
        flags.readyFile,
        readyFile(engine, { mcp_url: front?.url, metrics_url: reporting.metricsUrl }),
      );
    life.started();
    const ended = front?.ended ?? runHeadless(flags, desk, life, terminal);
    await unlessAborted(Promise.race([life.limit, ended]), signal).catch((error: unknown) => {
      if (!signal.aborted) throw error;
    });
    // Behind a front door, whoever asked has already been told of each failure.
    return !front && engine.failures.length > 0 ? 1 : 0;
  } finally {
    life.stop();
    reporting.isReady = false;
    await front?.close();
    await checked?.discard();
    await engine.close();
    await Promise.all([desk.model?.close(), reporting.close()]);
  }
}
