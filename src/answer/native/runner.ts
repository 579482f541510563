import type { Log } from '../../base/log.ts';

/*
 * A runner is our code in the script's language. It stays alive between events, and speaks in lines.
 *
 * Descriptor 4, to the runner: `{code, resident, marker}` once. Then two lines an event: the copy of the variables
 * to use, followed by the copies to forget, and the input as JSON.
 *
 * Descriptor 3, from the runner, where the first letter says what follows:
 *   R  the code compiles
 *   A  a resident script's answer, as JSON
 *   X  a plain script's exit status
 *   E  what went wrong, as a JSON string
 *   C  a call to a service. One line comes back on the same descriptor
 *
 * Stdout and stderr are the script's alone. After a plain script the runner writes `marker` to both, so that we
 * know when all of that event's output is in.
 */

export interface Command {
  program: string;
  args: string[];
}

export interface Source {
  code: string;
  resident: boolean;
}

export interface Runtime {
  /** Names to look for on the PATH, best first. */
  programs: string[];
  /** Whether one process can hold several copies of a resident script's variables. */
  holdsCopies: boolean;
  /** Gives the command that starts a runner, without running any of the script. A fault in it is a FieldError. */
  prepare(program: string, source: Source, log: Log): Promise<Command>;
}

export const MUST_DEFINE_HANDLE = 'a resident script must define handle(event_type, event, message)';
