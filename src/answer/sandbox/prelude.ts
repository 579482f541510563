import { JAVASCRIPT_SERVICE_NAMES, JAVASCRIPT_SERVICES } from '../script-services.ts';

export const MAX_OUTPUT_LENGTH = 16 * 1024 * 1024;

/**
 * Runs inside QuickJS. Given what `asFunction` makes and a way to call services, it returns `call(copy, input)`,
 * which resolves to the script's output and notes. A call with no input forgets a copy, and gives the last notes.
 */
export const PRELUDE = `(make, resident, send) => {
  const services = (${JAVASCRIPT_SERVICES})(send);
  const body = () => make(...services)();
  const { parse, stringify } = JSON;
  const copies = new Map();
  let printed = [], notes = [], length = 0;
  const line = (values) => values.map((value) => (typeof value === 'string' ? value : stringify(value))).join(' ');
  const note = (...values) => { if (notes.length < 20) notes.push(line(values).slice(0, 1000)); };
  const print = (...values) => {
    const text = line(values);
    if ((length += text.length + 1) > ${MAX_OUTPUT_LENGTH}) throw new RangeError('too much output');
    printed.push(text);
  };
  globalThis.console = { log: resident ? note : print, info: note, warn: note, error: note, debug: note };
  globalThis.require = (name) => { throw new Error('the sandbox has no modules, so no "' + name + '"'); };
  const { keys, assign } = Object;
  const builtIn = new Set([...keys(globalThis), 'input']);
  const globals = new Map();
  let current = 0;
  // Undeclared variables land on the global object, and belong to one copy as the declared ones do.
  const switchTo = (copy) => {
    if (resident && copy === current) return;
    const left = {};
    for (const name of keys(globalThis)) if (!builtIn.has(name)) { left[name] = globalThis[name]; delete globalThis[name]; }
    if (copies.has(current)) globals.set(current, left);
    assign(globalThis, globals.get((current = copy)));
  };
  return async (copy, json) => {
    if (json === undefined) return (copies.delete(copy), globals.delete(copy), stringify(notes));
    switchTo(copy);
    printed = []; notes = []; length = 0;
    const input = (globalThis.input = parse(json));
    if (resident && !copies.has(copy)) {
      const handle = await body();
      if (typeof handle !== 'function') throw new Error('a resident script must define handle(event_type, event, message)');
      copies.set(copy, handle);
    }
    const result = await (resident ? copies.get(copy)(input.event_type_id, input.event, input) : body());
    const given = result ?? (resident ? [] : printed.join('\\n'));
    return stringify(notes) + '\\n' + (typeof given === 'string' ? given : stringify(given));
  };
}`;

/**
 * The script starts on the first line, so that errors name its own line numbers.
 * The services are in a scope around it, so that it may take their names for itself.
 */
export function asFunction(code: string, resident: boolean): string {
  const ending = resident ? ";return typeof handle === 'function' ? handle : undefined;" : '';
  return `((${JAVASCRIPT_SERVICE_NAMES}) => async function () {${code.replace(/^#!/, '//')}\n${ending}})`;
}
