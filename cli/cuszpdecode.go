package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/gosz/gosz/archive"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/cuszpstream"
	"github.com/gosz/gosz/internal/base/spelling"
	"github.com/gosz/gosz/internal/files/arrayio"
)

const cuszpDecodeHelp = `Decode a stream that the original cuSZp 2 or 3 saved.
It has no header, so give what cuSZp was given. For a relative bound, give the absolute one that it came to.`

// A cuszpDecoding is the flags of one run of cuszp-decode.
type cuszpDecoding struct {
	out         output
	params      cuszpstream.Params
	doubleBound bool
}

func cuszpDecodeCommand() *cobra.Command {
	var d cuszpDecoding
	cmd := &cobra.Command{
		Use:     "cuszp-decode STREAM --type T --shape S --mode M --abs E [--dims N]",
		Short:   "Decode a stream that the original cuSZp 2 or 3 saved",
		Long:    cuszpDecodeHelp,
		Example: "  gosz cuszp-decode t.cmp --type f32 --shape 100x500x500 --mode outlier --dims 3 --abs 0.01 -o t.npy",
		Args:    operands(1),
		RunE:    func(cmd *cobra.Command, args []string) error { return d.run(cmd, args[0]) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	addLayoutFlags(cmd, &d.params.Shape, &d.params.Type, "")
	flags.StringVar(&d.params.Mode, "mode", "", "fixed, plain or outlier")
	flags.Var(parsed(&d.params.Bound, "E", parseNumber), "abs", "the absolute bound")
	flags.IntVar(&d.params.Rank, "dims", 1, "the first number after cuSZp's -d")
	flags.BoolVar(&d.doubleBound, "double-bound", false,
		"the bound was not rounded to float32, as cuSZp's command rounds it")
	d.out.addFlags(cmd, "the `path` to write, as for gosz decompress (default STREAM.raw)")
	for _, name := range []string{"type", "shape", "mode", "abs"} {
		cobra.CheckErr(cmd.MarkFlagRequired(name))
	}
	return cmd
}

func (d *cuszpDecoding) run(cmd *cobra.Command, path string) error {
	d.out.path = cmp.Or(d.out.path, path+".raw")
	if err := d.out.prepare(cmd, path); err != nil {
		return err
	}
	d.params.Mode = spelling.Key(d.params.Mode)
	if !d.doubleBound {
		d.params.Bound = float64(float32(d.params.Bound))
	}
	stream, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	a, lost, err := cuszpstream.Decode(stream, d.params)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	v := view{Header: archive.Header{Type: a.Type, Shape: a.Shape}, region: codec.Whole(a.Shape)}
	v.write = func(w io.Writer, _ bool) error {
		_, err := w.Write(a.Data)
		return err
	}
	if err := v.save(cmd, d.out, arrayio.Unstated); err != nil {
		return err
	}
	if lost > 0 {
		note(cmd, "cuSZp did not save %d value(s), which are NaN here: it can skip the array's last two values, "+
			"and cut the last block short", lost)
	}
	return v.report(cmd, d.out)
}
