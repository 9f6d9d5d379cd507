package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gosz/gosz/internal/files/arrayio"
	"github.com/gosz/gosz/internal/files/repack"
)

// A tree is what a folder holds, at any depth, by paths from it.
type tree struct {
	root     string
	files    []string // of NetCDF or HDF5, by their first bytes or their names
	others   []string
	failures []error // of folders that cannot be listed
}

// add lists a folder. It passes over the output, and follows no link to a folder.
func (t *tree) add(folder string, out os.FileInfo) {
	entries, err := os.ReadDir(filepath.Join(t.root, folder))
	if err != nil {
		t.failures = append(t.failures, err)
	}
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		if entry.IsDir() {
			if info, err := entry.Info(); err != nil || !os.SameFile(info, out) {
				t.add(path, out)
			}
			continue
		}
		// macOS leaves a hidden file of another format beside each one that it copies.
		claimsFormat := arrayio.FormatInName(path) == arrayio.NetCDF && !strings.HasPrefix(entry.Name(), ".")
		if claimsFormat || !errors.Is(repack.Identify(filepath.Join(t.root, path)), repack.ErrOtherFormat) {
			t.files = append(t.files, path)
		} else {
			t.others = append(t.others, path)
		}
	}
}

// listMirrored lists a folder that another one mirrors, or is to mirror.
func listMirrored(in, out string) (tree, error) {
	t := tree{root: in}
	outInfo, err := os.Stat(out)
	if err == nil && !outInfo.IsDir() {
		return t, fmt.Errorf("%s is a folder, so %s must be one too", in, out)
	}
	if t.add(".", outInfo); len(t.files)+len(t.failures) == 0 {
		return t, fmt.Errorf("%s holds no NetCDF or HDF5 file", in)
	}
	return t, nil
}

// inputs describes all of the folder's files, and those that they lead to.
func (t *tree) inputs(cmd *cobra.Command) (all []input) {
	for _, file := range slices.Concat(t.files, t.others) {
		inputs, _ := statWithSources(cmd, filepath.Join(t.root, file)) // What is not there cannot be replaced.
		all = append(all, inputs...)
	}
	return all
}

func (t *tree) noteOthers(cmd *cobra.Command) {
	if len(t.others) > 0 {
		note(cmd, "left out %d file(s) or link(s) that are not NetCDF or HDF5, such as %s", len(t.others), t.others[0])
	}
}

// repackFolder mirrors a folder. A file that fails is reported, and the rest go on.
func (r *repacking) repackFolder(cmd *cobra.Command, in, out string) error {
	if outInfo, err := os.Stat(out); err == nil && isInside(in, outInfo) {
		return fmt.Errorf("%s is also the input, or holds it: choose another output", out)
	}
	t, err := listMirrored(in, out)
	if err != nil {
		return err
	}
	var paths []string
	for _, file := range t.files {
		paths = append(paths, filepath.Join(in, file))
	}
	if err := r.checkNames(in, paths...); err != nil {
		return err
	}
	failures := []string{}
	fail := func(err error) {
		reportFailure(cmd, err)
		failures = append(failures, err.Error())
	}
	for _, err := range t.failures {
		fail(err)
	}
	var spared []input
	if r.force {
		spared = t.inputs(cmd)
	}
	finished := 0
	for i, file := range t.files {
		var err error
		if r.dryRun {
			err = r.planFile(cmd, paths[i])
		} else if err = mirrorFolder(cmd, in, out, filepath.Dir(file)); err == nil {
			mirror := output{path: filepath.Join(out, file), force: r.force, spared: spared}
			err = r.repackUnlessFinished(cmd, paths[i], mirror)
		}
		if cause := context.Cause(cmd.Context()); cause != nil {
			return cause
		}
		if errors.Is(err, errFinished) {
			finished++
		} else if err != nil {
			fail(err)
		}
	}
	if finished > 0 {
		note(cmd, "skipped %d file(s) that an earlier run finished", finished)
	}
	t.noteOthers(cmd)
	if r.json {
		files := append([]repackResult{}, r.results...) // JSON shows a nil list as null.
		err = printJSON(cmd, map[string]any{"files": files, "skipped": finished, "errors": failures})
	}
	if len(failures) > 0 {
		return fmt.Errorf("%d of %d could not be repacked", len(failures), len(t.files)+len(t.failures))
	}
	return err
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return path != standard && err == nil && info.IsDir()
}

// isInside reports whether a folder is the outer one or lies below it.
func isInside(folder string, outer os.FileInfo) bool {
	var seen []os.FileInfo
	for ; ; folder += string(filepath.Separator) + ".." {
		info, err := os.Stat(folder)
		if err != nil || slices.ContainsFunc(seen, func(below os.FileInfo) bool { return os.SameFile(below, info) }) {
			return false
		}
		if os.SameFile(info, outer) {
			return true
		}
		seen = append(seen, info)
	}
}

// mirrorFolder makes a folder of the output, and those above it, each no more open than its original.
func mirrorFolder(cmd *cobra.Command, in, out, folder string) error {
	if folder != "." {
		if err := mirrorFolder(cmd, in, out, filepath.Dir(folder)); err != nil {
			return err
		}
	}
	mirror := output{path: filepath.Join(out, folder)}
	if err := mirror.protect(cmd, filepath.Join(in, folder)); err != nil {
		return err
	}
	return mirror.makeFolder()
}
