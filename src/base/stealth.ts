// With --stealth, nothing that a peer receives names the product. It is set once, before any protocol loads.
let isOn = false;

export function goStealthy(): void {
  isOn = true;
}

export function isStealthy(): boolean {
  return isOn;
}

/** A notice of our own, as a peer sees it among the server's output. */
export function tagged(notice: string): string {
  return isOn ? notice : `[netget] ${notice}`;
}
