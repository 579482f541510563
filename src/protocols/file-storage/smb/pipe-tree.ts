// IPC$, with the one call that lists shares: NetrShareEnum (MS-SRVS 3.1.4.8) over DCE/RPC on the pipe srvsvc.
import { layout, padded, slice, textAt, utf16, WORD, words } from './layout.ts';
import * as smb from './messages.ts';
import { Refusal, STATUS } from './status.ts';
import { type Call, Handles, type Reply, type Tree } from './tree.ts';

const { COMMAND } = smb;
const TRANSCEIVE = 0x11_c017;
const PDU = { REQUEST: 0, RESPONSE: 2, FAULT: 3, BIND: 11, BIND_ACK: 12 } as const;
const SHARE_ENUM = 15;
const NO_SUCH_OPERATION = 0x1c01_0002;
const INVALID_LEVEL = 124;
const FRAGMENT_BYTES = 4280;
const NDR = Buffer.from('045d888aeb1cc9119fe808002b10486002000000', 'hex');
const SRVSVC = Buffer.from('c84f324b7016d30112785a47bf6ee188', 'hex');

const HEAD = layout({ version: 2, type: 1, flags: 1, format: 4, length: 2, authLength: 2, callId: 4 });
const BIND = layout({ maxSend: 2, maxReceive: 2, group: 4, count: 1, _: 1, reserved: 2 });
const CONTEXT = layout({ id: 2, count: 1, _: 1, service: 16, version: 4 });
const BIND_ACK = layout({ maxSend: 2, maxReceive: 2, group: 4, length: 2 });
const RESULT = layout({ result: 2, reason: 2 });
const REQUEST = layout({ hint: 4, context: 2, operation: 2 });

function ndrText(text: string): Buffer {
  return padded(Buffer.concat([words(text.length + 1, 0, text.length + 1), utf16(`${text}\0`)]), 4);
}

function bindAck(bind: Buffer): Buffer {
  const results: Buffer[] = [];
  for (let at = BIND.size, left = BIND.read(bind).count; left > 0; left--) {
    const { count, service } = CONTEXT.read(bind, at);
    const isOurs = slice(bind, at + CONTEXT.size, count * NDR.length).includes(NDR) && service.equals(SRVSVC);
    results.push(isOurs ? RESULT.write({}, NDR) : RESULT.write({ result: 2, reason: 2 }, Buffer.alloc(NDR.length)));
    at += CONTEXT.size + count * NDR.length;
  }
  const name = Buffer.from('\\PIPE\\srvsvc\0');
  const sizes = { maxSend: FRAGMENT_BYTES, maxReceive: FRAGMENT_BYTES, group: 1, length: name.length };
  return Buffer.concat([padded(BIND_ACK.write(sizes, name), 4), words(results.length), ...results]);
}

/** Level 0 has names, and level 1 adds a kind and a remark. Any number but 0 stands for a pointer. */
function shareList(stub: Buffer, share: string): Buffer {
  const nameBytes = WORD.read(stub).value ? 12 + 4 * Math.ceil(WORD.read(stub, 12).value / 2) : 0;
  const level = WORD.read(stub, 4 + nameBytes).value;
  if (level > 1) return words(level, level, 0, 0, 0, INVALID_LEVEL);
  const entries = level ? words(3, 0, 4, 5, 0x8000_0003, 6) : words(3, 4);
  const texts = level ? [share, '', 'IPC$', 'IPC Service'] : [share, 'IPC$'];
  return Buffer.concat([words(level, level, 1, 2, 2, 2), entries, ...texts.map(ndrText), words(2, 0, 0)]);
}

function answerCall(pdu: Buffer, share: string): Buffer {
  const { type, callId } = HEAD.read(pdu);
  const reply = (kind: number, body: Buffer): Buffer =>
    HEAD.write({ version: 5, type: kind, flags: 3, format: 0x10, length: HEAD.size + body.length, callId }, body);
  if (type === PDU.BIND) return reply(PDU.BIND_ACK, bindAck(pdu.subarray(HEAD.size)));
  const { context, operation } = REQUEST.read(pdu, HEAD.size);
  if (type !== PDU.REQUEST || operation !== SHARE_ENUM)
    return reply(PDU.FAULT, REQUEST.write({ context }, words(NO_SUCH_OPERATION, 0)));
  const stub = shareList(pdu.subarray(HEAD.size + REQUEST.size), share);
  return reply(PDU.RESPONSE, REQUEST.write({ hint: stub.length, context }, stub));
}

interface Pipe {
  unread: Buffer;
}

function drain(pipe: Pipe, room: number, wrap: (data: Buffer) => Buffer): Reply {
  if (pipe.unread.length === 0) throw new Refusal('PIPE_EMPTY');
  const data = pipe.unread.subarray(0, room);
  pipe.unread = pipe.unread.subarray(room);
  return { status: pipe.unread.length > 0 ? STATUS.BUFFER_OVERFLOW : STATUS.SUCCESS, body: wrap(data) };
}

export class PipeTree implements Tree {
  #share: string;
  #handles = new Handles<Pipe>();

  constructor(share: string) {
    this.#share = share;
  }

  async answer(call: Call): Promise<Reply> {
    const { message } = call;
    switch (call.command) {
      case COMMAND.CREATE: {
        const { at, length } = smb.CREATE.read(message);
        if (!/^\\?srvsvc$/i.test(textAt(message, at, length))) throw new Refusal('OBJECT_NAME_NOT_FOUND');
        const fileId = this.#handles.add(call, { unread: Buffer.alloc(0) });
        return { body: smb.CREATED.write({ action: 1, attributes: 0x80, fileId }) };
      }
      case COMMAND.CLOSE:
        this.#handles.take(call, smb.CLOSE.read(message).fileId);
        return { body: smb.CLOSED.write() };
      case COMMAND.WRITE: {
        const { fileId, at, length } = smb.WRITE.read(message);
        this.#handles.get(call, fileId).unread = answerCall(slice(message, at, length), this.#share);
        return { body: smb.WRITTEN.write({ count: length }) };
      }
      case COMMAND.READ: {
        const { fileId, length } = smb.READ.read(message);
        const wrap = (data: Buffer): Buffer => smb.DATA.write({ at: smb.DATA.end, length: data.length }, data);
        return drain(this.#handles.get(call, fileId), length, wrap);
      }
      case COMMAND.IOCTL: {
        const { fileId, code, inputAt, inputLength, room } = smb.IOCTL.read(message);
        if (code !== TRANSCEIVE) throw new Refusal('INVALID_DEVICE_REQUEST');
        const pipe = this.#handles.get(call, fileId);
        pipe.unread = answerCall(slice(message, inputAt, inputLength), this.#share);
        return drain(pipe, room, (data) => smb.controlled(code, fileId, data));
      }
      default:
        throw new Refusal('NOT_SUPPORTED');
    }
  }

  close(): void {}
}
