// Statements about the connection itself. PostgreSQL's one connection is shared, so they never go to it as they are.
import { SqlError } from '../../../stores/postgres/frames.ts';
import type { Result } from '../../../stores/postgres/result.ts';
import type { Limits, Session } from '../../../stores/postgres/session.ts';
import type { Statement } from '../../../stores/postgres/statements.ts';
import { assignmentIn } from './housekeeping.ts';
import { reports } from './settings.ts';
import { warning } from './wire.ts';

const MODE =
  'isolation level (?:serializable|repeatable read|read (?:un)?committed)|read (?:only|write)|(?:not )?deferrable';
const BEGIN = new RegExp(`^(?:begin(?: work| transaction)?|start transaction)(?:(?: ,)? (?:${MODE}))*$`);
const END = /^(commit|end|rollback|abort)(?: work| transaction)?(?: and( no)? chain)?$/;
export const ROLLBACK_TO = /^rollback(?: work| transaction)? to /;

interface Connected {
  session: Session;
  limits: Limits;
  /** Forgets the protocol's prepared statement of this name, and gives whether there was one. With no name, all go. */
  deallocate(name?: string): boolean;
}

type Command = (connected: Connected) => Result | undefined | Promise<Result>;

export const inFailedTransaction = (): SqlError =>
  new SqlError('25P02', 'current transaction is aborted, commands ignored until end of transaction block');

/** Whether a failed transaction takes the statement. */
export function leavesFailure({ outline }: Statement): boolean {
  return END.test(outline) || ROLLBACK_TO.test(outline);
}

function begin({ text, verb, outline }: Statement, { session }: Connected): Result {
  if (!BEGIN.test(outline)) throw new SqlError('42601', `syntax error in ${verb.toUpperCase()}`);
  const tag = verb === 'begin' ? 'BEGIN' : 'START TRANSACTION';
  if (session.status === 'T') return { tag, asides: [warning('25001', 'there is already a transaction in progress')] };
  session.begin(text);
  return { tag };
}

async function end({ verb, outline }: Statement, { session, limits }: Connected): Promise<Result> {
  const commit = (verb === 'commit' || verb === 'end') && session.status !== 'E';
  const chain = outline.endsWith('and chain');
  const idle = session.status === 'I';
  if (idle && chain) throw new SqlError('25P01', 'AND CHAIN can only be used in transaction blocks');
  const { error, asides = [] } = await session.end(commit, limits, chain);
  if (idle) asides.push(warning('25P01', 'there is no transaction in progress'));
  return { tag: commit ? 'COMMIT' : 'ROLLBACK', error, asides };
}

async function discardAll({ session, deallocate }: Connected): Promise<Result> {
  if (session.status !== 'I') throw new SqlError('25001', 'DISCARD ALL cannot run inside a transaction block');
  deallocate();
  await session.discard();
  return { tag: 'DISCARD ALL', asides: reports(session.state.settings) };
}

function deallocation({ outline, head }: Statement, { session, deallocate }: Connected): Result | undefined {
  if (!outline.endsWith(' all')) return deallocate(String(head.at(-1)?.value)) ? { tag: 'DEALLOCATE' } : undefined;
  deallocate();
  session.state.forgetPrepared();
  return { tag: 'DEALLOCATE ALL' };
}

function setEncoding(value = 'UTF8'): Result {
  if (/^(?:utf-?8|unicode|sql_ascii)$/i.test(value)) return { tag: 'SET' };
  throw new SqlError('0A000', 'this server supports only the client encoding UTF8');
}

/** A command gives no rows, or undefined when the statement turns out not to be for it. */
export function commandIn(statement: Statement): Command | undefined {
  const { verb, outline } = statement;
  if (verb === 'begin' || verb === 'start') return (connected) => begin(statement, connected);
  if (END.test(outline)) return (connected) => end(statement, connected);
  if (outline === 'discard all') return discardAll;
  if (verb === 'deallocate') return (connected) => deallocation(statement, connected);
  if (/^discard temp(?:orary)?$/.test(outline)) {
    return ({ session }) => {
      session.state.dropTemporary();
      return { tag: 'DISCARD TEMP' };
    };
  }
  if (/^(?:set session authorization default|reset (?:session authorization|client_encoding))$/.test(outline))
    return () => ({ tag: verb.toUpperCase() });
  const assignment = verb === 'set' ? assignmentIn(statement) : undefined;
  return assignment?.name === 'client_encoding' ? () => setEncoding(assignment.value) : undefined;
}
