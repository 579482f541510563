import type { Failure } from './contract.ts';

/** Every other code has the general state, HY000. */
const STATES: Record<string, number[]> = {
  '21000': [1222, 1241, 1242],
  '21S01': [1136],
  '22001': [1406],
  '22003': [1264, 1690],
  '22004': [1138],
  '22007': [1292],
  '22012': [1365],
  '22032': [3140, 3141, 3158],
  '23000': [1048, 1052, 1062, 1451, 1452],
  '25006': [1792],
  '01000': [1265],
  '3D000': [1046],
  '40001': [1213],
  '42000': [
    1044, 1049, 1059, 1061, 1063, 1064, 1066, 1067, 1068, 1072, 1074, 1075, 1090, 1091, 1110, 1113, 1170, 1176, 1231,
    1235, 1239, 1248, 1305, 1425, 1426, 1427, 1582, 1701, 3143,
  ],
  '42S01': [1050],
  '42S02': [1051, 1109, 1146],
  '42S21': [1060],
  '42S22': [1054],
  '70100': [1317],
};
const STATE_OF = new Map(Object.entries(STATES).flatMap(([state, codes]) => codes.map((code) => [code, state])));
const MAX_MESSAGE = 512;

/** An error that the peer is told of, under MySQL's code for it. */
export class SqlError extends Error {
  readonly code: number;
  missingTable: Failure['missingTable'];

  constructor(code: number, message: string) {
    super(message.slice(0, MAX_MESSAGE));
    this.code = code;
  }
}

export function fail(code: number, message: string): never {
  throw new SqlError(code, message);
}

export function unsupported(what: string): never {
  return fail(1235, `This version of MySQL doesn't yet support '${what}'`);
}

export function failure(code: number, message: string): Failure {
  return { kind: 'error', code, state: STATE_OF.get(code) ?? 'HY000', message };
}

export function failureOf(error: unknown): Failure {
  // A long chain of operators is parsed in a loop, and its tree can be too deep to send to the store's process.
  if (error instanceof RangeError && error.message.includes('call stack'))
    return failure(1473, 'The statement nests too deeply');
  if (!(error instanceof SqlError)) return failure(1105, error instanceof Error ? error.message : String(error));
  const { code, message, missingTable } = error;
  return missingTable ? { ...failure(code, message), missingTable } : failure(code, message);
}
