package main

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"
)

// An output is a file that appears whole or not at all.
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

// write gives the file the permissions of the one that it replaces, or else none beyond those of its source, if it has one.
func (o *output) write(data []byte, source string) error {
	path, mode := o.path, fs.FileMode(0o666)
	if info, err := os.Stat(source); err == nil && info.Mode().IsRegular() {
		mode = info.Mode().Perm()&mode | 0o600
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	existing, errAbsent := os.Stat(path)
	if errAbsent == nil {
		mode = existing.Mode().Perm()
	}

	// An interrupt waits until the temporary file is gone.
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt, syscall.SIGTERM)
	defer signal.Stop(interrupts)
	temporary := filepath.Join(filepath.Dir(path), ".gosz-"+rand.Text())
	file, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", o.path, errors.Unwrap(err))
	}
	defer func() { _ = os.Remove(temporary) }() // After a rename there is nothing to remove.
	_, err = file.Write(data)
	if err == nil && errAbsent == nil {
		err = file.Chmod(mode)
	}
	if err := cmp.Or(err, file.Sync(), file.Close()); err != nil {
		return fmt.Errorf("cannot write %s: %w", o.path, errors.Unwrap(err))
	}
	if len(interrupts) > 0 {
		return errors.New("interrupted")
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
