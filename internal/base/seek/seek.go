// Package seek tells a file that can be read in any order from a pipe.
package seek

import (
	"io"
	"os"
)

// Rest returns the rest of r if it is a regular file, and otherwise nil.
// Standard input may be such a file, and may have been read in part already.
func Rest(r io.Reader) *io.SectionReader {
	file, ok := r.(*os.File)
	if !ok {
		return nil
	}
	info, errStat := file.Stat()
	at, errSeek := file.Seek(0, io.SeekCurrent)
	if errStat != nil || errSeek != nil || !info.Mode().IsRegular() {
		return nil
	}
	return io.NewSectionReader(file, at, info.Size()-at)
}
