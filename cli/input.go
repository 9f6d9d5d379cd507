package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/archive"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/seek"
	"github.com/gosz/gosz/internal/files/arrayio"
	"github.com/gosz/gosz/internal/store/container"
)

// standard is the name of standard input and standard output.
const standard = "-"

// standardInput is what messages call it.
const standardInput = "standard input"

// openArray opens a file of values, or standard input.
func openArray(cmd *cobra.Command, path string, hint arrayio.Hint) (*arrayio.File, error) {
	if path == standard {
		return arrayio.OpenReader(standardInput, cmd.InOrStdin(), hint)
	}
	return arrayio.Open(path, hint)
}

// An archiveReader is a *gosz.File, or a *gosz.Reader if the archive comes through a pipe.
type archiveReader interface {
	io.WriterTo
	Head() archive.Header
	Inspect() (gosz.Info, error)
}

// withArchive opens an archive, or standard input, and calls use. An error that is the archive's fault gets its name.
func withArchive(cmd *cobra.Command, path string, options []gosz.Option, use func(archiveReader) error) (err error) {
	name, r, done, err := openInput(cmd, path)
	if err != nil {
		return err
	}
	defer done()
	var a archiveReader
	if section := seek.Rest(r); section != nil {
		a, err = gosz.Open(section, section.Size(), options...)
	} else {
		a, err = gosz.NewReader(r, options...)
	}
	if errors.Is(err, container.ErrNotArchive) && strings.EqualFold(filepath.Ext(path), ".cusza") {
		return fmt.Errorf("%s was not written by gosz, and the original cuSZ's archives cannot be read: "+
			"each is a copy of a C struct that changes from release to release, with no version in it. "+
			"Decompress it with the cusz that wrote it", name)
	}
	if errors.Is(err, container.ErrNoEnd) {
		return fmt.Errorf("%s: %w; gosz decompress --recover restores its whole chunks", name, err)
	}
	if err == nil {
		err = use(a)
	}
	if errors.Is(err, codec.ErrCorrupt) || errors.Is(err, gosz.ErrUnknownCodec) {
		return fmt.Errorf("%s: %w", name, err)
	}
	return err
}

// An input is a file that the command reads. No output may replace it, or be open to more users than it is.
type input struct {
	info   fs.FileInfo // nil for a reader that is no file
	access access      // the zero value is private
}

func statInput(cmd *cobra.Command, path string) (in input, err error) {
	if path != standard {
		in.info, err = os.Stat(path)
	} else if file, ok := cmd.InOrStdin().(*os.File); ok {
		path = file.Name()
		in.info, err = file.Stat()
	}
	// A pipe does not tell who could read what comes through it, so it counts as private.
	if in.info != nil && (in.info.Mode().IsRegular() || in.info.IsDir()) {
		in.access = accessOf(path, in.info)
	}
	return in, err
}

// isDamagedBy reports whether writing to a file would change this input. A terminal or a socket can serve both ways.
func (in input) isDamagedBy(written fs.FileInfo) bool {
	return os.SameFile(in.info, written) && written.Mode()&(fs.ModeCharDevice|fs.ModeSocket) == 0
}
