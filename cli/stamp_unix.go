//go:build linux || darwin

package cli

import (
	"os"

	"golang.org/x/sys/unix"
)

// stampName is an extended attribute, which leaves the file's bytes and its folder as they are.
const stampName = "user.gosz.repack"

func writeStamp(file *os.File, stamp string) {
	_ = unix.Fsetxattr(int(file.Fd()), stampName, []byte(stamp), 0) // Without one, a later run only takes longer.
}

// readStamp returns nothing for a file that has none.
func readStamp(path string) string {
	stamp := make([]byte, 128)
	size, err := unix.Getxattr(path, stampName, stamp)
	if err != nil {
		return ""
	}
	return string(stamp[:size])
}
