const HTTP2_PREFACE = 'PRI * HTTP/2';
const FRAME_HEAD_BYTES = 9;

/** The frames of a recorded HTTP/2 request that belong to a stream. */
function streamFrames(bytes) {
  const frames = [];
  for (let at = 0; at < bytes.length; ) {
    const end = at + FRAME_HEAD_BYTES + bytes.readUIntBE(at, 3);
    if (bytes.readUInt32BE(at + 5) !== 0) frames.push(bytes.subarray(at, end));
    at = end;
  }
  return frames;
}

/**
 * For one connection: gives the bytes that say a scene's requests once more. HTTP/2 cannot say the same bytes twice,
 * so there it is the first request, on the next stream.
 */
export function repeater({ opening, requests }, { firstOnly = false } = {}) {
  if (!opening[0]?.includes(HTTP2_PREFACE)) return () => (firstOnly ? requests[0] : Buffer.concat(requests));
  const frames = streamFrames(requests[0]);
  let stream = 1;
  return () => {
    stream += 2;
    const copies = frames.map((frame) => Buffer.from(frame));
    for (const copy of copies) copy.writeUInt32BE(stream, 5);
    return Buffer.concat(copies);
  };
}
