// What the guest's kernel makes of a keyboard or a mouse: its input events.

const EVENT_BYTES = 24;
export const [KEY, MOTION] = [1, 2];
// linux/input-event-codes.h.
export const [CTRL, SHIFT, ALT, ENTER, F5, LEFT_BUTTON, RIGHT_BUTTON, WHEEL] = [29, 42, 56, 28, 63, 272, 273, 8];
const ROWS = [
  [2, '1234567890-=', '!@#$%^&*()_+'],
  [16, 'qwertyuiop[]\n', 'QWERTYUIOP{}'],
  [30, "asdfghjkl;'`", 'ASDFGHJKL:"~'],
  [43, '\\zxcvbnm,./', '|ZXCVBNM<>?'],
  [57, ' ', ''],
];
export const PRINTABLE = String.fromCharCode(...Array.from({ length: 95 }, (_, at) => 32 + at));

/** The text that the kernel's key events type. */
export function typedBy(events) {
  let shift = 0;
  return events
    .map(({ code, value }) => {
      if (code === SHIFT) shift = Math.min(value, 1);
      const row = ROWS.find(([first, plain]) => code >= first && code < first + plain.length);
      return (value === 1 && row?.[1 + shift][code - row[0]]) || '';
    })
    .join('');
}

/** Records the input device of this name, and gives what has come so far. */
export async function watchInput(vm, name) {
  const node = (await vm.once(`grep -l '${name}' /sys/class/input/event*/device/name`)).split('/')[4];
  // The kernel keeps few events for a reader, so this one goes before all other work.
  await vm.sh(`chrt -f 50 busybox sh -c 'exec busybox cat </dev/input/${node} >${node}' 2>/dev/null &`);
  await vm.once(`test -e ${node}`);
  const events = async (wanted) => {
    const { bytes } = await vm.run(`cat ${node}`);
    return Array.from({ length: Math.floor(bytes.length / EVENT_BYTES) }, (_, at) =>
      bytes.subarray(at * EVENT_BYTES + 16),
    )
      .map((one) => ({ type: one.readUInt16LE(0), code: one.readUInt16LE(2), value: one.readInt32LE(4) }))
      .filter(({ type }) => type === wanted);
  };
  return { node, events };
}
