// A card whose commands are events, whatever carries them.
import { z } from 'zod';
import type { MaybeAsync } from '../../base/maybe-async.ts';
import { describeBytes, encodingField, toBytes } from '../bytes.ts';
import type { Peer } from '../peer.ts';
import { action, type FieldsOf, hidden, Invalid, request } from '../vocabulary.ts';
import {
  bare,
  buildResponse,
  type Command,
  hexOf,
  INS,
  instructionName,
  MAX_RESPONSE_DATA,
  MORE_DATA,
  type Response,
  readCommand,
  SHORT_LE,
  SW,
  statusName,
} from './apdu.ts';
import { plainHex } from './fields.ts';

export const SELECT_BY_NAME = 4;

const respond = action({
  about: 'Answer the command.',
  fields: {
    status: z
      .string()
      .describe('The status word: 9000 success, 6a82 not found, 6982 not allowed, 63c2 wrong PIN, 6d00 unsupported.'),
    data: z.string().optional(),
    encoding: encodingField.meta({ ...encodingField.meta(), model: 'required' }),
  },
  check({ status, data = '', encoding }) {
    if (!/^(?:6[1-9a-f]|9[\da-f])[\da-f]{2}$/.test(plainHex(status)))
      throw new Invalid(['status'], 'must be four hex digits from 6100 to 6fff or 9000 to 9fff');
    if (toBytes(data, encoding).length > MAX_RESPONSE_DATA)
      throw new Invalid(['data'], `must be at most ${MAX_RESPONSE_DATA} bytes`);
  },
});

export const apduReceived = request({
  about: 'The reader sends the card a command. Bytes are in lower-case hex.',
  fields: {
    instruction: z.string().describe('Its name in ISO 7816-4, such as select, verify or get_data, or else unknown.'),
    cla: z.string(),
    ins: z.string(),
    p1: z.string(),
    p2: z.string(),
    data: z.string().describe("For a select, the application's or the file's id."),
    encoding: hidden(z.literal('hex')),
    text: z.string().optional().describe('The data, when it is printable.'),
    le: z.int().optional().describe('How many bytes it asks for.'),
    application: z.string().describe('The id of the application that is selected, if any.'),
    apdu: hidden(z.string().describe('The whole command.')),
  },
  example: {
    instruction: 'select',
    cla: '00',
    ins: 'a4',
    p1: '04',
    p2: '00',
    data: 'f001020304',
    encoding: 'hex',
    application: '',
    apdu: '00a4040005f001020304',
  },
  answers: { respond_to_apdu: respond },
  one: true,
  keys: ['instruction', 'data', 'text', 'ins'],
  normalize: {
    ...Object.fromEntries(['cla', 'ins', 'p1', 'p2', 'data', 'application', 'apdu'].map((name) => [name, plainHex])),
    instruction: (name) => name.toLowerCase().replaceAll(' ', '_'),
  },
});

/** Commands that code answers. It gives undefined for those that are events. */
export type BuiltIn = (command: Command, card: Card) => MaybeAsync<Response | undefined>;

/** One reader's dealings with a card, from one reset to the next. */
export class Card<K extends string = string> {
  /** The application and the file that were last selected with success, in hex. */
  application = '';
  file = '';
  #peer: Pick<Peer<Record<K, typeof apduReceived>>, 'ask'>;
  #event: K;
  #builtIn: BuiltIn | undefined;
  #unsent: Response | undefined;

  constructor(peer: Pick<Peer<Record<K, typeof apduReceived>>, 'ask'>, event: K, builtIn?: BuiltIn) {
    this.#peer = peer;
    this.#event = event;
    this.#builtIn = builtIn;
  }

  /** Any bytes get a response. What is longer than the command asks for waits for GET RESPONSE (5.3.4). */
  async transmit(apdu: Buffer, signal?: AbortSignal): Promise<Buffer> {
    const unsent = this.#unsent;
    this.#unsent = undefined;
    const command = readCommand(apdu);
    if (!command) return buildResponse(bare(SW.wrong_length));
    const { data, status } =
      unsent && command.ins === INS.get_response ? unsent : await this.#answer(command, apdu, signal);
    const { le = SHORT_LE } = command;
    if (data.length <= le) return buildResponse({ data, status });
    this.#unsent = { data: data.subarray(le), status };
    const left = Math.min(data.length - le, SHORT_LE) % SHORT_LE;
    return buildResponse({ data: data.subarray(0, le), status: (MORE_DATA << 8) | left });
  }

  async #answer(command: Command, apdu: Buffer, signal?: AbortSignal): Promise<Response> {
    const response = (await this.#builtIn?.(command, this)) ?? (await this.#ask(command, apdu, signal));
    if (command.ins === INS.select && ['ok', 'more_data'].includes(statusName(response.status))) {
      const id = command.data.toString('hex');
      [this.application, this.file] = command.p1 === SELECT_BY_NAME ? [id, ''] : [this.application, id];
    }
    return response;
  }

  async #ask({ cla, ins, p1, p2, data, le }: Command, apdu: Buffer, signal?: AbortSignal): Promise<Response> {
    const { application } = this;
    const fields = (): FieldsOf<typeof apduReceived> => ({
      instruction: instructionName(ins),
      cla: hexOf(cla),
      ins: hexOf(ins),
      p1: hexOf(p1),
      p2: hexOf(p2),
      data: data.toString('hex'),
      encoding: 'hex',
      ...(data.length > 0 && describeBytes(data).encoding === 'utf8' && { text: data.toString() }),
      ...(le !== undefined && { le }),
      application,
      apdu: apdu.toString('hex'),
    });
    const status = hexOf(ins === INS.select ? SW.not_found : SW.instruction_not_supported, 2);
    const store = () => [{ type: 'respond_to_apdu', status } as const];
    const peer = this.#peer as Pick<Peer<Record<string, typeof apduReceived>>, 'ask'>;
    const answer = await peer.ask(this.#event as string, fields, { store, signal, bytes: apdu.length * 4 });
    const [reply] = answer.ok ? answer.actions : [];
    if (!reply) return bare(SW.no_diagnosis);
    return { data: toBytes(reply.data ?? '', reply.encoding), status: Number.parseInt(plainHex(reply.status), 16) };
  }
}
