import { codeOf, INTERRUPTED, messageOf, RunError, UsageError } from '../base/errors.ts';
import { oneLine } from '../base/text.ts';
import { version } from '../base/version.ts';
import { Console } from './console.ts';
import { command, type Flags, parseFlags } from './flags.ts';

/** How long a stop may take before the process ends regardless. It leaves room to be gone within 2 s of the signal. */
const STOP_TIMEOUT_MS = 1800;

/** Resolves to the exit status. Each command loads its own code, so that none pays for the others. */
async function dispatch(flags: Flags, terminal: Console, signal: AbortSignal): Promise<number> {
  if (flags.plugin) await (await import('../plugins/load-files.ts')).loadPluginFiles(flags.plugin, signal);
  if (flags.help) terminal.print(command().helpInformation());
  else if (flags.version) terminal.print(`${version()}\n`);
  else if (flags.list || flags.clientList)
    terminal.print((await import('../manual/protocol-list.ts')).protocolList(flags.clientList ? 'client' : undefined));
  else if (flags.docs)
    terminal.print(
      await (await import('../manual/protocol-page.ts')).protocolPages(flags.docs === true ? undefined : flags.docs),
    );
  else if (flags.doctor) terminal.print(await (await import('./doctor.ts')).doctor(flags, signal));
  else if (flags.setup !== undefined) await (await import('./setup.ts')).setUp(flags, terminal, signal);
  else return (await import('./run.ts')).run(flags, terminal, signal);
  return 0;
}

/** Ends a stop that has run out of time. If the run is over and only unread output holds us, its status stands. */
function giveUp(): void {
  if (process.exitCode === undefined)
    process.stderr.write(`error: The stop took over ${STOP_TIMEOUT_MS} ms, so the journal and logs may lack lines.\n`);
  // An exit waits for file operations, and a write to a stuck pipe or disk never returns.
  if (process.getActiveResourcesInfo().some((name) => name.startsWith('FSReq'))) process.kill(process.pid, 'SIGKILL');
  process.exit(process.exitCode ?? 1);
}

async function main(argv: readonly string[]): Promise<number> {
  const stopping = new AbortController();
  const stop = (): void => {
    if (stopping.signal.aborted) return;
    stopping.abort();
    setTimeout(giveUp, STOP_TIMEOUT_MS).unref();
  };
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT']) process.on(name, stop);
  // When the reader of our results has gone, there is nothing left to do. Lost status is no reason to stop serving.
  process.stdout.on('error', (error) => codeOf(error) === 'EPIPE' && stop());
  process.stderr.on('error', () => {});
  let terminal: Console | undefined;
  try {
    const flags = parseFlags(argv);
    terminal = new Console(flags, stopping.signal);
    return await dispatch(flags, terminal, stopping.signal);
  } catch (error) {
    if (stopping.signal.aborted) return INTERRUPTED;
    const expected = error instanceof UsageError || error instanceof RunError;
    const message = expected ? messageOf(error) : `Unexpected failure: ${messageOf(error)}. --debug shows where.`;
    // Even with the log off, a failed run says why.
    if (terminal?.log.shows('error')) terminal.log.error(message);
    else process.stderr.write(`error: ${oneLine(terminal?.log.secrets.redact(message) ?? message)}\n`);
    if (!expected && error instanceof Error) terminal?.log.debug(String(error.stack));
    return error instanceof UsageError ? 2 : 1;
  } finally {
    await terminal?.close();
  }
}

void main(process.argv.slice(2)).then((status) => {
  process.exitCode = status;
});
