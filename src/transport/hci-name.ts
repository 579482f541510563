// How the operator names a Bluetooth controller: hci0, tcp:HOST:PORT, or the path of a serial device.

export const CONTROLLER_FORMS = 'hci0, tcp:HOST:PORT or the path of a serial device';

/** The forms that can mean nothing else in a sentence, as the source of a regular expression. */
const PLAIN_CONTROLLER = String.raw`(?<![\w/])(?:hci\d+|tcp:(?:\[[\da-f:.]+\]|[\w.-]+):\d+)\b`;

/** A controller with the words that lead up to it. Its one group is the name. */
export const CONTROLLER_PHRASE = String.raw`(?:\b(?:over|via)\s+(?:ble|bluetooth(?:\s+le)?)\s+)?(?:\b(?:on|at|via|through|using|with)\s+)?(?:(?:the\s+)?(?:controller|adapter)\s+)?(${PLAIN_CONTROLLER}|(?<!\S)/dev/[\w./-]*\w|(?<=\b(?:controller|adapter)\s+)\.{0,2}/[\w./-]*\w)`;

export function isSerialLine(name: string): boolean {
  return !/^(?:hci\d+$|tcp:)/.test(name);
}
