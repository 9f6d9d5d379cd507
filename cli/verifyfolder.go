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
	"github.com/gosz/gosz/internal/files/pages"
	"github.com/gosz/gosz/internal/files/repack"
)

// runOnFolders compares each NetCDF or HDF5 file of a folder with the one at its path in another.
// A file that fails is reported, and the rest go on.
func (v *verification) runOnFolders(cmd *cobra.Command, original, copied string) error {
	originals, err := listMirrored(original, copied)
	if err != nil {
		return err
	}
	copies := tree{root: copied}
	originalInfo, _ := os.Stat(original) // It has just been listed.
	if copies.add(".", originalInfo); v.hasReports() {
		v.reports.common.inputs = slices.Concat(originals.inputs(cmd), copies.inputs(cmd))
	}
	if err := v.prepareReports(cmd, original, copied); err != nil {
		return err
	}
	failed := 0
	report := pages.Folder{Original: original, Copy: copied, Files: []repack.Comparison{}, Errors: []string{}}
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
		if !v.json && !v.reportTakesOutput() {
			if err := printVerdict(cmd, c); err != nil {
				return err
			}
		}
	}
	if len(report.Files)+failed == 0 {
		return errVariable
	}
	noteUncompared(cmd, originals, copies)
	report.Passed = failed == 0
	if err = v.writeReports(cmd, report.WriteHTML, report.WriteCSV); v.json {
		err = errors.Join(err, printJSON(cmd, report))
	}
	if failed > 0 {
		return errors.Join(fmt.Errorf("%d of %d files fail", failed, len(report.Files)+len(report.Errors)), err)
	}
	return err
}

func (v *verification) compareMirrored(cmd *cobra.Command, original, copied string) (repack.Comparison, error) {
	if _, err := os.Stat(copied); errors.Is(err, fs.ErrNotExist) {
		return repack.Comparison{}, fmt.Errorf("%s has no copy: %s does not exist", original, copied)
	}
	return v.compareFiles(cmd, original, copied, false)
}

// printVerdict prints a line for a file, and the whole table if it fails.
func printVerdict(cmd *cobra.Command, c repack.Comparison) error {
	out, name := cmd.OutOrStdout(), printable.String(c.Copy)
	if !c.Passed {
		_, err := fmt.Fprintf(out, "%s: FAILED\n", name)
		return cmp.Or(err, c.WriteTable(out))
	}
	line := fmt.Sprintf("%s: ok; %d bytes from %d, ratio %.2f", name, c.CopySize, c.OriginalSize, c.Ratio())
	for _, f := range c.Marked() {
		line += fmt.Sprintf("\n  (!) %s: %s", printable.String(f.Name), f.Evidence.Topics())
	}
	_, err := fmt.Fprintln(out, line)
	return err
}

// noteUncompared tells of the files that a pass says nothing about.
func noteUncompared(cmd *cobra.Command, originals, copies tree) {
	originals.noteOthers(cmd)
	known := map[string]bool{}
	for _, file := range originals.files {
		known[file] = true
	}
	if extra := slices.DeleteFunc(copies.files, func(file string) bool { return known[file] }); len(extra) > 0 {
		note(cmd, "%d file(s) in %s have no original, such as %s", len(extra), copies.root, extra[0])
	}
}
