package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/archive"
	"github.com/gosz/gosz/arrayio"
	"github.com/gosz/gosz/codec"
)

// A stored is an archive in a file or a pipe.
type stored interface {
	io.WriterTo
	Head() archive.Header
	Inspect() (gosz.Info, error)
}

// withArchive opens an archive, which is a *gosz.File unless it comes through a pipe, and calls f.
func withArchive(cmd *cobra.Command, path string, options []gosz.Option, f func(a stored) error) (err error) {
	name, r := arrayio.StandardInput, cmd.InOrStdin()
	if path != standard {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }() // It was only read.
		name, r = path, file
	}
	var a stored
	if section := arrayio.Seekable(r); section != nil {
		a, err = gosz.Open(section, section.Size(), options...)
	} else {
		a, err = gosz.NewReader(r, options...)
	}
	if errors.Is(err, archive.ErrNotArchive) && strings.EqualFold(filepath.Ext(path), ".cusza") {
		return fmt.Errorf("%s was not written by gosz, and the original cuSZ's archives cannot be read: each is a copy of a C struct that "+
			"changes from release to release, with no version in it. Decompress it with the cusz that wrote it", name)
	}
	if err == nil {
		err = f(a)
	}
	if errors.Is(err, codec.ErrCorrupt) || errors.Is(err, gosz.ErrUnknownCodec) {
		return fmt.Errorf("%s: %w", name, err)
	}
	return err
}
