package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/gosz/gosz/internal/files/hdf5"
)

// An output is a file that appears whole or not at all, or else a pipe or a device that takes bytes as they come.
type output struct {
	path   string
	force  bool
	inputs []input
	spared []input // the inputs of other outputs of the same run, which this one must not replace either
}

func (o *output) addFlags(cmd *cobra.Command, usage string) {
	cmd.Flags().StringVarP(&o.path, "output", "o", "", usage)
	cmd.Flags().BoolVarP(&o.force, "force", "f", false, "replace the output if it exists")
}

// protect adds to the inputs, which the output must neither replace nor lay open.
func (o *output) protect(cmd *cobra.Command, paths ...string) error {
	for _, path := range paths {
		inputs, err := statWithSources(cmd, path)
		if err != nil {
			return err
		}
		o.inputs = append(o.inputs, inputs...)
	}
	// Standard output takes either the output or the report of it.
	if stdout, ok := cmd.OutOrStdout().(*os.File); ok {
		if info, err := stdout.Stat(); err == nil && o.isInput(info) {
			return errors.New("standard output is also the input: redirect it to another file")
		}
	}
	return nil
}

// statWithSources describes an input, and every other file that it links to or takes elements from.
func statWithSources(cmd *cobra.Command, path string) ([]input, error) {
	in, err := statInput(cmd, path)
	inputs := []input{in}
	if err != nil || path == standard {
		return inputs, err
	}
	for _, source := range hdf5.OtherFiles(path) {
		info, err := os.Stat(source)
		if err != nil {
			return nil, err
		}
		inputs = append(inputs, input{info: info, access: accessOf(source, info)})
	}
	return inputs, nil
}

func (o *output) isInput(info fs.FileInfo) bool {
	isDamaged := func(in input) bool { return in.isDamagedBy(info) }
	return slices.ContainsFunc(o.inputs, isDamaged) || slices.ContainsFunc(o.spared, isDamaged)
}

// prepare is protect and check, for an output that is not text.
func (o *output) prepare(cmd *cobra.Command, inputs ...string) error {
	if o.path == standard && isTerminal(cmd.OutOrStdout()) {
		return errors.New("standard output is a terminal: give -o FILE, or redirect it")
	}
	if err := o.protect(cmd, inputs...); err != nil {
		return err
	}
	return o.check()
}

// check refuses, before any work, a path that cannot or must not be written.
func (o *output) check() error {
	if o.path == standard {
		return nil
	}
	if _, err := os.Stat(filepath.Dir(o.path)); err != nil {
		return o.cannotWrite(err)
	}
	if _, err := os.Lstat(o.path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	existing, err := os.Stat(o.path)
	switch {
	case err != nil:
		return o.cannotWrite(err)
	case o.isInput(existing):
		return fmt.Errorf("%s is also the input, or a file that it leads to: choose another output", o.path)
	case o.isStream():
		return nil
	case !existing.Mode().IsRegular():
		return fmt.Errorf("%s exists and is not a regular file", o.path)
	case !o.force:
		return o.exists()
	}
	return nil
}

func (o *output) exists() error { return fmt.Errorf("%s exists: give --force to replace it", o.path) }

// cannotWrite names the output, and not the draft or the folder that the system's error names.
func (o *output) cannotWrite(err error) error {
	if failed, ok := err.(*fs.PathError); ok { //nolint:errorlint // What wraps one has more to say.
		err = failed.Err
	}
	return fmt.Errorf("cannot write %s: %w", o.path, err)
}

func (o *output) isStream() bool {
	info, err := os.Stat(o.path)
	return o.path == standard || err == nil && info.Mode()&(fs.ModeNamedPipe|fs.ModeCharDevice) != 0
}

// target returns the output's path without symbolic links.
func (o *output) target() string {
	path, err := filepath.EvalSymlinks(o.path)
	if err != nil {
		// The file is yet to be made. Its folder is resolved as it is spelt, since "link/.." is not ".".
		folder, name := filepath.Split(o.path)
		if folder, err = filepath.EvalSymlinks(folder + "."); err != nil {
			return o.path
		}
		path = filepath.Join(folder, name)
	}
	return path
}

// clashesWith reports whether two outputs would be one file, which need not exist yet.
func (o *output) clashesWith(other *output) bool {
	a, b := o.target(), other.target()
	folderA, _ := os.Stat(filepath.Dir(a)) // A missing folder is for check to report.
	folderB, _ := os.Stat(filepath.Dir(b))
	return o.path != os.DevNull && filepath.Base(a) == filepath.Base(b) && os.SameFile(folderA, folderB)
}

// messages returns where to report, so that no report mixes with the output.
func (o *output) messages(cmd *cobra.Command) io.Writer {
	if o.isStream() {
		return cmd.ErrOrStderr()
	}
	return cmd.OutOrStdout()
}

// write calls fill for the output's bytes.
func (o *output) write(cmd *cobra.Command, fill func(io.Writer) error) error {
	if o.path == standard {
		return fill(cmd.OutOrStdout())
	}
	if !o.isStream() {
		return o.create(cmd.Context(), func(d draft) error { return fill(newFileWriter(d.File)) })
	}
	file, err := os.OpenFile(o.path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(fill(file), file.Close())
}

// create calls fill on a draft, and then puts that in place.
func (o *output) create(ctx context.Context, fill func(draft) error) error {
	path := o.target()
	d, err := newDraft(filepath.Dir(path))
	if err != nil {
		return o.cannotWrite(err)
	}
	defer d.discard()
	if err := fill(d); err != nil {
		if failed, ok := errors.AsType[*fs.PathError](err); ok && failed.Path == d.Name() {
			return o.cannotWrite(failed)
		}
		return err
	}
	if err := cmp.Or(o.setAccess(d.File, path), d.Sync()); err != nil {
		return o.cannotWrite(err)
	}
	if err := context.Cause(ctx); err != nil {
		return err
	}
	err = d.publish(path, o.force)
	if errors.Is(err, fs.ErrExist) {
		return o.exists()
	}
	if err := cmp.Or(err, syncFolder(filepath.Dir(path))); err != nil {
		return o.cannotWrite(err)
	}
	return nil
}

// setAccess starts from the permissions of the file that is to be replaced, or else from those that the umask gave,
// and takes away whatever an input does not grant.
func (o *output) setAccess(file *os.File, replaced string) error {
	var grants []access
	info, err := os.Stat(replaced)
	if err == nil {
		grants = append(grants, accessOf(replaced, info))
	} else if info, err = file.Stat(); err != nil {
		return err
	}
	for _, in := range o.inputs {
		grants = append(grants, in.access)
	}
	return restrict(file, info.Mode().Perm(), grants)
}

// makeFolder makes the output as a folder, unless it is there already.
func (o *output) makeFolder() error {
	if isFolder(o.path) {
		return nil
	}
	if err := os.MkdirAll(o.path, 0o777); err != nil {
		return err
	}
	folder, err := os.Open(o.path)
	if err != nil {
		return err
	}
	return errors.Join(o.setAccess(folder, ""), folder.Close(), syncFolder(filepath.Dir(o.target())))
}
