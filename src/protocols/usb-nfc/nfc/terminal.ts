// The reader's side of an exchange with a card, and of the Type 4 procedures.
import { RunError } from '../../../base/errors.ts';
import {
  buildCommand,
  type Command,
  hexOf,
  INS,
  MAX_RESPONSE_DATA,
  MORE_DATA,
  type Response,
  readCommand,
  readResponse,
  SHORT_LE,
  SW,
  statusName,
  WRONG_LE,
} from '../../../kit/card/apdu.ts';
import { SELECT_BY_NAME } from '../../../kit/card/card.ts';
import { fromHex } from '../../../kit/card/fields.ts';
import { OverLimit, PeerFault } from '../../../wire/fault.ts';
import { decode, u16, type ValueOf } from '../../../wire/layout.ts';
import {
  CONTAINER_BYTES,
  CONTAINER_FILE,
  capabilityContainer,
  GRANTED,
  MAX_FILE_BYTES,
  NDEF_APPLICATION,
  NLEN_BYTES,
} from './packets.ts';

const MAX_PIECES = 512;
const NO_FILE_INFORMATION = 0x0c;

export type Transmit = (apdu: Buffer) => Promise<Buffer>;

function command(ins: number, p1p2: number, data: Buffer = Buffer.alloc(0), le?: number): Command {
  return { cla: 0, ins, p1: p1p2 >> 8, p2: p1p2 & 0xff, data, le };
}

/** Repeats a command with the length that the card asks for, and fetches a response that comes in pieces. */
export async function exchange(transmit: Transmit, apdu: Buffer): Promise<Response> {
  const countIn = ({ status }: Response): number => status & 0xff || SHORT_LE;
  let last = readResponse(await transmit(apdu));
  const sent = readCommand(apdu);
  if (sent && last.status >> 8 === WRONG_LE)
    last = readResponse(await transmit(buildCommand({ ...sent, le: countIn(last) })));
  let { data } = last;
  for (let pieces = 1; last.status >> 8 === MORE_DATA; pieces++) {
    if (pieces === MAX_PIECES || data.length > MAX_RESPONSE_DATA)
      throw new OverLimit("the card's response does not end");
    last = readResponse(await transmit(buildCommand(command(INS.get_response, 0, undefined, countIn(last)))));
    data = Buffer.concat([data, last.data]);
  }
  return { data, status: last.status };
}

async function demand(transmit: Transmit, what: string, sent: Command): Promise<Buffer> {
  const { data, status } = await exchange(transmit, buildCommand(sent));
  if (status !== SW.ok) throw new RunError(`the card refuses to ${what}: ${hexOf(status, 2)} ${statusName(status)}`);
  return data;
}

async function readFile(transmit: Transmit, start: number, length: number, most: number): Promise<Buffer> {
  const pieces: Buffer[] = [];
  for (let at = 0; at < length; ) {
    const le = Math.min(length - at, most, SHORT_LE - 1);
    const piece = await demand(transmit, 'be read', command(INS.read_binary, start + at, undefined, le));
    if (piece.length === 0) throw new PeerFault("the tag's file ends early");
    pieces.push(piece.subarray(0, le));
    at += Math.min(piece.length, le);
  }
  return Buffer.concat(pieces);
}

/** Selects the NDEF file. `capacity` is the longest message that 15-bit offsets reach in it. */
async function open(transmit: Transmit): Promise<ValueOf<typeof capabilityContainer> & { capacity: number }> {
  const select = (file: number): Promise<Buffer> =>
    demand(transmit, `select the file ${hexOf(file, 2)}`, command(INS.select, NO_FILE_INFORMATION, u16.build(file)));
  const application = command(INS.select, SELECT_BY_NAME << 8, fromHex(NDEF_APPLICATION), SHORT_LE);
  await demand(transmit, 'act as a Type 4 NDEF tag', application);
  await select(CONTAINER_FILE);
  const container = decode(capabilityContainer, await readFile(transmit, 0, CONTAINER_BYTES, CONTAINER_BYTES));
  if (!container.maxRead || !container.maxWrite) throw new PeerFault('the tag takes no bytes in a command');
  await select(container.file);
  return { ...container, capacity: Math.min(container.fileBytes, MAX_FILE_BYTES) - NLEN_BYTES };
}

export async function readTag(transmit: Transmit): Promise<{ message: Buffer; capacity: number; read_only: boolean }> {
  const { capacity, maxRead, writeAccess } = await open(transmit);
  const length = (await readFile(transmit, 0, NLEN_BYTES, maxRead)).readUInt16BE();
  if (length > capacity)
    throw new PeerFault(`the tag claims a message of ${length} bytes, and has room for ${capacity}`);
  return {
    message: await readFile(transmit, NLEN_BYTES, length, maxRead),
    capacity,
    read_only: writeAccess !== GRANTED,
  };
}

/** The length is 0 meanwhile, so a tag that is taken away is empty and never garbled. */
export async function writeTag(transmit: Transmit, message: Buffer): Promise<void> {
  const { capacity, maxWrite, writeAccess } = await open(transmit);
  if (writeAccess !== GRANTED) throw new RunError('the tag is read-only');
  if (message.length > capacity)
    throw new RunError(`the records take ${message.length} bytes, and the tag holds ${capacity}`);
  const most = Math.min(maxWrite, SHORT_LE - 1);
  const write = async (start: number, bytes: Buffer): Promise<void> => {
    for (let at = 0; at < bytes.length; at += most)
      await demand(transmit, 'be written', command(INS.update_binary, start + at, bytes.subarray(at, at + most)));
  };
  await write(0, u16.build(0));
  await write(NLEN_BYTES, message);
  await write(0, u16.build(message.length));
}
