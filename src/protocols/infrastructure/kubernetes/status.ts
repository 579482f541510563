// Failures as the API's Status objects.
import { formatPath, type Path } from '../../../base/errors.ts';
import { type Fields, own } from '../../../base/json.ts';
import { clip } from '../../../base/text.ts';
import { BadMessage } from '../../../kit/api-message.ts';
import { type Kind, resourceOf } from './kinds.ts';

const REASONS: Record<string, string> = {
  400: 'BadRequest',
  401: 'Unauthorized',
  403: 'Forbidden',
  404: 'NotFound',
  405: 'MethodNotAllowed',
  409: 'Conflict',
  410: 'Expired',
  413: 'RequestEntityTooLarge',
  415: 'UnsupportedMediaType',
  422: 'Invalid',
  429: 'TooManyRequests',
  500: 'InternalError',
  503: 'ServiceUnavailable',
  504: 'Timeout',
};

export class ApiError extends BadMessage {
  readonly more: Fields;

  constructor(status: number, message: string, more: { reason?: string; details?: Fields } = {}) {
    super(status, message);
    this.more = more;
  }
}

/** An object that breaks a rule at `path`. */
export class InvalidObject extends ApiError {
  readonly path: Path;
  readonly problem: string;

  constructor({ kind, group }: Kind, name: unknown, path: Path, problem: string) {
    const [field, shown] = [clip(formatPath(path), 300), clip(typeof name === 'string' ? name : '', 300)];
    const details = { name: shown, group, kind, causes: [{ reason: 'FieldValueInvalid', message: problem, field }] };
    super(422, `${kind} "${shown}" is invalid: ${field}: ${problem}`, { details });
    this.path = path;
    this.problem = problem;
  }
}

export function about(kind: Kind, name: string, status: number, what: string, reason?: string): ApiError {
  const details = { name, group: kind.group || undefined, kind: kind.plural };
  return new ApiError(status, `${resourceOf(kind)} "${name}" ${what}`, { reason, details });
}

export function notFound(kind: Kind, name: string): ApiError {
  return about(kind, name, 404, 'not found');
}

export function statusOf(error: BadMessage): Fields {
  const { reason = own(REASONS, String(error.status)), details } =
    error instanceof ApiError ? error.more : ({} as Fields);
  const head = { kind: 'Status', apiVersion: 'v1', metadata: {}, status: 'Failure' };
  return { ...head, message: error.message, reason, details, code: error.status };
}
