import { dial } from './sockets.ts';
import { until } from './waiting.ts';

export const crlf = (text) => text.replace(/\r?\n/g, '\r\n');
const bytes = (text) => Buffer.from(crlf(text)).toString('latin1');

/** Messages of many shapes, as text of one byte to a character. */
export const SAMPLES = {
  plain: bytes(`Date: Mon, 5 Feb 2024 23:30:00 -0800
From: Alpha One <alpha@example.test>
To: beta@example.test, "Two, Gamma" <gamma@example.test>
Subject: Plain words
Message-ID: <1@example.test>
X-Tag: first
X-Tag: second

Line one
.leading dot
Line three
`),
  encoded: bytes(`Date: 7 Feb 2024 10:00:00 +0100
From: =?utf-8?Q?Ren=C3=A9e?= <renee@example.test>
Sender: list@example.test
Reply-To: replies@example.test (The list)
To: Team: one@example.test, Two <two@example.test>;, three@example.test
Cc: undisclosed-recipients:;
Bcc: hidden@example.test
In-Reply-To: <1@example.test>
Subject: =?utf-8?B?Q2Fmw6k=?= =?iso-8859-1?Q?_cr=E8me?=
 and "more"
MIME-Version: 1.0
Content-Type: text/plain; charset=iso-8859-1; format=flowed
Content-Transfer-Encoding: quoted-printable
Content-Language: fr, en
Content-Description: A menu

Cr=E8me br=FB=
l=E9e
`),
  nested: bytes(`Date: Fri, 1 Mar 2024 08:00:00 +0000
From: alpha@example.test
To: beta@example.test
Subject: Report
MIME-Version: 1.0
Content-Type: multipart/mixed; boundary="outer"

A preamble
--outer
Content-Type: multipart/alternative; boundary=inner

--inner
Content-Type: text/plain; charset="utf-8"
Content-Transfer-Encoding: 8bit

Voilà the numbers
--inner
Content-Type: text/html; charset=utf-8
Content-Transfer-Encoding: base64

PHA+dGhlIDxiPm51bWJlcnM8L2I+PC9wPg==
--inner--

--outer
Content-Type: application/pdf; name="report.pdf"
Content-Disposition: attachment; filename*=utf-8''r%C3%A9sum%C3%A9.pdf
Content-ID: <pdf@example.test>
Content-Transfer-Encoding: base64

AAEC/w==
--outer
Content-Type: message/rfc822

From: delta@example.test
Subject: Forwarded
MIME-Version: 1.0
Content-Type: multipart/mixed; boundary=deep

--deep

Hidden treasure
--deep
Content-Type: image/png

png
--deep--

--outer--
An epilogue
`),
  digest: bytes(`Date: Sat, 2 Mar 2024 08:00:00 +0000
From: list@example.test
Subject: Digest
MIME-Version: 1.0
Content-Type: multipart/digest; boundary=d

--d

From: alpha@example.test
Subject: Inner

Inner text
--d
Content-Type: text/plain

The end never comes
`),
  headerOnly: bytes('Date: Sun, 3 Mar 2024 08:00:00 +0000\nSubject: No body\n\n'),
};

/** A raw peer. `say` sends text of one byte to a character, and gives what comes back once that fits `ending`. */
export async function talker(port, greeting = /\r\n$/) {
  const peer = await dial(port);
  let at = 0;
  async function say(text, ending = /\r\n$/) {
    peer.socket.write(text, 'latin1');
    const heard = () => peer.bytes().toString('latin1', at);
    const reply = await new Promise((resolve, reject) => {
      const check = () => {
        if (!ending.test(heard())) return;
        peer.socket.off('data', check).off('close', fail);
        resolve(heard());
      };
      const fail = () => reject(new Error(`The server hung up after ${JSON.stringify(heard())}`));
      peer.socket.on('data', check).on('close', fail);
      check();
    });
    at += reply.length;
    return reply;
  }
  return { ...peer, say, greeting: await say('', greeting) };
}

/** A logged-in IMAP peer. `ask` gives the whole reply to a command, whose tag is "t". */
export async function imapTalker(port, login = 'name password') {
  const peer = await talker(port);
  const ask = (command) => peer.say(`t ${command}\r\n`, /(?:^|\n)t (?:OK|NO|BAD) .*\r\n$/);
  if (login) await ask(`LOGIN ${login}`);
  const append = (raw, before = 'INBOX') => ask(`APPEND ${before} {${raw.length}+}\r\n${raw}`);
  return { ...peer, ask, append };
}

/** Sends every line at once, and gives the lines of all the replies, less the greeting. */
export async function transcript(port, ...lines) {
  const peer = await dial(port);
  peer.socket.end(`${lines.join('\r\n')}\r\n`, 'latin1');
  return (await peer.ended()).split('\r\n').slice(1, -1);
}

export const inboxOf = ({ server }) => [...server.store.catchAll.inbox.messages].map(({ content }) => content.raw);
export const allGone = ({ server }) => until(() => server.peers.size === 0);
