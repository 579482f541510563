import type { Lockstep } from '../../../kit/lockstep.ts';
import { uint } from '../../../wire/xdr.ts';
import { errorOf } from './procedures.ts';
import { callRecord, type Procedure, readRecord, resultsIn } from './rpc.ts';

export type Call = <A, R>(procedure: Procedure<A, R>, args: A) => Promise<R>;

/** Makes calls on one connection. A status that is no success is thrown as a FileError. */
export function caller(line: Lockstep, user: { uid: number; gid: number }): Call {
  let lastXid = 0;
  return async (procedure, args) => {
    lastXid = (lastXid + 1) >>> 0;
    const xid = lastXid;
    const results = resultsIn(await line.exchange(callRecord(xid, procedure, args, user), readRecord), xid);
    const status = procedure.failureWords === undefined ? 0 : uint.read(results);
    if (status !== 0) throw errorOf(status);
    return procedure.result.read(results);
  };
}
