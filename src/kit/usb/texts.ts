/** For the page of every USB/IP device. */
export const USBIP_NOTE =
  'The device has the bus id 1-1, and each host that attaches it gets its own. See [virtual devices](../services/devices.md).';

/** The ways to ask for a device by a word such as "keyboard", besides its protocol's name. */
export function overUsb(word: string): string[] {
  const buses = ['usbip', 'usb/ip'];
  return [
    `${word} over usb`,
    ...buses.flatMap((bus) => [`${bus} ${word}`, `${word} over ${bus}`, `usb ${word} over ${bus}`]),
  ];
}
