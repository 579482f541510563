/** LDAP's result codes (RFC 4511, appendix A). */
export const RESULT = {
  success: 0,
  operationsError: 1,
  protocolError: 2,
  timeLimitExceeded: 3,
  sizeLimitExceeded: 4,
  compareFalse: 5,
  compareTrue: 6,
  authMethodNotSupported: 7,
  referral: 10,
  adminLimitExceeded: 11,
  unavailableCriticalExtension: 12,
  confidentialityRequired: 13,
  noSuchAttribute: 16,
  undefinedAttributeType: 17,
  constraintViolation: 19,
  attributeOrValueExists: 20,
  invalidAttributeSyntax: 21,
  noSuchObject: 32,
  invalidDNSyntax: 34,
  invalidCredentials: 49,
  insufficientAccessRights: 50,
  busy: 51,
  unavailable: 52,
  unwillingToPerform: 53,
  namingViolation: 64,
  objectClassViolation: 65,
  notAllowedOnNonLeaf: 66,
  entryAlreadyExists: 68,
  other: 80,
} as const;

/** An operation that cannot be done. Nothing has changed. */
export class DirectoryError extends Error {
  readonly code: number;
  /** The nearest entry that exists, above one that does not. */
  readonly matchedDn: string;

  constructor(code: keyof typeof RESULT, message: string, matchedDn = '') {
    super(message);
    this.code = RESULT[code];
    this.matchedDn = matchedDn;
  }
}

/** Undefined where `work` is refused. */
export function unlessRefused<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch (error) {
    if (error instanceof DirectoryError) return undefined;
    throw error;
  }
}
