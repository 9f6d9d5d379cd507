package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/spf13/cobra"
)

// standard is the name of standard input and standard output.
const standard = "-"

// An output is a file that appears whole or not at all, or else a pipe or a device that takes bytes as they come.
type output struct {
	path  string
	force bool
}

func (o *output) add(cmd *cobra.Command, usage string) {
	cmd.Flags().StringVarP(&o.path, "output", "o", "", usage)
	o.addForce(cmd)
}

func (o *output) addForce(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&o.force, "force", "f", false, "replace the output if it exists")
}

// check refuses early what write would refuse after the work, and anything that would destroy an input.
func (o *output) check(inputs ...string) error {
	if o.isStream() {
		return nil
	}
	if _, err := os.Stat(filepath.Dir(o.path)); err != nil {
		return fmt.Errorf("cannot write %s: %w", o.path, err)
	}
	if _, err := os.Lstat(o.path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	existing, err := os.Stat(o.path)
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", o.path, err)
	}
	for _, input := range inputs {
		if info, err := os.Stat(input); err == nil && os.SameFile(info, existing) {
			return fmt.Errorf("%s is also the input: choose another output", o.path)
		}
	}
	if !existing.Mode().IsRegular() {
		return fmt.Errorf("%s exists and is not a regular file", o.path)
	}
	if !o.force {
		return o.exists()
	}
	return nil
}

func (o *output) exists() error { return fmt.Errorf("%s exists: give --force to replace it", o.path) }

func (o *output) isStream() bool {
	info, err := os.Stat(o.path)
	return o.path == standard || err == nil && info.Mode()&(fs.ModeNamedPipe|fs.ModeCharDevice) != 0
}

// messages returns where to report, so that no report mixes with the output.
func (o *output) messages(cmd *cobra.Command) io.Writer {
	if o.isStream() {
		return cmd.ErrOrStderr()
	}
	return cmd.OutOrStdout()
}

// write calls fill for the output's bytes. source names the file that they come from, if there is one.
func (o *output) write(cmd *cobra.Command, source string, fill func(w io.Writer) error) error {
	if o.path == standard {
		return fill(cmd.OutOrStdout())
	}
	if !o.isStream() {
		return o.create(cmd.Context(), source, func(file *os.File) error { return fill(file) })
	}
	file, err := os.OpenFile(o.path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(fill(file), file.Close())
}

// temporaries holds the names of the files and folders that must not outlast the program.
var temporaries sync.Map

func removeTemporaries() {
	for name := range temporaries.Range {
		removeTemporary(name.(string))
	}
}

func removeTemporary(name string) {
	_ = os.RemoveAll(name) // Nothing more can be done for one that stays.
	temporaries.Delete(name)
}

// create calls fill on a temporary file, and then puts that in place.
// It gives the file the permissions of the one that it replaces, or else none beyond those of its source.
func (o *output) create(ctx context.Context, source string, fill func(file *os.File) error) error {
	path, mode := o.path, fs.FileMode(0o666)
	if info, err := os.Stat(source); err == nil && info.Mode().IsRegular() {
		mode = info.Mode().Perm()&mode | 0o600
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	existing, errAbsent := os.Stat(path)
	if errAbsent == nil {
		mode = existing.Mode().Perm() | 0o600
	}
	temporary := filepath.Join(filepath.Dir(path), ".gosz-"+rand.Text())
	temporaries.Store(temporary, nil)
	defer removeTemporary(temporary)
	file, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err == nil {
		if err = fill(file); err == nil && errAbsent == nil {
			err = file.Chmod(existing.Mode().Perm())
		}
		if err == nil {
			err = cmp.Or(file.Sync(), context.Cause(ctx))
		}
		err = cmp.Or(err, file.Close())
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok && failed.Path == temporary {
		return fmt.Errorf("cannot write %s: %w", o.path, failed.Err)
	} else if err != nil {
		return err
	}
	if !o.force {
		// A link cannot replace a file that appeared meanwhile. Some file systems have no links, and get the rename.
		if err := os.Link(temporary, path); err == nil {
			return nil
		} else if errors.Is(err, fs.ErrExist) {
			return o.exists()
		}
	}
	return os.Rename(temporary, path)
}

// checkBinary is check for bytes that are not text.
func (o *output) checkBinary(cmd *cobra.Command, inputs ...string) error {
	if o.path == standard && isTerminal(cmd.OutOrStdout()) {
		return errors.New("standard output is a terminal: give -o FILE, or redirect it")
	}
	return o.check(inputs...)
}
