// The two ways to a card: this machine's PC/SC service, or the card's own port.

import { RunError } from '../../../base/errors.ts';
import type { Dialogue, Link } from '../../../kit/client.ts';
import { Lockstep } from '../../../kit/lockstep.ts';
import { inReplyTime } from '../../../kit/reply-time.ts';
import { formatAddress } from '../../../transport/address.ts';
import { Pcsc, type ReaderState } from '../../../transport/pcsc.ts';
import { connectTcp } from '../../../transport/tcp.ts';
import type { Transmit } from './terminal.ts';
import { CONTROL, frame, readFrame } from './vpcd.ts';

type Owner = Pick<Link<never, { reader?: string }>, 'target' | 'params' | 'signal' | 'ended'>;

interface Readers {
  list(): Promise<ReaderState[]>;
  transmit: Transmit;
  dialogue<A>(perform: (action: A) => Promise<void>): Dialogue<A>;
}

export async function overVpcd(link: Owner): Promise<Readers> {
  const wire = new Lockstep(link, await connectTcp(link.target, link.signal));
  const opening = Buffer.concat([CONTROL.powerOn, CONTROL.getAtr].map((control) => frame(Buffer.of(control))));
  const atr = (await wire.exchange(opening, readFrame)).toString('hex');
  return {
    list: async () => [{ name: formatAddress(link.target), atr }],
    transmit: (apdu) => wire.exchange(frame(apdu), readFrame),
    dialogue: (perform) => wire.dialogue(perform),
  };
}

function choose(readers: ReaderState[], wanted = ''): string {
  const named = readers.filter(({ name }) => name.toLowerCase().includes(wanted.toLowerCase()));
  const chosen = named.find(({ atr }) => atr !== undefined);
  if (chosen) return chosen.name;
  const names = (some: ReaderState[]): string => some.map(({ name }) => `"${name}"`).join(', ');
  if (readers.length === 0) throw new RunError('PC/SC knows of no reader. Plug one in, or install vsmartcard-vpcd');
  if (named.length === 0) throw new RunError(`no reader's name has "${wanted}" in it. There are ${names(readers)}`);
  throw new RunError(`there is no card in ${names(named)}`);
}

export async function overPcsc({ params, signal }: Owner): Promise<Readers> {
  const pcsc = new Pcsc();
  const secs = params.reply_timeout_secs;
  const timed = <T>(work: Promise<T>): Promise<T> => inReplyTime(secs, signal, () => work);
  const list = (): Promise<ReaderState[]> => timed(pcsc.list());
  await list().catch(async (error: unknown) => {
    await pcsc.close();
    throw error;
  });
  let reader: string | undefined;
  return {
    list,
    async transmit(apdu) {
      reader ??= choose(await list(), params.reader);
      return timed(pcsc.transmit(reader, apdu));
    },
    dialogue: (perform) => ({ perform, close: () => pcsc.close() }),
  };
}
