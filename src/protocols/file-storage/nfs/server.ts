import type { Socket } from 'node:net';
import { Turns } from '../../../base/maybe-async.ts';
import { shellWord } from '../../../base/text.ts';
import { Files } from '../../../kit/files/files.ts';
import { fileEvents } from '../../../kit/files/vocabulary.ts';
import { overTcp } from '../../../kit/over-tcp.ts';
import type { Peer } from '../../../kit/peer.ts';
import { defineServer } from '../../../kit/server.ts';
import { FileError } from '../../../stores/tree/file-error.ts';
import { type FileStore, filesKind } from '../../../stores/tree/store.ts';
import type { Connection } from '../../../transport/connection.ts';
import { PeerFault } from '../../../wire/fault.ts';
import { encode } from '../../../wire/xdr.ts';
import { Export } from './export.ts';
import { Handles } from './handles.ts';
import { type Answers, MOUNT, MOUNT_3, NFS, NFS_3, PORTMAP, PORTMAP_2, Refusal, statusOf, TCP } from './procedures.ts';
import { answerRecord, OUTCOME, type Procedure, readRecord, type Serve, words } from './rpc.ts';
import { QUIET_MS, Transfers } from './transfers.ts';

const PROGRAMS = [PORTMAP_2, NFS_3, MOUNT_3];

type Served = Procedure & { answer(args: unknown): unknown };

function served<P extends Record<string, Procedure>>(procedures: P, answers: Answers<P>): Served[] {
  return Object.entries(procedures).map(([name, procedure]) => ({ ...procedure, answer: answers[name] }) as Served);
}

function portmapper(port: number): Answers<typeof PORTMAP> {
  return {
    GETPORT: ({ program, protocol }) =>
      protocol === TCP && PROGRAMS.some((one) => one.program === program) ? port : 0,
    DUMP: () => PROGRAMS.map((program) => ({ ...program, protocol: TCP, port })),
  };
}

function dispatcher(procedures: readonly Served[]): Serve {
  return async ({ program, version, procedure }, reader) => {
    const ours = PROGRAMS.find((one) => one.program === program);
    if (!ours) return [OUTCOME.PROG_UNAVAIL];
    if (ours.version !== version) return [OUTCOME.PROG_MISMATCH, words(ours.version, ours.version)];
    if (procedure === 0) return [OUTCOME.SUCCESS];
    const called = procedures.find((one) => one.program === program && one.procedure === procedure);
    if (!called) return [OUTCOME.PROC_UNAVAIL];
    try {
      const result = encode(called.result, await called.answer(called.args.read(reader)));
      return called.failureWords === undefined ? [OUTCOME.SUCCESS, result] : [OUTCOME.SUCCESS, words(0), result];
    } catch (error) {
      if (error instanceof PeerFault) return [OUTCOME.GARBAGE_ARGS];
      if (!(error instanceof FileError || error instanceof Refusal)) throw error;
      return [OUTCOME.SUCCESS, words(statusOf(error)), Buffer.alloc(4 * (called.failureWords ?? 0))];
    }
  };
}

async function serve(peer: Peer<typeof fileEvents, unknown, FileStore>, stream: Connection): Promise<void> {
  const [files, handles, turns] = [new Files(peer), Handles.of(peer.store), new Turns()];
  const transfers = new Transfers(files, handles);
  const { nfs, mount } = new Export(files, handles, transfers);
  const { localPort = 0 } = stream.socket as Socket;
  const dispatch = dispatcher([
    ...served(NFS, nfs),
    ...served(MOUNT, mount),
    ...served(PORTMAP, portmapper(localPort)),
  ]);
  // It runs only between calls, so time spent answering is no quiet time.
  const sweeper = setInterval(() => {
    if (turns.waiting > 0 || !transfers.isBusy) return;
    void turns.take(() => transfers.settle(Date.now() - QUIET_MS).catch((error: Error) => stream.destroy(error)));
  }, QUIET_MS / 2).unref();
  // libnfs ends every connection with a reset.
  stream.owesWork = () => transfers.hasStableUploads;
  try {
    for (let record = await readRecord(stream); record && !stream.closed; record = await readRecord(stream)) {
      const call = record;
      await stream.send([await turns.take(() => answerRecord(call, dispatch))]);
    }
  } finally {
    clearInterval(sweeper);
    await turns.take(() => transfers.settle().finally(() => transfers.abandon()));
  }
}

export default defineServer({
  port: 2049,
  timeouts: [30, 600],
  events: fileEvents,
  store: filesKind,
  listeners: [overTcp(serve)],
  tryWith: ({ host, port }) => `nfs-ls ${shellWord(`nfs://${host}/?nfsport=${port}&mountport=${port}`)}`,
});
