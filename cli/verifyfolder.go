package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/gosz/gosz/internal/base/printable"
	"github.com/gosz/gosz/internal/files/repack"
)

// A folderReport is what verify prints for two folders as JSON.
type folderReport struct {
	Passed bool                `json:"passed"`
	Files  []repack.Comparison `json:"files"`
	Errors []string            `json:"errors"` // of the files and folders that could not be compared
}

// runOnFolders compares each NetCDF or HDF5 file of a folder with the one at its path in another.
// A file that fails is reported, and the rest go on.
func (v *verification) runOnFolders(cmd *cobra.Command, original, copied string) error {
	if v.page.path != "" {
		return errors.New("--html makes a page for two files, and not for folders")
	}
	originals, err := listMirrored(original, copied)
	if err != nil {
		return err
	}
	report, failed := folderReport{Files: []repack.Comparison{}, Errors: []string{}}, 0
	addError := func(err error) {
		reportFailure(cmd, err)
		report.Errors, failed = append(report.Errors, err.Error()), failed+1
	}
	for _, err := range originals.failures {
		addError(err)
	}
	var errVariable error
	for _, file := range originals.files {
		c, err := v.compareMirrored(cmd, filepath.Join(original, file), filepath.Join(copied, file))
		switch {
		case context.Cause(cmd.Context()) != nil:
			return context.Cause(cmd.Context())
		case errors.Is(err, repack.ErrNoVariable):
			errVariable = err // It is enough that some file has it.
			continue
		case err != nil:
			addError(err)
			continue
		case !c.Passed:
			reportFailure(cmd, c.Err())
			failed++
		}
		report.Files = append(report.Files, c)
		if !v.json {
			if err := printVerdict(cmd, c); err != nil {
				return err
			}
		}
	}
	if len(report.Files)+failed == 0 {
		return errVariable
	}
	noteUncompared(cmd, originals, copied)
	if report.Passed = failed == 0; v.json {
		err = printJSON(cmd, report)
	}
	if failed > 0 {
		return fmt.Errorf("%d of %d files fail", failed, len(report.Files)+len(report.Errors))
	}
	return err
}

func (v *verification) compareMirrored(cmd *cobra.Command, original, copied string) (repack.Comparison, error) {
	if _, err := os.Stat(copied); errors.Is(err, fs.ErrNotExist) {
		return repack.Comparison{}, fmt.Errorf("%s has no copy: %s does not exist", original, copied)
	}
	return v.compareFiles(cmd, original, copied)
}

// printVerdict prints a line for a file, and the whole table if it fails.
func printVerdict(cmd *cobra.Command, c repack.Comparison) error {
	out, name := cmd.OutOrStdout(), printable.String(c.Copy)
	if !c.Passed {
		_, err := fmt.Fprintf(out, "%s: FAILED\n", name)
		return cmp.Or(err, c.WriteTable(out))
	}
	_, err := fmt.Fprintf(out, "%s: ok; %d bytes from %d, ratio %.2f\n", name, c.CopySize, c.OriginalSize, c.Ratio())
	return err
}

// noteUncompared tells of the files that a pass says nothing about.
func noteUncompared(cmd *cobra.Command, originals tree, copied string) {
	originals.noteOthers(cmd)
	originalInfo, _ := os.Stat(originals.root) // It has just been listed.
	copies := tree{root: copied}
	copies.add(".", originalInfo)
	known := map[string]bool{}
	for _, file := range originals.files {
		known[file] = true
	}
	if extra := slices.DeleteFunc(copies.files, func(file string) bool { return known[file] }); len(extra) > 0 {
		note(cmd, "%d file(s) in %s have no original, such as %s", len(extra), copied, extra[0])
	}
}
