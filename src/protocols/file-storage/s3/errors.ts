import { FileError, type FileProblem } from '../../../stores/tree/file-error.ts';
import { PeerFault } from '../../../wire/fault.ts';

export class S3Error extends Error {
  readonly status: number;
  readonly code: string;

  constructor(status: number, code: string, message: string) {
    super(message);
    this.status = status;
    this.code = code;
  }
}

const ERRORS: Record<FileProblem, [status: number, code: string]> = {
  not_found: [404, 'NoSuchKey'],
  denied: [403, 'AccessDenied'],
  exists: [409, 'BucketAlreadyOwnedByYou'],
  no_space: [403, 'QuotaExceeded'],
  not_empty: [409, 'BucketNotEmpty'],
  is_folder: [409, 'KeyConflict'],
  not_folder: [409, 'KeyConflict'],
  bad_name: [400, 'InvalidArgument'],
  unavailable: [503, 'ServiceUnavailable'],
};

export function noSuchBucket(): S3Error {
  return new S3Error(404, 'NoSuchBucket', 'The specified bucket does not exist');
}

/** It throws anything that is our own fault. */
export function asS3Error(error: unknown): S3Error {
  if (error instanceof S3Error) return error;
  if (error instanceof FileError) return new S3Error(...ERRORS[error.problem], error.message);
  if (error instanceof PeerFault) return new S3Error(400, 'MalformedXML', error.message);
  throw error;
}

export function problemOf(status: number, code: string): FileProblem {
  const known = Object.entries(ERRORS).find(([, [, one]]) => one === code)?.[0] as FileProblem | undefined;
  return known ?? (status === 404 ? 'not_found' : status === 409 ? 'exists' : status >= 500 ? 'unavailable' : 'denied');
}
