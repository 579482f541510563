// The attribute protocol's numbers, and GATT's. Core Specification, Vol 3, Parts F and G.

/** A response's opcode is one more than its request's. */
export const ATT = {
  error: 0x01,
  exchangeMtu: 0x02,
  findInformation: 0x04,
  findByValue: 0x06,
  readByType: 0x08,
  read: 0x0a,
  readBlob: 0x0c,
  readMultiple: 0x0e,
  readByGroup: 0x10,
  write: 0x12,
  prepareWrite: 0x16,
  executeWrite: 0x18,
  notification: 0x1b,
  indication: 0x1d,
  confirmation: 0x1e,
  writeCommand: 0x52,
};

export const MAX_MTU = 517;
export const MAX_VALUE_BYTES = 512;
export const TRANSACTION_MS = 30_000;
export const LAST_HANDLE = 0xffff;

export const TYPES = { primary: '2800', secondary: '2801', characteristic: '2803', configuration: '2902' };
export const PROPERTIES = { read: 0x02, write_without_response: 0x04, write: 0x08, notify: 0x10, indicate: 0x20 };
export type Property = keyof typeof PROPERTIES;
/** The bits of a client's configuration. */
export const SUBSCRIPTIONS = { notify: 1, indicate: 2 };

const ERRORS = {
  invalid_handle: 0x01,
  read_not_permitted: 0x02,
  write_not_permitted: 0x03,
  invalid_pdu: 0x04,
  insufficient_authentication: 0x05,
  request_not_supported: 0x06,
  invalid_offset: 0x07,
  insufficient_authorization: 0x08,
  prepare_queue_full: 0x09,
  attribute_not_found: 0x0a,
  attribute_not_long: 0x0b,
  invalid_length: 0x0d,
  unlikely_error: 0x0e,
  insufficient_encryption: 0x0f,
  unsupported_group_type: 0x10,
  insufficient_resources: 0x11,
  value_not_allowed: 0x13,
  not_subscribed: 0xfd,
};

export type ErrorName = keyof typeof ERRORS;

/** An error response, to send or as received. A number is a code that a profile defines. */
export class AttError extends Error {
  readonly code: number;
  handle: number | undefined;

  constructor(error: ErrorName | number, handle?: number) {
    const code = typeof error === 'number' ? error : ERRORS[error];
    super(Object.entries(ERRORS).find(([, known]) => known === code)?.[0] ?? `error_0x${code.toString(16)}`);
    this.code = code;
    this.handle = handle;
  }
}

/** Puts the handle in a characteristic's own refusal, which does not know it. */
export async function onBehalfOf<T>(handle: number, work: () => T | Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof AttError) error.handle = handle;
    throw error;
  }
}

export function isAttError(error: unknown, ...names: ErrorName[]): boolean {
  return error instanceof AttError && names.some((name) => ERRORS[name] === error.code);
}

/** Whether a server sends this: a response, a notification or an indication. */
export function isForClient(opcode: number): boolean {
  return opcode % 2 === 1 && opcode <= 0x23 && opcode !== 0x15 && opcode !== 0x1f;
}
