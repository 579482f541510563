import { FileError, type FileProblem } from '../../../stores/tree/file-error.ts';

/** MS-ERREF 2.3.1. */
export const STATUS = {
  SUCCESS: 0,
  PENDING: 0x103,
  BUFFER_OVERFLOW: 0x8000_0005,
  NO_MORE_FILES: 0x8000_0006,
  INVALID_INFO_CLASS: 0xc000_0003,
  INFO_LENGTH_MISMATCH: 0xc000_0004,
  INVALID_PARAMETER: 0xc000_000d,
  NO_SUCH_FILE: 0xc000_000f,
  INVALID_DEVICE_REQUEST: 0xc000_0010,
  END_OF_FILE: 0xc000_0011,
  MORE_PROCESSING_REQUIRED: 0xc000_0016,
  ACCESS_DENIED: 0xc000_0022,
  OBJECT_NAME_INVALID: 0xc000_0033,
  OBJECT_NAME_NOT_FOUND: 0xc000_0034,
  OBJECT_NAME_COLLISION: 0xc000_0035,
  OBJECT_PATH_NOT_FOUND: 0xc000_003a,
  OBJECT_PATH_SYNTAX_BAD: 0xc000_003b,
  SHARING_VIOLATION: 0xc000_0043,
  QUOTA_EXCEEDED: 0xc000_0044,
  LOGON_FAILURE: 0xc000_006d,
  DISK_FULL: 0xc000_007f,
  INSUFFICIENT_RESOURCES: 0xc000_009a,
  MEDIA_WRITE_PROTECTED: 0xc000_00a2,
  FILE_IS_A_DIRECTORY: 0xc000_00ba,
  NOT_SUPPORTED: 0xc000_00bb,
  NETWORK_NAME_DELETED: 0xc000_00c9,
  BAD_NETWORK_NAME: 0xc000_00cc,
  PIPE_EMPTY: 0xc000_00d9,
  UNEXPECTED_IO_ERROR: 0xc000_00e9,
  DIRECTORY_NOT_EMPTY: 0xc000_0101,
  NOT_A_DIRECTORY: 0xc000_0103,
  CANNOT_DELETE: 0xc000_0121,
  FILE_CLOSED: 0xc000_0128,
  FS_DRIVER_REQUIRED: 0xc000_019c,
  USER_SESSION_DELETED: 0xc000_0203,
} as const;

type StatusName = keyof typeof STATUS;

/** The server sends the first of each. */
const PROBLEMS: Record<FileProblem, [StatusName, ...StatusName[]]> = {
  not_found: ['OBJECT_NAME_NOT_FOUND', 'OBJECT_PATH_NOT_FOUND', 'NO_SUCH_FILE'],
  denied: ['ACCESS_DENIED', 'MEDIA_WRITE_PROTECTED', 'CANNOT_DELETE', 'SHARING_VIOLATION'],
  exists: ['OBJECT_NAME_COLLISION'],
  no_space: ['DISK_FULL', 'QUOTA_EXCEEDED'],
  not_empty: ['DIRECTORY_NOT_EMPTY'],
  is_folder: ['FILE_IS_A_DIRECTORY'],
  not_folder: ['NOT_A_DIRECTORY'],
  bad_name: ['OBJECT_NAME_INVALID', 'OBJECT_PATH_SYNTAX_BAD'],
  unavailable: ['UNEXPECTED_IO_ERROR'],
};

/** A request's failure, which costs that request alone. */
export class Refusal extends Error {
  readonly status: number;

  constructor(name: StatusName) {
    super(name);
    this.status = STATUS[name];
  }
}

export function statusOf({ problem }: FileError): number {
  return STATUS[PROBLEMS[problem][0]];
}

export function describeStatus(status: number): string {
  const [name = `0x${status.toString(16)}`] = Object.entries(STATUS).find(([, code]) => code === status) ?? [];
  return `NT_STATUS_${name}`;
}

export function errorOf(status: number): FileError {
  const [problem] = Object.entries(PROBLEMS).find(([, names]) => names.some((name) => STATUS[name] === status)) ?? [];
  return problem ? new FileError(problem as FileProblem) : new FileError('unavailable', describeStatus(status));
}
