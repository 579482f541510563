// The channels to a Bluetooth controller. Each carries H4: a type byte, and then an HCI packet.
import { closeSync, constants, openSync, statSync } from 'node:fs';
import type { Duplex } from 'node:stream';
import { isatty } from 'node:tty';
import { codeOf, messageOf, RunError } from '../base/errors.ts';
import { fileProblem } from '../base/files.ts';
import { parseTarget } from './address.ts';
import { descriptorStream } from './descriptor-stream.ts';
import { CONTROLLER_FORMS, isSerialLine } from './hci-name.ts';
import { loadLibc } from './libc.ts';
import { native } from './network-interface.ts';
import { makeRaw } from './pty.ts';
import { connectTcp } from './tcp.ts';

const [AF_BLUETOOTH, BTPROTO_HCI, HCI_CHANNEL_USER] = [31, 1, 1];
/** SOCK_RAW, SOCK_NONBLOCK and SOCK_CLOEXEC. */
const SOCKET_TYPE = 3 | 0x800 | 0x8_0000;
const MAX_ADAPTER = 0xfffe;
/** Where struct termios has c_cflag, and there CLOCAL with CREAD, and CRTSCTS. */
const CONTROL_FLAGS =
  process.platform === 'darwin' ? { at: 16, local: 0x8800, flow: 0x3_0000 } : { at: 8, local: 0x880, flow: 2 ** 31 };

interface SerialSettings {
  baudRate: number;
  hasFlowControl: boolean;
}

async function overTcp(name: string, signal: AbortSignal): Promise<Duplex> {
  const target = parseTarget(name.slice('tcp:'.length));
  if (!target || target.scheme || target.path)
    throw new RunError(`"${name}" is no controller. Write it like tcp:127.0.0.1:9001.`);
  return connectTcp(target, signal).catch((error: unknown) => {
    const problem = codeOf(error) === 'ECONNREFUSED' ? 'nothing listens there' : messageOf(error);
    throw new RunError(`Cannot reach the controller ${name}: ${problem}. Start it, or name another.`);
  });
}

/** The user channel gives us the adapter whole, and the kernel's own stack stays off it until we close. */
async function overSocket(name: string): Promise<Duplex> {
  if (process.platform !== 'linux')
    throw new RunError(`Only Linux has ${name}. Name a controller on tcp:HOST:PORT or on a serial device.`);
  const index = Number(name.slice('hci'.length));
  const missing = `There is no Bluetooth adapter ${name}. /sys/class/bluetooth lists those that there are.`;
  if (index > MAX_ADAPTER) throw new RunError(missing);
  const libc = await loadLibc('Bluetooth adapter');
  let fd: number | undefined;
  try {
    const made = libc.call('int socket(int, int, int)', AF_BLUETOOTH, SOCKET_TYPE, BTPROTO_HCI);
    fd = made;
    const address = native([AF_BLUETOOTH, 2], [index, 2], [HCI_CHANNEL_USER, 2]);
    libc.call('int bind(int, const void *, int)', made, address, address.length);
    return descriptorStream(libc, made, () => closeSync(made));
  } catch (error) {
    if (fd !== undefined) closeSync(fd);
    const privilege = `${name} needs the privilege CAP_NET_ADMIN. Run netget as root, or grant that.`;
    const advice: Record<string, string> = {
      EAFNOSUPPORT: `There is no ${name}: this kernel has no Bluetooth, or this container is not on the host's network. A controller on tcp:HOST:PORT needs neither.`,
      ENODEV: missing,
      EPERM: privilege,
      EACCES: privilege,
      EBUSY: `${name} is in use. Stop what holds it, or power it off with "btmgmt --index ${index} power off".`,
    };
    const blocked = `Cannot open ${name}: ${messageOf(error)}. Check with "rfkill" that it is not blocked, and that no other program has it.`;
    throw new RunError(advice[codeOf(error) ?? ''] ?? blocked);
  }
}

function openTerminal(path: string): number {
  let fd: number | undefined;
  try {
    if (statSync(path).isCharacterDevice())
      fd = openSync(path, constants.O_RDWR | constants.O_NOCTTY | constants.O_NONBLOCK);
  } catch (error) {
    const advice = codeOf(error) === 'EACCES' ? 'Join the group that owns it' : `A controller is ${CONTROLLER_FORMS}`;
    throw new RunError(`Cannot open ${path}: ${fileProblem(error)}. ${advice}.`);
  }
  if (fd !== undefined && isatty(fd)) return fd;
  if (fd !== undefined) closeSync(fd);
  throw new RunError(`${path} is no serial device. A controller is ${CONTROLLER_FORMS}.`);
}

async function overSerial(path: string, { baudRate, hasFlowControl }: SerialSettings): Promise<Duplex> {
  if (process.platform === 'win32')
    throw new RunError('On Windows a controller must be on TCP. Name it like tcp:127.0.0.1:9001.');
  const libc = await loadLibc('serial line');
  const fd = openTerminal(path);
  try {
    makeRaw(libc, fd, (termios) => {
      libc.call('int cfsetspeed(void *, unsigned long)', termios, baudRate);
      const { at, local, flow } = CONTROL_FLAGS;
      const flags = (termios.readUInt32LE(at) | local) & ~flow;
      termios.writeUInt32LE((hasFlowControl ? flags | flow : flags) >>> 0, at);
    });
    // What an earlier program left unread could start in the middle of a packet.
    libc.call('int tcflush(int, int)', fd, process.platform === 'darwin' ? 1 : 0);
    return descriptorStream(libc, fd, () => closeSync(fd));
  } catch (error) {
    closeSync(fd);
    throw new RunError(`Cannot set ${path} to ${baudRate} baud: ${messageOf(error)}. Give another baud_rate.`);
  }
}

/** Write one whole packet at a time, since an adapter's socket keeps their bounds. */
export function openHci(name: string, serial: SerialSettings, signal: AbortSignal): Promise<Duplex> {
  if (isSerialLine(name)) return overSerial(name, serial);
  return name.startsWith('tcp:') ? overTcp(name, signal) : overSocket(name);
}
