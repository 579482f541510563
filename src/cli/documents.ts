import { addAbortSignal } from 'node:stream';
import { FieldError, formatPath, UsageError } from '../base/errors.ts';
import { type Fields, isFields, withoutEmpty } from '../base/json.ts';
import type { Log } from '../base/log.ts';
import { readText } from '../base/text-file.ts';
import type { Desk } from '../desk/desk.ts';
import { DOCUMENT, type Document, documentOf, loadDocument, parseDocument } from '../engine/document.ts';
import type { Role } from '../kit/about.ts';
import type { Flags } from './flags.ts';

const MAX_STDIN_BYTES = 32 * 1024 * 1024;

/** The document that --server or --client stands for. Its faults are named after the flags. */
function fromFlags(role: Role, flags: Flags, said: Fields): Document {
  const fields =
    role === 'server'
      ? {
          port: flags.port,
          host: flags.host,
          data: flags.data,
          startup_params: said.startup_params
            ? { ...said.startup_params, ...(flags.serverParams as Fields) }
            : flags.serverParams,
          event_handlers: flags.serverHandlers,
        }
      : {
          remote_addr: flags.connect,
          startup_params: flags.clientParams,
          event_handlers: flags.clientHandlers,
          steps: flags.clientSteps,
        };
  const names: Record<string, string> = {
    protocol: `--${role}`,
    host: '--host',
    interface: '--interface',
    mac_address: '--mac-address',
    data: '--data',
    allow_targets: '--allow-target',
    remote_addr: '--connect',
    startup_params: `--${role}-params`,
    event_handlers: `--${role}-handlers`,
    steps: '--client-steps',
  };
  const blame = ({ path: [, field, ...inner], problem }: FieldError): UsageError =>
    new UsageError(`${[names[String(field)] ?? field, formatPath(inner)].filter(Boolean).join(' ')}: ${problem}`);
  return {
    actions: [
      withoutEmpty({
        type: `open_${role}`,
        protocol: flags[role],
        ...fields,
        interface: flags.interface,
        mac_address: flags.macAddress,
        allow_targets: flags.allowTarget,
        instruction: said.instruction,
      }),
    ],
    blame,
  };
}

/** The words are the instruction, but for any logins that they spell out. A protocol that is unknown is reported later. */
async function wordsFor({ server, serverParams }: Flags, words: string, log: Log): Promise<Fields> {
  const asGiven = { instruction: words || undefined };
  if (
    !words ||
    server === undefined ||
    (serverParams !== undefined && (!isFields(serverParams) || 'users' in serverParams))
  )
    return asGiven;
  return (await import('../planner/plan-logins.ts')).instructed(server, words, log).catch((error: unknown) => {
    if (error instanceof FieldError) return asGiven;
    throw error;
  });
}

/** Several documents as one, so that a fault in the last still starts nothing. */
export function joinDocuments(documents: readonly Document[]): Document {
  const owners = documents.flatMap((document) => document.actions.map((_, index) => ({ document, index })));
  return {
    actions: documents.flatMap(({ actions }) => actions),
    blame(error) {
      const owner = owners[Number(error.path[0])];
      if (!owner) return error;
      error.path = [owner.index, ...error.path.slice(1)];
      return owner.document.blame(error);
    },
  };
}

/** Whether the command line itself names something to run. */
export function namesWork({ words, load, server, client }: Flags): boolean {
  return words.length + load.length > 0 || server !== undefined || client !== undefined;
}

/** All that the command line asks to run, in order: files, then --server and --client, or else the sentence. */
export async function documentsFor(flags: Flags, { planner, recording }: Desk): Promise<Document[]> {
  const documents = [];
  for (const path of flags.load) documents.push(await loadDocument(path));
  const roles = (['server', 'client'] as const).filter((role) => flags[role] !== undefined);
  let words = flags.words.join(' ').trim();
  if (roles.length === 2 && words)
    throw new UsageError('With both --server and --client, it is unclear which the words are for.');
  if (roles.length > 0) {
    const said = await wordsFor(flags, words, planner.log);
    return [...documents, ...roles.map((role) => fromFlags(role, flags, said))];
  }
  if (!words && documents.length === 0 && !process.stdin.isTTY && !flags.followUp?.includes('-')) {
    // Leading blank lines stay, since an error names a line.
    words = (await readText(addAbortSignal(planner.signal, process.stdin), 'stdin', MAX_STDIN_BYTES)).trimEnd();
  }
  if (!words && documents.length === 0) {
    throw new UsageError(
      'Say what to run, as in: netget \'HTTP on port 8080: /hello says "Hi"\'. --help lists the flags.',
    );
  }
  if (!words) return documents;
  if (DOCUMENT.test(words))
    return [...documents, await parseDocument(words, flags.words.length > 0 ? 'the words' : 'stdin')];
  if (flags.check) throw new UsageError('--check is for documents. To see what a sentence becomes, use --plan.');
  return [
    ...documents,
    documentOf(await (await import('../planner/recorded-plan.ts')).planRecorded(words.trim(), planner, recording)),
  ];
}
