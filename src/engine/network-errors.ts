import { codeOf, messageOf, RunError } from '../base/errors.ts';
import { type Address, formatAddress } from '../transport/address.ts';

export function bindError(error: unknown, address: Address): unknown {
  const advice: Record<string, string> = address.interface
    ? {
        EADDRINUSE: `Port ${address.port} is in use on ${address.interface}. Stop what holds it.`,
        EACCES: `Port ${address.port} needs the privilege CAP_NET_BIND_SERVICE. Run netget as root, or in a container that has it.`,
      }
    : {
        EADDRINUSE: `Port ${address.port} is in use on ${address.host}. Stop what holds it, or choose another port (0 picks a free one).`,
        EACCES: `Port ${address.port} needs privileges. Choose a port from 1024 up, or run with the right to bind it.`,
        EADDRNOTAVAIL: `${address.host} is not an address of this machine. Use 127.0.0.1, or 0.0.0.0 for all of them.`,
        EAFNOSUPPORT: `This machine has no IPv6, so it cannot bind ${address.host}. Use 127.0.0.1.`,
        ENOTFOUND: `The host "${address.host}" is unknown. Use 127.0.0.1, or 0.0.0.0 for all addresses.`,
      };
  if (error instanceof RunError) return error;
  const code = codeOf(error) === 'EAI_AGAIN' ? 'ENOTFOUND' : (codeOf(error) ?? '');
  return new RunError(advice[code] ?? `Cannot listen on ${formatAddress(address)}: ${messageOf(error)}.`);
}

const CONNECTION_PROBLEMS: Record<string, string> = {
  ECONNREFUSED: 'nothing listens there. Start the server, or check the address',
  ECONNRESET: 'the server reset the connection',
  ENOTFOUND: 'the host name is unknown',
  EAI_AGAIN: 'the host name could not be looked up',
  ENETUNREACH: 'there is no route to it',
  EHOSTUNREACH: 'there is no route to it',
  ERR_SSL_WRONG_VERSION_NUMBER: 'it does not speak TLS',
};

export function connectionProblem(error: unknown): string {
  return CONNECTION_PROBLEMS[codeOf(error) ?? ''] ?? messageOf(error);
}
