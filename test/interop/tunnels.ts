const ASK = `import socket, sys
s = socket.socket(socket.AF_INET6 if ':' in sys.argv[1] else socket.AF_INET, socket.SOCK_DGRAM)
s.settimeout(20); s.connect((sys.argv[1], 7)); s.send(b'hello'); print(s.recv(2000).decode(), end='')`;

/** The reply to a datagram that a host's own system sends to port 7, and whose checksums it checks. */
export const askUdp = (host, address) => host.output('python3', ['-c', ASK, address]);
