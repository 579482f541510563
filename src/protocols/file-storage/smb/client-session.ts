import { randomBytes } from 'node:crypto';
import type { Lockstep } from '../../../kit/lockstep.ts';
import { PeerFault } from '../../../wire/fault.ts';
import { slice, utf16 } from './layout.ts';
import * as smb from './messages.ts';
import { authentication, firstSignature, negotiation } from './ntlm.ts';
import { firstToken, MECHANISMS, nextToken, unwrap } from './spnego.ts';
import { describeStatus, STATUS } from './status.ts';

const { COMMAND, DIALECT, FLAG, SIGNING } = smb;
const DIALECTS = [DIALECT.SMB_2_0_2, DIALECT.SMB_2_1];
const WANTED_CREDITS = 64;

interface Response {
  status: number;
  message: Buffer;
}

type Credentials = Parameters<typeof authentication>[2] & { require_signing: boolean };

function expectStatus({ status, message }: Response, wanted: number, refused: string): Buffer {
  if (status !== wanted) throw new Error(`the server refused ${refused}: ${describeStatus(status)}`);
  return message;
}

/** The client's side of a connection, with one request open at a time. It signs whenever it has a key. */
export class ClientSession {
  #line: Lockstep;
  #ids = { messageId: 0, sessionId: 0, treeId: 0 };
  #credits = 1;
  #isLarge = false;
  #maxBytes = smb.CREDIT_BYTES;
  #key: Buffer | undefined;

  constructor(line: Lockstep) {
    this.#line = line;
  }

  /** The most that the next read or write may carry. */
  get room(): number {
    return Math.min(this.#maxBytes, Math.max(1, this.#isLarge ? this.#credits : 1) * smb.CREDIT_BYTES);
  }

  async open(host: string, share: string, credentials: Credentials): Promise<void> {
    const signing = SIGNING.ENABLED | (credentials.require_signing ? SIGNING.REQUIRED : 0);
    await this.#negotiate(signing);
    await this.#logIn(signing, credentials);
    const path = utf16(`\\\\${host}\\${share}`);
    const request = smb.TREE_CONNECT.write({ at: smb.TREE_CONNECT.end, length: path.length }, path);
    const connected = expectStatus(
      await this.call(COMMAND.TREE_CONNECT, request),
      STATUS.SUCCESS,
      `the share ${share}`,
    );
    this.#ids.treeId = smb.readHeader(connected).treeId;
  }

  /** `dataBytes` is how much it sends or asks for. */
  call(command: number, body: Buffer, dataBytes = 1): Promise<Response> {
    const charge = Math.ceil(dataBytes / smb.CREDIT_BYTES);
    const { messageId } = this.#ids;
    this.#credits -= charge;
    const credits = Math.max(1, WANTED_CREDITS - this.#credits);
    const header = { ...this.#ids, command, creditCharge: this.#isLarge ? charge : 0, credits };
    this.#ids.messageId += charge;
    return this.#line.exchange(smb.frameOf({ header, body, key: this.#key }), async (stream) => {
      for (;;) {
        const message = await stream.readFrame(smb.FRAME);
        if (!message) return undefined;
        const reply = smb.readHeader(message);
        if (!(reply.flags & FLAG.RESPONSE) || reply.messageId !== messageId || reply.command !== command)
          throw new PeerFault('the server answered a request that was not made');
        this.#credits = Math.min(this.#credits + reply.credits, WANTED_CREDITS);
        if (reply.status === STATUS.PENDING) continue;
        this.#verify(message);
        return { status: reply.status, message };
      }
    });
  }

  #verify(message: Buffer): void {
    if (this.#key && !smb.isSignedBy(message, this.#key)) throw new PeerFault("the server's signature is wrong");
  }

  async #negotiate(signing: number): Promise<void> {
    const dialects = Buffer.from(DIALECTS.flatMap((dialect) => [dialect & 255, dialect >> 8]));
    const request = smb.NEGOTIATE.write({ count: DIALECTS.length, signing, guid: randomBytes(16) }, dialects);
    const terms = smb.NEGOTIATED.read(
      expectStatus(await this.call(COMMAND.NEGOTIATE, request), STATUS.SUCCESS, 'SMB 2.0.2 and 2.1'),
    );
    this.#maxBytes = Math.min(terms.maxRead, terms.maxWrite, terms.maxTransact, smb.MAX_DATA_BYTES);
    if (!DIALECTS.some((dialect) => dialect === terms.dialect) || this.#maxBytes === 0)
      throw new PeerFault('the server chose terms that were not offered');
    this.#isLarge = terms.dialect === DIALECT.SMB_2_1 && Boolean(terms.capabilities & smb.LARGE_MTU);
  }

  async #logIn(signing: number, credentials: Credentials): Promise<void> {
    const send = async (token: Buffer, wanted: number): Promise<Buffer> => {
      const request = smb.SETUP.write({ signing, at: smb.SETUP.end, length: token.length }, token);
      return expectStatus(await this.call(COMMAND.SESSION_SETUP, request), wanted, 'the login');
    };
    const negotiate = negotiation();
    const challenged = await send(firstToken(negotiate), STATUS.MORE_PROCESSING_REQUIRED);
    this.#ids.sessionId = smb.readHeader(challenged).sessionId;
    const { at, length } = smb.SET_UP.read(challenged);
    const { token: challenge = Buffer.alloc(0) } = unwrap(slice(challenged, at, length));
    const { token, secret } = authentication(negotiate, challenge, credentials);
    const mic = secret && firstSignature(secret, 'client-to-server', MECHANISMS);
    const admitted = await send(nextToken({ token, mic }), STATUS.SUCCESS);
    const isGuest = smb.SET_UP.read(admitted).flags & (smb.SESSION_FLAG.GUEST | smb.SESSION_FLAG.ANONYMOUS);
    this.#key = isGuest ? undefined : secret?.key;
    if (!this.#key && credentials.require_signing) throw new Error('the server admits us as a guest, who cannot sign');
    if (smb.readHeader(admitted).flags & FLAG.SIGNED) this.#verify(admitted);
  }
}
