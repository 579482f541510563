import { PeerFault } from './fault.ts';

/**
 * A library that parses inside a socket's listener throws where nobody can catch it, which ends the process.
 * This has `owner[method]` hand such an error to `failed`, as the peer's fault.
 */
export function contain(owner: object, method: string, problem: string, failed: (fault: PeerFault) => void): void {
  const original = Reflect.get(owner, method) as (...args: unknown[]) => unknown;
  Reflect.set(owner, method, (...args: unknown[]) => {
    try {
      return original.apply(owner, args);
    } catch (cause) {
      return failed(new PeerFault(problem, { cause }));
    }
  });
}
