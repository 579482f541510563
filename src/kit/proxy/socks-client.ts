import type { Socket } from 'node:net';
import { unlessAborted, withTimeout } from '../../base/maybe-async.ts';
import type { Address } from '../../transport/address.ts';
import { Connection } from '../../transport/connection.ts';
import { ByteWriter } from '../../wire/byte-writer.ts';
import type { ProxyLink } from './client.ts';
import { CONNECT, LOGIN_VERSION, METHOD, REPLIES, readMessage, readVersioned, VERSION, writeMessage } from './socks.ts';

async function negotiate(
  { params: { username, password = '' } }: ProxyLink,
  stream: Connection,
  target: Address,
): Promise<void> {
  const methods = username === undefined ? [METHOD.none] : [METHOD.none, METHOD.password];
  stream.write(Buffer.of(VERSION, methods.length, ...methods));
  const method = await readVersioned(stream, VERSION);
  if (!methods.includes(method)) throw new Error('the proxy wants a login. Set username and password');
  if (method === METHOD.password) {
    stream.write(
      new ByteWriter()
        .u8(LOGIN_VERSION)
        .sized(1, Buffer.from(String(username)))
        .sized(1, Buffer.from(password))
        .done(),
    );
    if ((await readVersioned(stream, LOGIN_VERSION)) !== 0) throw new Error('the proxy refused the login');
  }
  stream.write(writeMessage(CONNECT, target));
  const { code, address } = await readMessage(stream);
  if (code !== 0 || !address) throw new Error(`the proxy answered "${(code && REPLIES[code]) || code}"`);
  if (!stream.release()) throw new Error('the proxy closed the tunnel');
}

/** A name goes to the proxy as it is, and is never looked up here. */
export function socksTunnel(link: ProxyLink, socket: Socket, target: Address): Promise<void> {
  const secs = link.params.reply_timeout_secs;
  const late = new Error(`no answer in ${secs} s, which is reply_timeout_secs`);
  return withTimeout(secs * 1000, late, link.signal, (signal) =>
    unlessAborted(negotiate(link, new Connection(socket), target), signal),
  ).catch((error: unknown) => {
    socket.destroy();
    throw error;
  });
}
