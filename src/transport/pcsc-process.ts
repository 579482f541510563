// Calls the system's PC/SC library for pcsc.ts.
import { promisify } from 'node:util';
import { messageOf } from '../base/errors.ts';
import type { FromPcsc, ReaderState, ToPcsc } from './pcsc.ts';

const MAX_NAMES_BYTES = 16_384;
const MAX_RESPONSE_BYTES = 65_538;
const [SCOPE_SYSTEM, SHARE_SHARED, T0_OR_T1, STATE_PRESENT] = [2, 2, 3, 0x20];
const NO_READERS = 0x8010002e;

const PROBLEMS = new Map([
  [0x80100009, 'the reader is gone'],
  [0x8010000b, 'another program has the card to itself'],
  [0x8010000c, 'there is no card in the reader'],
  [0x80100016, 'the reader could not reach the card'],
  [0x8010001d, 'the PC/SC service is not running. On Linux, install and start pcscd'],
  [0x8010001e, 'the PC/SC service has stopped'],
  [0x80100066, 'the card does not answer a reset'],
  [0x80100068, 'another program has reset the card'],
  [0x80100069, 'the card was taken out'],
  [0x8010006a, 'the PC/SC service does not let this user in'],
]);

/** The three implementations differ in the widths of their types. */
const PLATFORMS = {
  win32: { file: 'winscard.dll', word: 'uint32_t', handle: 'uintptr_t', suffix: 'A', atrBytes: 36 },
  darwin: {
    file: '/System/Library/Frameworks/PCSC.framework/PCSC',
    word: 'uint32_t',
    handle: 'int32_t',
    suffix: '',
    atrBytes: 33,
  },
  other: { file: 'libpcsclite.so.1', word: 'unsigned long', handle: 'long', suffix: '', atrBytes: 33 },
};
const { file, word, handle, suffix, atrBytes } = PLATFORMS[process.platform as 'win32'] ?? PLATFORMS.other;
const IO_BYTES = word === 'uint32_t' ? 8 : 16;

type Call = (name: string, parameters: string, ...args: unknown[]) => Promise<void>;

async function load(): Promise<Call> {
  const { default: koffi } = await import('koffi').catch((error: unknown) => {
    throw new Error(`PC/SC needs the koffi package, which does not load: ${messageOf(error)}`);
  });
  let library: ReturnType<typeof koffi.load>;
  try {
    library = koffi.load(file);
  } catch (error) {
    throw new Error(`the PC/SC library does not load (${messageOf(error)}). On Debian, install libpcsclite1 and pcscd`);
  }
  koffi.alias('DWORD', word);
  koffi.alias('HANDLE', handle);
  koffi.struct('IO', { protocol: word, length: word });
  const atr = koffi.array('uint8_t', atrBytes);
  const state = { reader: 'str', user: 'void *', known: word, found: word, atrLength: word, atr };
  if (process.platform === 'darwin') koffi.pack('STATE', state);
  else koffi.struct('STATE', state);
  const declared = new Map<string, ReturnType<typeof library.func>>();
  return async (name, parameters, ...args) => {
    const native = declared.get(name) ?? library.func(`uint32_t __stdcall ${name}(${parameters})`);
    declared.set(name, native);
    const code: number = await promisify(native.async)(...args);
    if (code !== 0)
      throw Object.assign(new Error(PROBLEMS.get(code) ?? `${name} gave 0x${code.toString(16)}`), { code });
  };
}

let session: Promise<[Call, context: unknown]> | undefined;
let card: [handle: unknown, protocol: unknown] | undefined;

async function establish(): Promise<[Call, unknown]> {
  const [call, context] = [await load(), [0]];
  await call('SCardEstablishContext', 'DWORD, void *, void *, _Out_ HANDLE *', SCOPE_SYSTEM, null, null, context);
  return [call, context[0]];
}

async function list(call: Call, context: unknown): Promise<ReaderState[]> {
  const names = Buffer.alloc(MAX_NAMES_BYTES);
  await call(`SCardListReaders${suffix}`, 'HANDLE, str, void *, _Inout_ DWORD *', context, null, names, [
    names.length,
  ]).catch((error: { code?: number }) => (error.code === NO_READERS ? undefined : Promise.reject(error)));
  const readers: ReaderState[] = [];
  for (const name of names.toString().split('\0').filter(Boolean)) {
    const state = { reader: name, user: null, known: 0, found: 0, atrLength: 0, atr: new Uint8Array(atrBytes) };
    await call(`SCardGetStatusChange${suffix}`, 'HANDLE, DWORD, _Inout_ STATE *, DWORD', context, 0, state, 1);
    const atr = Buffer.from(state.atr).toString('hex', 0, state.atrLength);
    readers.push(state.found & STATE_PRESENT ? { name, atr } : { name });
  }
  return readers;
}

async function transmit(call: Call, context: unknown, reader: string, apdu: Buffer): Promise<string> {
  if (!card) {
    const [connection, protocol] = [[0], [0]];
    const parameters = 'HANDLE, str, DWORD, DWORD, _Out_ HANDLE *, _Out_ DWORD *';
    await call(`SCardConnect${suffix}`, parameters, context, reader, SHARE_SHARED, T0_OR_T1, connection, protocol);
    card = [connection[0], protocol[0]];
  }
  const [response, length] = [Buffer.alloc(MAX_RESPONSE_BYTES), [MAX_RESPONSE_BYTES]];
  const parameters = 'HANDLE, IO *, void *, DWORD, void *, void *, _Inout_ DWORD *';
  await call(
    'SCardTransmit',
    parameters,
    card[0],
    { protocol: card[1], length: IO_BYTES },
    apdu,
    apdu.length,
    null,
    response,
    length,
  );
  return response.toString('hex', 0, length[0]);
}

async function answer(request: ToPcsc): Promise<FromPcsc> {
  try {
    session ??= establish();
    const opened = await session;
    if (request === 'list') return { result: await list(...opened) };
    return { result: await transmit(...opened, request.reader, Buffer.from(request.apdu, 'hex')) };
  } catch (error) {
    return { error: messageOf(error) };
  }
}

process.on('message', (request: ToPcsc) => void answer(request).then((reply) => process.send?.(reply)));
// An ordinary exit would wait for a call that is stuck.
process.on('disconnect', () => process.kill(process.pid, 'SIGKILL'));
