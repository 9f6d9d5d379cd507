//go:build !linux

package cli

import (
	"io"
	"os"
)

func newFileWriter(file *os.File) io.Writer { return file }
