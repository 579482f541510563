import { randomBytes } from 'node:crypto';
import { Files } from '../../../kit/files/files.ts';
import { FileError } from '../../../stores/tree/file-error.ts';
import { OverLimit, PeerFault } from '../../../wire/fault.ts';
import { DiskTree } from './disk-tree.ts';
import { layout, slice, textAt } from './layout.ts';
import { Login, type User } from './login.ts';
import * as smb from './messages.ts';
import { PipeTree } from './pipe-tree.ts';
import { firstToken } from './spnego.ts';
import { Refusal, STATUS, statusOf } from './status.ts';
import type { Call, Reply, Tree } from './tree.ts';
import { DEFAULT_SHARE, type SmbPeer } from './vocabulary.ts';

const { COMMAND, DIALECT, FLAG, SIGNING } = smb;
const MAX_SESSIONS = 8;
const MAX_TREES = 16;
const MAX_COMPOUND = 12;
const MAX_CREDITS = 512;
const MAX_FAILED_LOGINS = 10;
/** How many signed requests may overtake one that has not come. */
const MAX_OVERTAKING = 8192;
const SMB_1_NEGOTIATE = Buffer.from('\xffSMBr', 'latin1');
const CONTROL = { VALIDATE_NEGOTIATE: 0x14_0204, DFS_REFERRALS: 0x6_0194 } as const;
const VALIDATION = layout({ capabilities: 4, guid: 16, signing: 2, dialect: 2 });
const NO_CACHING = 0x30;

/** A client takes two servers with one id for the same. */
const guids = new WeakMap<object, Buffer>();

interface Session {
  login?: Login;
  user?: User;
  mustSign: boolean;
  files: Files;
  trees: Map<number, Tree>;
}

/** What the requests of a compound hand on. */
type Chain = Call['chain'] & { sessionId: number; treeId: number; failure?: number };

function bestDialect(list: Buffer): number | undefined {
  const offered = Array.from({ length: list.length / 2 }, (_, index) => list.readUInt16LE(2 * index));
  return [DIALECT.SMB_2_1, DIALECT.SMB_2_0_2].find((dialect) => offered.includes(dialect));
}

/** The server's side of one connection: its dialect, sessions, signatures and trees. */
export class Conversation {
  #peer: SmbPeer;
  #dialect: number | undefined;
  #clientMustSign = false;
  #sessions = new Map<number, Session>();
  /** The views of sessions that have ended, for the next to use. */
  #spareFiles: Files[] = [];
  #lastId = 0;
  #credits = 1;
  #failedLogins = 0;
  #signedIds = new Set<number>();
  #oldestSignedId = -1;

  constructor(peer: SmbPeer) {
    this.#peer = peer;
  }

  /** The frame that answers this one, if any does. */
  async answer(frame: Buffer): Promise<Buffer | undefined> {
    if (this.#failedLogins >= MAX_FAILED_LOGINS) throw new PeerFault('too many logins have failed');
    if (frame.subarray(0, 5).equals(SMB_1_NEGOTIATE)) return this.#leaveSmb1(frame);
    const replies: smb.Outgoing[] = [];
    let chain: Chain | undefined;
    let count = 0;
    for (const { header, message } of smb.messagesIn(frame)) {
      if (++count > MAX_COMPOUND) throw new OverLimit(`a compound has over ${MAX_COMPOUND} requests`);
      if (header.flags & FLAG.RESPONSE) throw new PeerFault('a response came in place of a request');
      if ((header.command === COMMAND.NEGOTIATE) !== (this.#dialect === undefined))
        throw new PeerFault('NEGOTIATE must come first, and once');
      // Requests are answered in turn, so nothing is left to cancel.
      if (header.command === COMMAND.CANCEL) continue;
      if (!chain || !(header.flags & FLAG.RELATED)) chain = { sessionId: header.sessionId, treeId: header.treeId };
      replies.push(await this.#reply(header, message, chain));
    }
    return replies.length > 0 ? smb.frameOf(...replies) : undefined;
  }

  async #reply(header: smb.Header, message: Buffer, chain: Chain): Promise<smb.Outgoing> {
    const { command, creditCharge, messageId, processId } = header;
    const session = this.#sessions.get(chain.sessionId);
    let key: Buffer | undefined;
    let reply: Reply;
    try {
      key = this.#verify(header, message, session);
      reply = chain.failure
        ? { status: chain.failure, body: smb.ERROR.write() }
        : await this.#run({ command, message, chain }, session);
      if (command === COMMAND.SESSION_SETUP && !reply.status) key = this.#sessions.get(chain.sessionId)?.user?.key;
    } catch (error) {
      if (!(error instanceof Refusal || error instanceof FileError || error instanceof PeerFault)) throw error;
      const status =
        error instanceof Refusal
          ? error.status
          : error instanceof FileError
            ? statusOf(error)
            : STATUS.INVALID_PARAMETER;
      if (command === COMMAND.CREATE) chain.failure = status;
      reply = { status, body: smb.ERROR.write() };
    }
    const held = Math.max(0, this.#credits - Math.max(1, creditCharge));
    const credits = Math.max(1, Math.min(header.credits, MAX_CREDITS - held));
    this.#credits = held + credits;
    const flags = FLAG.RESPONSE | (header.flags & FLAG.RELATED);
    const { sessionId, treeId } = chain;
    const ids = { messageId, processId, sessionId, treeId };
    return { header: { ...ids, command, creditCharge, credits, flags, status: reply.status }, body: reply.body, key };
  }

  /** Gives the key that the response is signed with. A signed request counts once, so it cannot be played again. */
  #verify(
    { flags, command, messageId }: smb.Header,
    message: Buffer,
    session: Session | undefined,
  ): Buffer | undefined {
    const key = session?.user?.key;
    if (!key) return undefined;
    if (!(flags & FLAG.SIGNED)) {
      if (session.mustSign && command !== COMMAND.ECHO) throw new Refusal('ACCESS_DENIED');
      return undefined;
    }
    const isRepeat = messageId <= this.#oldestSignedId || this.#signedIds.has(messageId);
    if (isRepeat || !smb.isSignedBy(message, key)) throw new Refusal('ACCESS_DENIED');
    if (this.#signedIds.add(messageId).size > 2 * MAX_OVERTAKING) {
      const ids = [...this.#signedIds].sort((a, b) => a - b);
      this.#oldestSignedId = ids[MAX_OVERTAKING - 1] as number;
      this.#signedIds = new Set(ids.slice(MAX_OVERTAKING));
    }
    return key;
  }

  async #run(call: Call & { chain: Chain }, session: Session | undefined): Promise<Reply> {
    const { command, message, chain } = call;
    if (command > COMMAND.OPLOCK_BREAK) throw new Refusal('INVALID_PARAMETER');
    if (command === COMMAND.NEGOTIATE) return { body: this.#negotiate(message) };
    if (command === COMMAND.ECHO) return { body: smb.EMPTY.write() };
    if (command === COMMAND.SESSION_SETUP) return this.#setUp(message, chain, session);
    if (!session?.user) throw new Refusal('USER_SESSION_DELETED');
    if (command === COMMAND.TREE_CONNECT) return { body: this.#connectTree(message, chain, session) };
    if (command === COMMAND.LOGOFF) {
      this.#endSession(chain.sessionId, session);
      return { body: smb.EMPTY.write() };
    }
    const tree = session.trees.get(chain.treeId);
    if (!tree) throw new Refusal('NETWORK_NAME_DELETED');
    if (command !== COMMAND.TREE_DISCONNECT)
      return (command === COMMAND.IOCTL && this.#control(message)) || tree.answer(call);
    tree.close();
    session.trees.delete(chain.treeId);
    return { body: smb.EMPTY.write() };
  }

  #terms(dialect: number): Parameters<typeof VALIDATION.write>[0] {
    const { store, params } = this.#peer;
    if (!guids.has(store)) guids.set(store, randomBytes(16));
    const signing = SIGNING.ENABLED | (params.require_signing ? SIGNING.REQUIRED : 0);
    return {
      dialect,
      signing,
      guid: guids.get(store),
      capabilities: dialect === DIALECT.SMB_2_0_2 ? 0 : smb.LARGE_MTU,
    };
  }

  #offer(dialect: number): Buffer {
    if (dialect !== DIALECT.ANY_LATER) this.#dialect = dialect;
    const most = dialect === DIALECT.SMB_2_0_2 ? smb.CREDIT_BYTES : smb.MAX_DATA_BYTES;
    const token = firstToken();
    const rest = { maxTransact: most, maxRead: most, maxWrite: most, now: Date.now() };
    return smb.NEGOTIATED.write(
      { ...this.#terms(dialect), ...rest, at: smb.NEGOTIATED.end, length: token.length },
      token,
    );
  }

  /** MS-SMB2 3.3.5.3: Windows and macOS may open in SMB 1, and name SMB 2 among their dialects. */
  #leaveSmb1(frame: Buffer): Buffer {
    const dialect = frame.includes('SMB 2.???\0')
      ? DIALECT.ANY_LATER
      : frame.includes('SMB 2.002\0') && DIALECT.SMB_2_0_2;
    if (!dialect || this.#dialect) throw new PeerFault('SMB 1 is not supported');
    return smb.frameOf({ header: { flags: FLAG.RESPONSE, credits: 1 }, body: this.#offer(dialect) });
  }

  #negotiate(message: Buffer): Buffer {
    const { count, signing } = smb.NEGOTIATE.read(message);
    const dialect = bestDialect(slice(message, smb.NEGOTIATE.end, 2 * count));
    if (!dialect) throw new Refusal(count ? 'NOT_SUPPORTED' : 'INVALID_PARAMETER');
    this.#clientMustSign = Boolean(signing & SIGNING.REQUIRED);
    return this.#offer(dialect);
  }

  async #setUp(message: Buffer, chain: Chain, known: Session | undefined): Promise<Reply> {
    const { at, length, signing } = smb.SETUP.read(message);
    if (chain.sessionId !== 0 && !known) throw new Refusal('USER_SESSION_DELETED');
    const session = known ?? this.#beginSession(chain);
    try {
      session.login ??= new Login(this.#peer);
      const { reply, user } = await session.login.step(slice(message, at, length));
      if (user) {
        if (session.user && session.user.username !== user.username) throw new Refusal('ACCESS_DENIED');
        session.login = undefined;
        session.user ??= user;
        session.files.username = user.username;
        session.mustSign ||=
          this.#peer.params.require_signing || this.#clientMustSign || Boolean(signing & SIGNING.REQUIRED);
      }
      const flags = user && !user.key ? smb.SESSION_FLAG.GUEST : 0;
      const body = smb.SET_UP.write({ flags, at: smb.SET_UP.end, length: reply.length }, reply);
      return { status: user ? STATUS.SUCCESS : STATUS.MORE_PROCESSING_REQUIRED, body };
    } catch (error) {
      this.#failedLogins++;
      this.#endSession(chain.sessionId, session);
      throw error;
    }
  }

  #beginSession(chain: Chain): Session {
    if (this.#sessions.size >= MAX_SESSIONS) throw new Refusal('INSUFFICIENT_RESOURCES');
    const session = { mustSign: false, files: this.#spareFiles.pop() ?? new Files(this.#peer), trees: new Map() };
    chain.sessionId = ++this.#lastId;
    this.#sessions.set(chain.sessionId, session);
    return session;
  }

  #endSession(id: number, { trees, files }: Session): void {
    for (const tree of trees.values()) tree.close();
    this.#sessions.delete(id);
    this.#spareFiles.push(files);
  }

  #connectTree(message: Buffer, chain: Chain, { trees, files }: Session): Buffer {
    const { at, length } = smb.TREE_CONNECT.read(message);
    const [, name] = /^\\\\[^\\]+\\([^\\]{1,80})\\?$/.exec(textAt(message, at, length)) ?? [];
    const { share } = this.#peer.params;
    const isPipes = name?.toUpperCase() === 'IPC$';
    if (!name || (!isPipes && share && share.toLowerCase() !== name.toLowerCase()))
      throw new Refusal('BAD_NETWORK_NAME');
    if (trees.size >= MAX_TREES) throw new Refusal('INSUFFICIENT_RESOURCES');
    chain.treeId = ++this.#lastId;
    trees.set(chain.treeId, isPipes ? new PipeTree(share ?? DEFAULT_SHARE) : new DiskTree(files, name));
    return smb.TREE_CONNECTED.write({ kind: isPipes ? 2 : 1, flags: NO_CACHING, access: smb.ACCESS.ALL });
  }

  /** The controls that concern no file. A signed client checks that nobody has changed its negotiation on the way. */
  #control(message: Buffer): Reply | undefined {
    const { code, fileId, inputAt, inputLength } = smb.IOCTL.read(message);
    if (code === CONTROL.DFS_REFERRALS) throw new Refusal('FS_DRIVER_REQUIRED');
    if (code !== CONTROL.VALIDATE_NEGOTIATE) return undefined;
    const input = slice(message, inputAt, inputLength);
    const dialect = bestDialect(slice(input, VALIDATION.size, 2 * VALIDATION.read(input).dialect));
    if (!dialect || dialect !== this.#dialect) throw new Refusal('ACCESS_DENIED');
    return { body: smb.controlled(code, fileId, VALIDATION.write(this.#terms(dialect))) };
  }
}
