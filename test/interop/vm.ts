// A Linux guest under qemu, for the drivers that the test machine's own kernel lacks. scripts/build-vm.sh makes it.
import { fileURLToPath } from 'node:url';
import { expect } from 'vitest';
import { until } from '../support/waiting.ts';
import { host } from './lab.ts';

/** The loopback of the guest's host, as the guest reaches it. */
export const VM_HOST = '10.0.2.2';
/** On that loopback, it leads to the guest's own usbipd. */
export const GUEST_USBIP_PORT = 13_240;
export const VM_TEST_MS = 300_000;

const part = (name) => fileURLToPath(new URL(`../../.peers/vm/${name}`, import.meta.url));
/** Without RDRAND, a program that wants random bytes can wait most of a minute for them. */
const MACHINE = `-accel tcg -cpu qemu64,+rdrand -m 1024 -nodefaults -display none -no-reboot
  -device virtio-serial-pci -chardev stdio,id=shell,signal=off -device virtserialport,chardev=shell
  -virtfs local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap
  -netdev user,id=net,ipv6=off,hostfwd=tcp:127.0.0.1:${GUEST_USBIP_PORT}-:3240 -device virtio-net-pci,netdev=net,romfile=`.split(
  /\s+/,
);

/**
 * Boots the guest in a namespace with no route out, and moves this process there until the test ends, so call it first.
 * The guest sees this machine's files, read-only. It writes in /run/tmp, where its lines start, and in /mnt and /var/lib.
 * It has no udev: name the drivers in `modules`.
 */
export async function bootVm(modules = []) {
  const outside = await host('outside');
  outside.enter();
  const kernel = 'quiet panic=-1 mitigations=off cryptomgr.notests no_timer_check';
  const boot = ['-kernel', part('vmlinuz'), '-initrd', part('initramfs'), '-append', kernel];
  const qemu = outside.start('qemu-system-x86_64', [...MACHINE, ...boot]);
  const ended = qemu.exited.then(({ stderr }) => Promise.reject(new Error(`The guest ended:\n${stderr}`)));
  ended.catch(() => {});
  let asked = 0;

  async function reply() {
    const mine = asked++;
    const line = () => qemu.stdout().split('\n').slice(0, -1)[mine];
    const [status, text = ''] = (await Promise.race([until(line, VM_TEST_MS), ended])).split(' ');
    const bytes = Buffer.from(text, 'base64');
    return { status: Number(status), stdout: bytes.toString(), bytes };
  }

  /** Runs lines of `sh -e`, after any earlier ones have ended. `stdout` has stderr in it too. */
  function run(lines) {
    qemu.child.stdin.write(`${Buffer.from(lines).toString('base64')}\n`);
    return reply();
  }

  /** Fails the test unless the lines succeed, and gives what they print. */
  async function sh(lines) {
    const { status, stdout } = await run(lines);
    expect(status, `${lines}\n${stdout}`).toBe(0);
    return stdout;
  }

  /** Tries the lines until they succeed. */
  async function once(lines) {
    let last = { status: 1, stdout: '' };
    const succeeds = async () => {
      last = await run(lines);
      return last.status === 0;
    };
    await until(succeeds, 90_000).catch(async () => {
      throw new Error(`${lines}\nnever succeeded:\n${last.stdout}\n${(await run('busybox dmesg | tail -30')).stdout}`);
    });
    return last.stdout;
  }

  await reply();
  if (modules.length > 0) await sh(`modprobe -a ${modules.join(' ')}`);
  return {
    outside,
    run,
    sh,
    once,
    /** Lists the USB/IP device on this port of the host's loopback, and has the kernel take it. It needs vhci-hcd. */
    async attach(port) {
      const usbip = `usbip --tcp-port ${port}`;
      expect(await sh(`${usbip} list -r ${VM_HOST}`)).toMatch(/1-1:.*\(\w{4}:\w{4}\).* 0 - .*\(\w\w\/\w\w\/\w\w\)/s);
      await sh(`${usbip} attach -r ${VM_HOST} -b 1-1`);
    },
    /** Unplugs every USB/IP device. */
    detach: () =>
      sh(`for port in $(usbip port | sed -n 's/^Port 0*\\([0-9][0-9]*\\):.*/\\1/p'); do usbip detach -p $port; done`),
  };
}
