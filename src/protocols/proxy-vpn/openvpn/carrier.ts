// How a client's packets travel: as datagrams, or each behind its length on a stream.
import type { Link } from '../../../kit/client.ts';
import { listenerFor } from '../../../kit/packet-client.ts';
import { Connection } from '../../../transport/connection.ts';
import { connectTcp } from '../../../transport/tcp.ts';
import { connectUdp } from '../../../transport/udp.ts';
import { rest, sized, u16 } from '../../../wire/layout.ts';

interface Carrier {
  send(packet: Buffer): void;
  close(): Promise<void> | void;
}

export async function openCarrier(
  { target, signal, warn }: Pick<Link, 'target' | 'signal' | 'warn'>,
  transport: 'udp' | 'tcp',
  hear: (packet: Buffer) => void,
  ended: (error?: unknown) => void,
): Promise<Carrier> {
  const { receive } = listenerFor<Buffer, unknown>({ signal, warn, ended }, hear);
  if (transport === 'udp') {
    const socket = await connectUdp(target, { receive, trouble: ended });
    return { send: (packet) => socket.send(packet, target), close: socket.stop };
  }
  const stream = new Connection(await connectTcp(target, signal));
  const next = (): Promise<Buffer | undefined> => stream.readFrame({ lengthBytes: 2, maxBytes: 65_535 });
  async function read(): Promise<void> {
    for (let packet = await next(); packet; packet = await next()) receive(packet, target);
  }
  read().then(ended, ended);
  return { send: (packet) => stream.write(sized(u16, rest).build(packet)), close: () => stream.close() };
}
