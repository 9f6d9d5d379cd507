package cli

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/internal/files/repack"
)

// An output of a folder is finished if it has the bytes that these options make of this input. To know that, the copy
// is made again and compared. A stamp on the output saves that work, where the file system keeps one.

// errFinished stops a copy that would only replace its like.
var errFinished = errors.New("the output is finished")

// repackUnlessFinished returns errFinished for an output that an earlier run finished.
func (r *repacking) repackUnlessFinished(cmd *cobra.Command, in string, out output) error {
	path := out.path
	if err := repack.Identify(in); err != nil {
		return err // A pipe might never end.
	}
	inSum, err := checksumFile(in)
	if err != nil {
		return err
	}
	if info, err := os.Stat(path); out.force || err != nil || !info.Mode().IsRegular() {
		return r.repackFile(cmd, in, out, func(file *repack.File, d draft) error {
			outSum, err := checksumDraft(d)
			// The sum of the input says nothing of the other files from which it takes elements.
			if err == nil && file.HoldsAllElements() {
				writeStamp(d.File, r.stamp(inSum, outSum))
			}
			return err
		})
	}
	outSum, err := checksumFile(path)
	if err != nil {
		return err
	}
	if strings.HasPrefix(readStamp(path), r.stamp(inSum, outSum)) {
		return errFinished
	}
	// This always ends in an error, so it replaces nothing.
	out.force = true
	return r.repackFile(cmd, in, out, func(_ *repack.File, d draft) error {
		again, err := checksumDraft(d)
		switch {
		case err != nil:
			return err
		case bytes.Equal(again, outSum):
			return errFinished
		}
		return fmt.Errorf("%s exists, and is not what these options make of %s: delete it, or give --force", path, in)
	})
}

// stamp stands for the making of one file from another. That of a verified copy starts with that of an unverified one.
func (r *repacking) stamp(inSum, outSum []byte) string {
	o := r.Options
	o.Devices, o.Memory, o.DeviceMemory = nil, 0, 0 // They change no value.
	stamp := fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%s %#v %x %x", gosz.Version, o, inSum, outSum)))
	if !r.noVerify {
		stamp += " verified"
	}
	return stamp
}

// checksum guards against accident only, and so can keep up with a disk. Two polynomials give it 64 bits.
func checksum(data io.Reader) ([]byte, error) {
	first, second := crc32.NewIEEE(), crc32.New(crc32.MakeTable(crc32.Castagnoli))
	size, err := io.Copy(io.MultiWriter(first, second), data)
	return fmt.Append(second.Sum(first.Sum(nil)), size), err
}

func checksumFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	sum, err := checksum(file)
	return sum, errors.Join(err, file.Close())
}

func checksumDraft(d draft) ([]byte, error) {
	if _, err := d.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	return checksum(d.File)
}
