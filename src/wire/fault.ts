/** The peer broke the protocol. It costs that peer its connection and nothing more. */
export class PeerFault extends Error {}

/** The peer sent more than a stated limit allows. */
export class OverLimit extends PeerFault {}
