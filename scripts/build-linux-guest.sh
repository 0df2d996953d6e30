#!/usr/bin/env bash
# Builds build/linux-guest.qcow2 for the system tests: Debian's kernel and busybox, booted by syslinux.
set -euo pipefail
root="$(cd "$(dirname "$0")/.." && pwd)"
target="$root/build/linux-guest.qcow2"
init="$root/test/support/linux-guest-init.sh"
[ "$target" -nt "$0" ] && [ "$target" -nt "$init" ] && exit 0

mkdir -p "$root/build"
work=$(mktemp -d "$target.XXXXXX")
trap 'rm -rf "$work"' EXIT
cd "$work"

download() {
  apt-get download -qq busybox-static "$(apt-cache depends linux-image-cloud-amd64 | awk '/Depends:/ { print $2; exit }')"
}
download || { apt-get update -qq && download; }
mkdir tree
dpkg-deb --fsys-tarfile busybox-static_*.deb | tar -xC tree ./bin/busybox
dpkg-deb --fsys-tarfile linux-image-*.deb |
  tar -xC tree --wildcards '*/vmlinuz-*' '*/drivers/virtio/*' '*/virtio_blk.ko' '*/virtio_net.ko' '*failover.ko'
mv tree/boot/vmlinuz-* linux
tree/bin/busybox depmod -b tree "$(ls tree/lib/modules)"
install "$init" tree/init
(cd tree && find . | bin/busybox cpio -o -H newc) >initrd

cat >syslinux.cfg <<'END'
DEFAULT linux
LABEL linux
  LINUX linux
  APPEND initrd=initrd console=ttyS0 loglevel=0 mitigations=off cryptomgr.notests no_timer_check
END
# The file system takes the first 31 MiB. The guest counts its boots in the sector after it.
truncate -s 32M disk
mformat -i disk -t 62 -h 16 -s 64 ::
mcopy -i disk linux initrd syslinux.cfg ::
syslinux --install disk
qemu-img convert -f raw -O qcow2 disk disk.qcow2
mv disk.qcow2 "$target"
