// RFC 4254: what a peer may ask for once it has logged in. Only sessions are granted.
import type { ParsedKey } from 'ssh2';
import type { Handlers, Opening } from 'ssh2/lib/protocol/Protocol.js';
import { clip } from '../../../base/text.ts';
import { formatAddress } from '../../../transport/address.ts';
import type { Connection } from '../../../transport/connection.ts';
import { PeerFault } from '../../../wire/fault.ts';
import { Channel, PACKET_BYTES, WINDOW_BYTES } from './channel.ts';
import { Login } from './login.ts';
import { Programs } from './programs.ts';
import { DISCONNECT, Transport } from './transport.ts';
import type { SshPeer } from './vocabulary.ts';

const MAX_CHANNELS = 10;
const MIN_PACKET_BYTES = 256;
/** However much a peer sends meanwhile. */
const LOGIN_MS = 300_000;
const REFUSAL = { prohibited: 1, unknownType: 3, noResources: 4 } as const;

export class SshConnection {
  #peer: SshPeer;
  #transport: Transport;
  #login: Login;
  #programs: Programs;
  #channels = new Map<number, Channel>();
  #opened = 0;

  constructor(peer: SshPeer, stream: Connection, key: ParsedKey) {
    this.#peer = peer;
    this.#transport = new Transport(stream, key, peer.params.login_banner, this.#handlers());
    this.#login = new Login(peer, stream, this.#transport);
    this.#programs = new Programs(peer, stream, this.#transport);
  }

  async serve(): Promise<void> {
    const late = (): unknown => this.#login.username ?? this.#transport.disconnect(DISCONNECT.noMoreLogins);
    const timer = setTimeout(late, LOGIN_MS).unref();
    try {
      await this.#transport.run();
    } finally {
      clearTimeout(timer);
      for (const channel of this.#channels.values()) channel.close();
    }
  }

  get #username(): string {
    if (this.#login.username === undefined) throw new PeerFault('it asked for a service before it had logged in');
    return this.#login.username;
  }

  #handlers(): Handlers {
    const offers = (service: string, wanted: string): boolean => {
      if (!this.#transport.isSecure || service !== wanted) this.#transport.disconnect(DISCONNECT.noService);
      return this.#transport.isOpen;
    };
    return {
      DISCONNECT: () => this.#transport.close(),
      SERVICE_REQUEST: (wire, service) => offers(service, 'ssh-userauth') && wire.serviceAccept(service),
      USERAUTH_REQUEST: (_, username, service, method, data) =>
        offers(service, 'ssh-connection') && this.#login.request(username, method, data),
      USERAUTH_INFO_RESPONSE: (_, responses) => this.#login.respond(responses),
      GLOBAL_REQUEST: (wire, name, wantsReply, data) => {
        if (/^(tcpip|streamlocal)-forward/.test(name))
          this.#refused(name, data?.socketPath ?? data?.bindAddr, data?.bindPort);
        if (wantsReply) wire.requestFailure();
      },
      CHANNEL_OPEN: (_, opening) => this.#open(opening),
      CHANNEL_REQUEST: (_, id, type, wantsReply, data) => {
        const channel = this.#channel(id);
        const isGranted = this.#grant(channel, type, data);
        if (wantsReply) channel.reply(isGranted);
      },
      CHANNEL_DATA: (_, id, data) => this.#channel(id).receive(data),
      CHANNEL_WINDOW_ADJUST: (_, id, bytes) => this.#channels.get(id)?.widen(bytes),
      CHANNEL_EOF: (_, id) => this.#channels.get(id)?.endInput(),
      CHANNEL_CLOSE: (_, id) => {
        const channel = this.#channels.get(id);
        channel?.close();
        this.#channels.delete(id);
        if (channel?.isLast) this.#transport.close();
      },
    };
  }

  #channel(id: number): Channel {
    const channel = this.#channels.get(id);
    if (!channel) throw new PeerFault('it named a channel that is not open');
    return channel;
  }

  #refused(kind: string, place = '', port?: number): void {
    const target = clip(port === undefined ? place : formatAddress({ host: place, port }), 300);
    void this.#peer.ask('ssh_forward_refused', { username: this.#username, kind: clip(kind, 64), target });
    this.#peer.warn(`refused forwarding: ${clip(kind, 64)} ${target}`.trim());
  }

  #open(opening: Opening): void {
    const { wire } = this.#transport;
    const { type, sender, packetSize, data } = opening;
    if (this.#login.username === undefined) throw new PeerFault('it opened a channel before it had logged in');
    if (/^(direct-|tun@)/.test(type)) {
      this.#refused(type, data?.socketPath ?? data?.destIP, data?.destPort);
      wire.channelOpenFail(sender, REFUSAL.prohibited, 'forwarding is off');
    } else if (type !== 'session') {
      wire.channelOpenFail(sender, REFUSAL.unknownType, 'unknown channel type');
    } else if (this.#channels.size >= MAX_CHANNELS || packetSize < MIN_PACKET_BYTES) {
      wire.channelOpenFail(sender, REFUSAL.noResources, 'too many sessions, or too small a packet size');
    } else {
      const id = this.#opened++ % 2 ** 32;
      this.#channels.set(id, new Channel(this.#transport, opening, () => this.#peer.stir()));
      wire.channelOpenConfirm(sender, id, WINDOW_BYTES, PACKET_BYTES);
    }
  }

  #grant(channel: Channel, type: string, data: unknown): boolean {
    const columns = (data as { cols?: number } | null)?.cols ?? 0;
    if (type === 'x11-req' || type.startsWith('auth-agent-req')) this.#refused(type);
    if (type === 'signal') channel.onSignal?.();
    if (type === 'window-change' && channel.screen) channel.screen.columns = columns;
    if (channel.isStarted) return type === 'signal' || type === 'window-change';
    if (type === 'pty-req') channel.screen = { columns, echoes: true };
    channel.isStarted = type === 'shell' || type === 'exec' || (type === 'subsystem' && data === 'sftp');
    if (channel.isStarted) this.#programs.start(channel, this.#username, type, String(data));
    return channel.isStarted || type === 'pty-req';
  }
}
