import { fail } from '../../errors.ts';
import { convert, toDecimal, toDuration, toMoment } from '../../values/convert.ts';
import { decimalValue, rescale } from '../../values/decimal.ts';
import { MAX_TIME, microsOf, momentOf, SECOND, shift, zoneOffset } from '../../values/temporal.ts';
import { DATETIME, INT, isTemporal, type Present, TEXT, type Type, type Value } from '../../values/types.ts';
import { settingOf } from '../../variables.ts';
import type { Context, Term } from '../context.ts';
import { apply, strict } from '../terms.ts';
import { formatDate } from './date-format.ts';
import { type Definition, type Definitions, reading, typeAt } from './definition.ts';

const EXACT: Type = { ...DATETIME, scale: 6 };

const zoneOf = ({ session }: Context): string => String(settingOf(session.settings, 'time_zone'));
const clamp = (micros: bigint): bigint => (micros > MAX_TIME ? MAX_TIME : micros < -MAX_TIME ? -MAX_TIME : micros);
const hasDate = (value: Present, type: Type): boolean => type.kind !== 'time' && /^\d{4}-\d\d?-/.test(String(value));

/** The digits of a second that these arguments may have. */
function scaleOf(args: Term[]): number {
  const digits = ({ type, value, sql }: Term): number => {
    if (isTemporal(type) || type.kind === 'int' || type.scale !== undefined) return type.scale ?? 0;
    return sql === undefined ? (/\.(\d+)$/.exec(String(value))?.[1]?.length ?? 0) : 6;
  };
  return Math.min(6, Math.max(0, ...args.map(digits)));
}

function inZone(micros: bigint, zone: string): string | null {
  const offset = zoneOffset(zone, micros);
  return offset === null ? null : momentOf(micros + offset);
}

function fromZone(moment: string, zone: string): bigint | null {
  const local = microsOf(moment);
  const guess = local === null ? null : zoneOffset(zone, local);
  return local === null || guess === null ? null : local - (zoneOffset(zone, local - guess) ?? guess);
}

export function currentMoment(context: Context, scale: number, zone = zoneOf(context)): string {
  return inZone(context.now - (context.now % 10n ** BigInt(6 - scale)), zone) as string;
}

function current(kind: 'datetime' | 'date' | 'time', zone?: string): Definition {
  return [
    0,
    1,
    ([digits], context) => {
      const scale = Number(digits?.value ?? 0);
      if (!(Number.isInteger(scale) && scale >= 0 && scale <= 6))
        fail(1426, `Too-big precision ${scale} specified. Maximum is 6.`);
      return { type: { kind, scale }, value: convert(currentMoment(context, scale, zone), EXACT, { kind }) };
    },
  ];
}

function seconds(args: Term[]): [Type, (micros: bigint) => Value] {
  const scale = scaleOf(args);
  return scale
    ? [{ kind: 'decimal', scale }, (units) => decimalValue({ units, scale: 6 })]
    : [INT, (micros) => micros / SECOND];
}

function addTime(sign: bigint): Definition {
  return [
    2,
    2,
    (args) => {
      const from = typeAt(args, 0);
      const type: Type = isTemporal(from)
        ? { kind: from.kind === 'time' ? 'time' : 'datetime', scale: scaleOf(args) }
        : TEXT;
      return strict(type, (value, added) => {
        const size = toDuration(added, typeAt(args, 1));
        const start = hasDate(value, from) ? toMoment(value, from) : toDuration(value, from);
        if (size === null || start === null) return null;
        const result = typeof start === 'string' ? shift(start, sign * size) : clamp(start + sign * size);
        if (result === null || type !== TEXT) return result;
        const hasFraction = typeof result === 'string' ? result.length > 19 : result % SECOND !== 0n;
        return convert(
          result,
          { kind: typeof result === 'string' ? 'datetime' : 'time', scale: hasFraction ? 6 : 0 },
          TEXT,
        );
      });
    },
  ];
}

const microsIn = (value: Present, type: Type): bigint => rescale(toDecimal(value, type), 6).units;

export const CLOCK: Definitions = {
  'NOW, CURRENT_TIMESTAMP, LOCALTIME, LOCALTIMESTAMP, SYSDATE': current('datetime'),
  'CURDATE, CURRENT_DATE': current('date'),
  'CURTIME, CURRENT_TIME': current('time'),
  UTC_TIMESTAMP: current('datetime', 'UTC'),
  UTC_DATE: current('date', 'UTC'),
  UTC_TIME: current('time', 'UTC'),
  TIME: [1, 1, (args) => reading(args, ['duration'], { kind: 'time', scale: scaleOf(args) }, clamp)],
  TIMESTAMP: [
    1,
    2,
    (args) =>
      reading(args, ['moment', 'duration'], { kind: 'datetime', scale: scaleOf(args) }, (moment, added = 0n) =>
        shift(moment, added),
      ),
  ],
  ADDTIME: addTime(1n),
  SUBTIME: addTime(-1n),
  TIMEDIFF: [
    2,
    2,
    (args) =>
      strict({ kind: 'time', scale: scaleOf(args) }, (...values) => {
        const dated = values.map((value, at) => hasDate(value, typeAt(args, at)));
        const [end = null, start = null] = values.map((value, at) =>
          dated[at] ? microsOf(toMoment(value, typeAt(args, at)) ?? '') : toDuration(value, typeAt(args, at)),
        );
        return end === null || start === null || dated[0] !== dated[1] ? null : clamp(end - start);
      }),
  ],
  TIME_TO_SEC: [1, 1, (args) => reading(args, ['duration'], ...seconds(args))],
  SEC_TO_TIME: [
    1,
    1,
    (args) => strict({ kind: 'time', scale: scaleOf(args) }, (value) => clamp(microsIn(value, typeAt(args, 0)))),
  ],
  MAKETIME: [
    3,
    3,
    (args) =>
      reading(
        args,
        ['integer', 'integer', 'double'],
        { kind: 'time', scale: scaleOf(args.slice(2)) },
        (hours, minutes, rest) => {
          if (minutes < 0n || minutes > 59n || rest < 0 || rest >= 60) return null;
          return clamp(
            hours * 3600n * SECOND +
              (hours < 0n ? -1n : 1n) * (minutes * 60n * SECOND + BigInt(Math.round(rest * 1e6))),
          );
        },
      ),
  ],
  UNIX_TIMESTAMP: [
    0,
    1,
    (args, context) => {
      if (args.length === 0) return { type: INT, value: context.now / SECOND };
      const [type, finish] = seconds(args);
      return reading(args, ['moment'], type, (moment) => {
        const micros = fromZone(moment, zoneOf(context));
        return finish(micros === null || micros < 0n ? 0n : micros);
      });
    },
  ],
  FROM_UNIXTIME: [
    1,
    2,
    (args, context) => {
      const read = (value: Present): Value => {
        const micros = microsIn(value, typeAt(args, 0));
        return micros < 0n ? null : inZone(micros, zoneOf(context));
      };
      const moment = apply(
        context,
        strict({ kind: 'datetime', scale: scaleOf(args.slice(0, 1)) }, read),
        args.slice(0, 1),
      );
      const operands = [moment, ...args.slice(1)];
      return args.length === 1
        ? moment
        : apply(context, reading(operands, ['moment', 'text'], TEXT, formatDate), operands);
    },
  ],
  CONVERT_TZ: [
    3,
    3,
    (args) =>
      reading(
        args,
        ['moment', 'text', 'text'],
        { kind: 'datetime', scale: scaleOf(args.slice(0, 1)) },
        (moment, from, to) => {
          const micros = fromZone(moment, from);
          return micros === null ? null : inZone(micros, to);
        },
      ),
  ],
};
