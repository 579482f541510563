// Passes PostgreSQL's messages to PGlite, and its answers back. The first message that it posts says that it is ready.
import { parentPort, workerData } from 'node:worker_threads';
import { ByteWriter } from '../../wire/byte-writer.ts';
import { type Internals, openCluster } from './cluster.ts';
import { query } from './frames.ts';
import { type FromPostgres, MAX_RESULT_BYTES, type ProcessSetup } from './messages.ts';
import { Quota } from './quota.ts';

/** How PGlite's main loop reports an ordinary SQL error. */
const ERROR_JUMP = 100;
const PROTOCOL_3 = 196_608;
const IDLE = 'I'.charCodeAt(0);

const setup = workerData as ProcessSetup;
const post = (message: FromPostgres): void => parentPort?.postMessage(message);

/** Stops the thread where it stands, with nothing committed, until the process is killed. */
function halt(code: string, failure: string): void {
  post({ code, failure });
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
}

const database = await openCluster(setup);
const internals = database.Module as unknown as Internals;
const quota = new Quota(internals, setup);

// PGlite swallows a trap or an exit, and would go on with its state in ruins.
const step = internals._PostgresMainLoopOnce;
internals._PostgresMainLoopOnce = () => {
  try {
    step();
  } catch (error) {
    if (error instanceof RangeError) halt('54001', 'stack depth limit exceeded');
    const { status, message } = error as { status?: number; message?: string };
    if (status !== ERROR_JUMP) halt('XX000', `PGlite stopped (${message ?? error})`);
    throw error;
  }
};

function exchange(request: Uint8Array): Buffer {
  const chunks: Uint8Array[] = [];
  let size = 0;
  // With no file system to sync, it is done by the time that it returns.
  void database.execProtocolRawStream(request, {
    syncToFs: false,
    onRawData(bytes) {
      size += bytes.length;
      if (size > MAX_RESULT_BYTES)
        halt('54000', `the result is over ${MAX_RESULT_BYTES / 2 ** 20} MB; use LIMIT or a cursor`);
      chunks.push(bytes.slice());
    },
  });
  return Buffer.concat(chunks);
}

// Only after a startup message does PostgreSQL report changes of settings.
const startup = new ByteWriter().i32(0).i32(PROTOCOL_3).terminated('user').terminated('postgres').u8(0).done();
startup.writeInt32BE(startup.length);
exchange(startup);

parentPort?.on('message', (request: Uint8Array) => {
  const bytes = exchange(request);
  post({ bytes });
  // After the reply, so that a statement which has committed is never reported as late.
  const upkeep = bytes.at(-1) === IDLE && quota.takeUpkeep();
  if (upkeep) exchange(query(upkeep));
});
post({ bytes: new Uint8Array() });
