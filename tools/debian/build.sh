#!/bin/sh
# build.sh VERSION: builds the packages beside the working directory, which is a copy of the source.
set -eu

maintainer=$(sed -n 's/^Maintainer: //p' tools/debian/control)
cp -R tools/debian debian
cp LICENSE debian/copyright
cat >debian/changelog <<CHANGELOG
shmrl ($1-1) unstable; urgency=medium

  * Package version $1.

 -- $maintainer  $(date -R -d "@${SOURCE_DATE_EPOCH:-$(date +%s)}")
CHANGELOG

# The settings of the make that called this, such as BUILD, are not the packages'.
unset MAKEFLAGS MAKELEVEL MFLAGS BUILD SANITIZE DESTDIR
dpkg-buildpackage --build=binary --no-sign --no-pre-clean >../log 2>&1 || {
    tail -n 40 ../log >&2
    exit 1
}

mkdir ../debug
find .. -maxdepth 1 -name '*-dbgsym_*' -exec mv -t ../debug {} +
