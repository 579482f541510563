/** For the page of every USB/IP device. */
export const USBIP_NOTE =
  'The device has the bus id 1-1, and each host that attaches it gets its own. See [virtual devices](../devices.md).';
