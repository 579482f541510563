// The library. Its code loads at the first call, so importing it does nothing.
import type {
  Client,
  ClientOptions,
  ClientProtocol,
  Server,
  ServerOptions,
  ServerProtocol,
  Settings,
  Stack,
} from './library/types.ts';
import type { ClientPlugin, ServerPlugin } from './plugins/define.ts';

export type {
  Client,
  ClientOptions,
  ClientProtocol,
  Exchange,
  Fault,
  Handler,
  Match,
  Server,
  ServerOptions,
  ServerProtocol,
  Settings,
  Stack,
} from './library/types.ts';
export type { ByteStream, ClientPlugin, Datagrams, ServerPlugin } from './plugins/define.ts';
export { defineClient, defineServer } from './plugins/define.ts';
export { z } from './plugins/zod.ts';

/** Starts a server, and resolves once it is bound. For a sentence, name the protocol to get its types: `serve<'http'>(...)`. */
export async function serve<P extends ServerProtocol | ServerPlugin>(
  options: ServerOptions<P> | string,
  settings: Settings = {},
): Promise<Server<P>> {
  return (await import('./library/open.ts')).serve(options as never, settings) as never;
}

/** Connects a client, and resolves once its steps are done. It stays connected until it is closed. */
export async function connect<P extends ClientProtocol | ClientPlugin>(
  options: ClientOptions<P>,
  settings: Settings = {},
): Promise<Client<P>> {
  return (await import('./library/open.ts')).connect(options as never, settings) as never;
}

/** Runs a document: a file, or `{ actions }`. */
export async function load(document: string | { actions: readonly object[] }, settings: Settings = {}): Promise<Stack> {
  return (await import('./library/open.ts')).load(document, settings) as never;
}
