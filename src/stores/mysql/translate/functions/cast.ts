import type { DataType } from '../../syntax/tree.ts';
import { convert, toBytes, toDecimal, toInteger, toText } from '../../values/convert.ts';
import { decimalValue, magnitude, power, rescale } from '../../values/decimal.ts';
import { roundDuration, roundMoment } from '../../values/temporal.ts';
import { MAX_VALUE_BYTES, type Present, typeOf, type Value } from '../../values/types.ts';
import type { Context, Term } from '../context.ts';
import { apply, strict } from '../terms.ts';

export function cast(context: Context, term: Term, to: DataType): Term {
  const from = term.type;
  const type = { ...typeOf(to), declared: undefined };
  const { size = MAX_VALUE_BYTES } = to;
  const run = (value: Present): Value => {
    if (type.kind === 'text')
      return to.size === undefined ? toText(value, from) : [...toText(value, from)].slice(0, size).join('');
    if (type.kind === 'blob')
      return to.size === undefined ? toBytes(value, from) : Buffer.concat([toBytes(value, from)], size);
    if (type.kind === 'int') return (to.unsigned ? BigInt.asUintN : BigInt.asIntN)(64, toInteger(value, from));
    if (type.kind === 'decimal') {
      const { units, scale } = rescale(toDecimal(value, from), type.scale ?? 0);
      const most = power(to.size ?? 10) - 1n;
      return decimalValue({ units: magnitude(units) > most ? (units < 0n ? -most : most) : units, scale });
    }
    const result = convert(value, from, type);
    if (result !== null && type.kind === 'datetime') return roundMoment(String(result), type.scale ?? 0);
    return typeof result === 'bigint' ? roundDuration(result, type.scale ?? 0) : result;
  };
  return apply(context, strict(type, run), [term]);
}
