// The Type 4 application: two files, and the three commands that reach them.
import { bare, type Command, hexOf, INS, type Response, SW } from '../../../kit/card/apdu.ts';
import { type Card, SELECT_BY_NAME } from '../../../kit/card/card.ts';
import {
  CONTAINER_BYTES,
  CONTAINER_FILE,
  capabilityContainer,
  DENIED,
  GRANTED,
  NDEF_APPLICATION,
  NLEN_BYTES,
} from './packets.ts';

const NDEF_FILE = 0xe104;
const MAX_SHORT_DATA = 255;
const BY_FILE_ID = [0, 2];
const BY_SHORT_ID = 0x80;

/** Each says whether the command may succeed. */
export interface Watcher {
  selected(): Promise<boolean>;
  written(message: Buffer): Promise<boolean>;
}

/** Every reader sees the same tag. */
export class Tag {
  #container: Buffer;
  #file: Buffer;
  #isReadOnly: boolean;
  /** The last whole message, which a refused write goes back to. */
  #message: Buffer = Buffer.alloc(0);

  constructor(capacity: number, isReadOnly: boolean) {
    this.#file = Buffer.alloc(NLEN_BYTES + capacity);
    this.#isReadOnly = isReadOnly;
    this.#container = capabilityContainer.build({
      length: CONTAINER_BYTES,
      version: 0x20,
      maxRead: MAX_SHORT_DATA,
      maxWrite: MAX_SHORT_DATA,
      file: NDEF_FILE,
      fileBytes: this.#file.length,
      readAccess: GRANTED,
      writeAccess: isReadOnly ? DENIED : GRANTED,
    });
  }

  /** The message must fit. */
  hold(message: Buffer): void {
    this.#message = message;
    message.copy(this.#file, this.#file.fill(0).writeUInt16BE(message.length));
  }

  /** Undefined for a command that is not the tag's. */
  async answer(command: Command, card: Card, watcher: Watcher): Promise<Response | undefined> {
    const { cla, ins, p1, p2, data, le } = command;
    if (cla !== 0) return undefined;
    const id = ins === INS.select && data.toString('hex');
    if (id === NDEF_APPLICATION && p1 === SELECT_BY_NAME)
      return bare((await watcher.selected()) ? SW.ok : SW.no_diagnosis);
    if (card.application !== NDEF_APPLICATION) return undefined;
    if (id && BY_FILE_ID.includes(p1) && this.#fileOf(id)) return bare(SW.ok);
    if (ins !== INS.read_binary && ins !== INS.update_binary) return undefined;
    if (p1 & BY_SHORT_ID) return bare(SW.wrong_p1_p2);
    if (!card.file) return bare(SW.no_file_selected);
    const file = this.#fileOf(card.file);
    if (!file) return undefined;
    const offset = (p1 << 8) | p2;
    if (offset >= file.length) return bare(SW.wrong_offset);
    if (ins === INS.update_binary)
      return bare(
        file === this.#container || this.#isReadOnly
          ? SW.security_status_not_satisfied
          : await this.#update(offset, data, watcher),
      );
    if (le === undefined || data.length > 0) return bare(SW.wrong_length);
    return { data: file.subarray(offset, offset + le), status: SW.ok };
  }

  #fileOf(id: string): Buffer | undefined {
    return id === hexOf(CONTAINER_FILE, 2) ? this.#container : id === hexOf(NDEF_FILE, 2) ? this.#file : undefined;
  }

  /** A writer sets the length to 0, writes the message, and sets the length last. Only then is there a message. */
  async #update(offset: number, data: Buffer, watcher: Watcher): Promise<number> {
    if (data.length === 0) return SW.wrong_length;
    const head = Buffer.from(this.#file.subarray(0, NLEN_BYTES));
    if (offset < NLEN_BYTES) data.copy(head, offset);
    const end = NLEN_BYTES + head.readUInt16BE();
    if (Math.max(end, offset + data.length) > this.#file.length) return SW.not_enough_memory;
    data.copy(this.#file, offset);
    if (end === NLEN_BYTES || offset >= end) return SW.ok;
    const [before, message] = [this.#message, Buffer.from(this.#file.subarray(NLEN_BYTES, end))];
    this.#message = message;
    if (await watcher.written(message)) return SW.ok;
    if (this.#message === message) this.hold(before);
    return SW.no_diagnosis;
  }
}
