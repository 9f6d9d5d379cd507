package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/gosz/gosz/internal/base/printable"
	"github.com/gosz/gosz/internal/files/pages"
	"github.com/gosz/gosz/internal/files/repack"
)

// runOnFiles compares two NetCDF or HDF5 files.
func (v *verification) runOnFiles(cmd *cobra.Command, original, copied string) error {
	if err := v.prepareReports(cmd, original, copied); err != nil {
		return err
	}
	c, err := v.compareFiles(cmd, original, copied, v.reports.html != "")
	if err != nil {
		return err
	}
	page := func(w io.Writer) error { return pages.WriteFile(w, c) }
	err = v.writeReports(cmd, page, pages.Folder{Files: []repack.Comparison{c}}.WriteCSV)
	switch {
	case v.json:
		err = errors.Join(err, printJSON(cmd, c))
	case !v.reportTakesOutput():
		err = errors.Join(err, c.WriteTable(cmd.OutOrStdout()))
	}
	return cmp.Or(c.Err(), err)
}

func (v *verification) hasReports() bool { return v.reports.html != "" || v.reports.csv != "" }

func (v *verification) reportTakesOutput() bool {
	return v.reports.html == standard || v.reports.csv == standard
}

// prepareReports checks the paths before the work.
// A report shows the data of both sides, so each limits who may read it.
func (v *verification) prepareReports(cmd *cobra.Command, original, copied string) error {
	switch {
	case !v.hasReports():
		return nil
	case v.json && v.reportTakesOutput():
		return errors.New("two reports cannot both go to standard output")
	}
	return v.reports.prepare(cmd, []string{original, copied})
}

func (v *verification) writeReports(cmd *cobra.Command, page, rows func(io.Writer) error) error {
	write := func(path string, fill func(io.Writer) error) error {
		if path == "" {
			return nil
		}
		return v.reports.output(path).write(cmd, fill)
	}
	return errors.Join(write(v.reports.html, page), write(v.reports.csv, rows))
}

func (v *verification) compareFiles(
	cmd *cobra.Command, original, copied string, withPlots bool,
) (c repack.Comparison, err error) {
	b, err := repack.Open(copied)
	if err != nil {
		return c, err
	}
	defer func() { err = cmp.Or(err, b.Close()) }()
	_, stop := v.work.start(cmd)
	defer stop()
	return compareWith(cmd, original, b, repack.CompareOptions{
		Variable: v.hint.Variable, WithPlots: withPlots, Memory: v.work.hostMemory(),
	})
}

// compareWith opens the original of a copy, and shows the progress of comparing the two.
func compareWith(
	cmd *cobra.Command, original string, copied *repack.File, o repack.CompareOptions,
) (c repack.Comparison, err error) {
	a, err := repack.Open(original)
	if err != nil {
		return c, err
	}
	defer func() { err = cmp.Or(err, a.Close()) }()
	bar, label := newProgress(cmd.ErrOrStderr()), "verify "+printable.String(filepath.Base(original))
	defer bar.close()
	o.Progress = func(done, total int) { bar.show(done, total, label) }
	return repack.Compare(cmd.Context(), a, copied, o)
}

// prove fails unless a finished draft passes as a copy of the input. Both are opened afresh, so that nothing which
// the writing believed of them counts.
func (r *repacking) prove(cmd *cobra.Command, in string, d draft) (err error) {
	var copied *repack.File
	err = d.openByName(func(name string) (err error) {
		copied, err = repack.Open(name)
		return err
	})
	if err != nil {
		return fmt.Errorf("the copy is unreadable: %w", err)
	}
	defer func() { err = cmp.Or(err, copied.Close()) }()
	copied.Name = "the copy"
	c, err := compareWith(cmd, in, copied, repack.CompareOptions{IsFresh: true, Memory: r.Memory})
	return cmp.Or(err, c.Err())
}
