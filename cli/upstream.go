package cli

import (
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/gosz/gosz"
)

// likeUpstream compresses and reports as cusz and cuszp do, and then calls use on the archive.
// If the output has no path, the archive lasts only until that returns.
func (c *compression) likeUpstream(cmd *cobra.Command, input string, use func(string, gosz.Info) error) error {
	path, label, save := c.out.path, c.out.path, c.out.write
	if path == "" {
		scratch, err := newDraft(os.TempDir())
		if err != nil {
			return err
		}
		defer scratch.discard()
		path, label = scratch.Name(), input+" (no archive is kept)"
		save = func(_ *cobra.Command, fill func(io.Writer) error) error { return fill(scratch.File) }
	} else if err := c.out.prepare(cmd, input); err != nil {
		return err
	}
	info, err := c.compress(cmd, input, save)
	if err != nil {
		return err
	}
	if err := printInfo(cmd.OutOrStdout(), label, info); err != nil {
		return err
	}
	return use(path, info)
}
