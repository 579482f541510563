const plain = (dump) => dump.replace(/\s/g, '').toLowerCase();

/** The responses that `opensc-tool --send-apdu` prints, in hex. */
export function openscHeard(printed) {
  const responses = printed.matchAll(/Received \(SW1=0x(..), SW2=0x(..)\):?\n((?:[\dA-F]{2} .*\n)*)/g);
  return [...responses].map(([, sw1, sw2, dump]) => {
    const lines = dump.split('\n');
    // Each byte takes three columns and one more as text, and only a dump of one line is not padded.
    return plain(
      lines.map((line) => line.slice(0, lines.length > 2 ? 48 : (line.length / 4) * 3)).join('') + sw1 + sw2,
    );
  });
}

/** The first response that scriptor prints, in hex. Unlike opensc-tool, it sends extended APDUs to any card. */
export function scriptorHeard(printed) {
  return plain(/^< ([\dA-F\s]*):/m.exec(printed)?.[1] ?? printed);
}
