// The parts of ssh2 that its own server is built on. They have no published types, and the version is pinned.
declare module 'ssh2/lib/protocol/Protocol.js' {
  export interface Opening {
    type: string;
    sender: number;
    window: number;
    packetSize: number;
    data?: { destIP?: string; destPort?: number; socketPath?: string };
  }

  export interface OfferedKey {
    keyAlgo: string;
    key: Buffer;
    hashAlgo?: string;
    signature?: Buffer;
    blob?: Buffer;
  }

  export interface Handlers {
    DISCONNECT(from: Protocol): void;
    SERVICE_REQUEST(from: Protocol, service: string): void;
    USERAUTH_REQUEST(from: Protocol, username: string, service: string, method: string, data: unknown): void;
    USERAUTH_INFO_RESPONSE(from: Protocol, responses: string[]): void;
    GLOBAL_REQUEST(
      from: Protocol,
      name: string,
      wantsReply: boolean,
      data?: { bindAddr?: string; bindPort?: number; socketPath?: string },
    ): void;
    CHANNEL_OPEN(from: Protocol, opening: Opening): void;
    CHANNEL_REQUEST(from: Protocol, id: number, type: string, wantsReply: boolean, data: unknown): void;
    CHANNEL_DATA(from: Protocol, id: number, data: Buffer): void;
    CHANNEL_WINDOW_ADJUST(from: Protocol, id: number, bytes: number): void;
    CHANNEL_EOF(from: Protocol, id: number): void;
    CHANNEL_CLOSE(from: Protocol, id: number): void;
  }

  export default class Protocol {
    constructor(config: {
      server: true;
      ident: string;
      hostKeys: Record<string, unknown>;
      offer: object;
      banner?: string;
      messageHandlers: Handlers;
      onWrite(bytes: Buffer): void;
      onError(error: Error): void;
      onHandshakeComplete(): void;
    });
    /** Set during a key exchange, while other messages wait in `_queue`. */
    _kexinit: Buffer | undefined;
    _queue: Buffer[] | undefined;
    /** The methods of the login requests that have no answer yet. */
    _authsQueue: string[];
    start(): void;
    parse(bytes: Buffer, start: number, end: number): void;
    cleanup(): void;
    disconnect(reason: number): void;
    serviceAccept(service: string): void;
    authSuccess(): void;
    authFailure(methods: readonly string[]): void;
    authPKOK(algorithm: string, key: Buffer): void;
    authInfoReq(name: string, instructions: string, prompts: { prompt: string; echo: boolean }[]): void;
    requestFailure(): void;
    channelOpenConfirm(theirs: number, ours: number, window: number, packetSize: number): void;
    channelOpenFail(theirs: number, reason: number, description: string): void;
    channelSuccess(theirs: number): void;
    channelFailure(theirs: number): void;
    channelData(theirs: number, data: Buffer): void;
    channelExtData(theirs: number, data: Buffer, type: number): void;
    channelWindowAdjust(theirs: number, bytes: number): void;
    channelEOF(theirs: number): void;
    channelClose(theirs: number): void;
    exitStatus(theirs: number, status: number): void;
  }
}

declare module 'ssh2/lib/protocol/crypto.js' {
  const crypto: { init: Promise<void> };
  export default crypto;
}
