//go:build linux || darwin || freebsd

package cli

import (
	"encoding/binary"
	"io/fs"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

func groupClassOf(path string, info fs.FileInfo) groupClass {
	class := groupClass{gid: int(info.Sys().(*syscall.Stat_t).Gid)}

	// Linux keeps a list as a header, and then entries that each begin with a tag.
	const headerSize, entrySize, ownerTag, maskTag, othersTag = 4, 8, 0x01, 0x10, 0x20
	list := make([]byte, 64<<10)
	size, err := unix.Getxattr(path, "system.posix_acl_access", list)
	if err != nil || size < headerSize {
		return class
	}
	for entry := range slices.Chunk(list[headerSize:size], entrySize) {
		// These three only repeat the permission bits.
		if tag := binary.LittleEndian.Uint16(entry); tag != ownerTag && tag != maskTag && tag != othersTag {
			class.acl += string(entry)
		}
	}
	return class
}
