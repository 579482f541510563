// Where an instance goes: a host and a port, a path, or an interface that the operator names.
import { isIP } from 'node:net';
import { FieldError } from '../base/errors.ts';
import { withoutEmpty } from '../base/json.ts';
import type { ClientDefinition } from '../kit/client.ts';
import type { ServerDefinition } from '../kit/server.ts';
import { type Address, isInterfaceName, localAddress, parseTarget, type Target } from '../transport/address.ts';
import type { OpenClient, OpenServer } from './operator-actions.ts';
import type { Basis } from './setup.ts';

const DEFAULT_HOST = '127.0.0.1';

type Placed<A, D> = Omit<Basis<A, D>, 'reach'>;

function noInterface(protocol: string): FieldError {
  return new FieldError(['interface'], `is required: ${protocol} never picks one itself. Name one, such as eth0`);
}

/** The fields that are given and mean nothing here. NetGet's documents give a port, often 0, even where there is none. */
export function unusedFields({
  action,
  definition,
}: Placed<OpenServer | OpenClient, ServerDefinition | ClientDefinition>): string[] {
  const { local, onInterface, takesMac } = definition;
  const hasNoPort = local || onInterface === 'only';
  const unused = {
    interface: !onInterface,
    mac_address: !takesMac,
    host: hasNoPort || (onInterface && action.interface),
    port: hasNoPort,
  };
  return Object.entries(unused).flatMap(([name, is]) => (is && action[name as keyof typeof action] ? name : []));
}

export function serverAddress({ action, definition, params, protocol }: Placed<OpenServer, ServerDefinition>): Address {
  const { local, onInterface } = definition;
  const port = local || onInterface === 'only' ? 0 : (action.port ?? definition.port(params));
  if (onInterface && action.interface)
    return withoutEmpty({ host: '0.0.0.0', port, interface: action.interface, mac: action.mac_address });
  if (onInterface === 'only') throw noInterface(protocol);
  return { host: action.host?.replace(/^\[(.*)\]$/, '$1') ?? DEFAULT_HOST, port };
}

/** Where its remote_addr is its interface, a client talks to whoever is on that link. */
export function clientTarget({ action, definition, params, protocol }: Placed<OpenClient, ClientDefinition>): Target {
  const { remote_addr: written, mac_address: mac } = action;
  const { local, onInterface } = definition;
  const isName = onInterface === 'only' && isInterfaceName(written) && !isIP(written);
  const name = onInterface && (action.interface ?? (isName ? written : undefined));
  if (onInterface === 'only' && !name) throw noInterface(protocol);
  const link = withoutEmpty({ interface: name, mac });
  const port = definition.port(params);
  if (local || written === name || definition.isLocal?.(written))
    return { ...localAddress(written), port: port ?? 0, scheme: '', path: '', ...link };
  const target = parseTarget(definition.address?.(written, params) ?? written, onInterface === 'only' ? 0 : port);
  if (target) return { ...target, ...link, ...(onInterface === 'only' && { local: target.host }) };
  throw new FieldError(
    ['remote_addr'],
    written.includes('@')
      ? 'must hold no login. Put that in startup_params'
      : `"${written}" is not an address. Write it like 127.0.0.1:4000 or [::1]:4000`,
  );
}
