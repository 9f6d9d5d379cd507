package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/gosz/gosz/internal/files/repack"
)

// runOnFiles compares two NetCDF or HDF5 files.
func (v *verification) runOnFiles(cmd *cobra.Command, original, copied string) error {
	if v.json && v.page.path == standard {
		return errors.New("two reports cannot both go to standard output")
	}
	if v.page.path != "" {
		// The page shows the data of both files, so each one limits who may read it.
		if err := cmp.Or(v.page.protect(cmd, original, copied), v.page.check()); err != nil {
			return err
		}
	}
	c, err := v.compareFiles(cmd, original, copied)
	if err != nil {
		return err
	}
	if v.page.path != "" {
		err = v.page.write(cmd, c.WriteHTML)
	}
	switch {
	case v.json:
		err = errors.Join(err, printJSON(cmd, c))
	case v.page.path != standard:
		err = errors.Join(err, c.WriteTable(cmd.OutOrStdout()))
	}
	failed := slices.DeleteFunc(slices.Clone(c.Variables), func(f *repack.Finding) bool { return f.Failure == "" })
	if len(failed) > 0 {
		return fmt.Errorf("%d of %d variables in %s fail, and %s is the first: %s",
			len(failed), len(c.Variables), copied, failed[0].Name, failed[0].Failure)
	}
	return err
}

func (v *verification) compareFiles(cmd *cobra.Command, original, copied string) (c repack.Comparison, err error) {
	a, err := repack.Open(original)
	if err != nil {
		return c, err
	}
	defer func() { err = cmp.Or(err, a.Close()) }()
	b, err := repack.Open(copied)
	if err != nil {
		return c, err
	}
	defer func() { err = cmp.Or(err, b.Close()) }()
	_, stop := v.work.start(cmd)
	defer stop()
	bar := newProgress(cmd.ErrOrStderr())
	defer bar.close()
	return repack.Compare(cmd.Context(), a, b, repack.CompareOptions{
		Variable: v.hint.Variable, WithMaps: v.page.path != "", Memory: v.work.hostMemory(),
		Progress: func(done, total int) { bar.show(done, total, cmd.Name()) },
	})
}
