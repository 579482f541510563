import type { Action } from '../kit/vocabulary.ts';

/** Whether an action is an error or a refusal. Protocols name these alike. */
export function fails(action: Action): boolean {
  const isNamedSo = /err(?:or)?(?:_|$)|fault|nxdomain|refuse|reject|deny|close/.test(action.type);
  const isStatus = action.type.endsWith('_status') && typeof action.code === 'string' && action.code !== 'OK';
  return isNamedSo || isStatus || Number(action.status ?? action.status_code) >= 400;
}
