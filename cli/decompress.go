package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/archive"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/axes"
	"github.com/gosz/gosz/internal/base/printable"
	"github.com/gosz/gosz/internal/files/arrayio"
)

// A decompression is the flags of one run of decompress.
type decompression struct {
	out     output
	work    workFlags
	order   arrayio.ByteOrder
	region  string
	recover bool
}

func decompressCommand() *cobra.Command {
	var d decompression
	cmd := &cobra.Command{
		Use:   "decompress IN",
		Short: "Restore an archive, or a region of it, to a raw, NumPy or NetCDF file",
		Example: "  gosz decompress t.gosz -o t.nc\n  gosz decompress t.gosz --region 500:503,10:20,: -o part.npy\n" +
			"  gosz decompress t.gosz --region ::4,::4,::4 -o preview.nc",
		Args: operands(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if d.out.path == "" && d.region != "" && args[0] != standard {
				return errors.New("a region must not pass for the whole array, so name its file with -o")
			}
			d.out.path = cmp.Or(d.out.path, restoredName(args[0]))
			return d.run(cmd, args[0])
		},
	}
	cmd.Flags().SortFlags = false
	d.out.addFlags(cmd, "the `path` to write, or - for standard output; .npy or .nc gives that format, "+
		"and a name of no known format raw values (default: IN without "+archiveSuffix+")")
	cmd.Flags().StringVar(&d.region, "region", "", "only these `ranges`, as NumPy writes them: 500:503,10:20,::4")
	cmd.Flags().BoolVar(&d.recover, "recover", false,
		"restore the whole chunks of an archive that was cut off, or of a series that was never closed")
	addEndianFlag(cmd, &d.order)
	d.work.add(cmd)
	return cmd
}

func (d *decompression) run(cmd *cobra.Command, path string) error {
	if err := d.out.prepare(cmd, path); err != nil {
		return err
	}
	options, stop := d.work.start(cmd)
	var v view
	var err error
	if d.recover {
		err = withRecovery(cmd, path, options, func(found gosz.Recovery) (err error) {
			if found.Values > 0 && found.Steps.Shape().Len() == 0 && d.region == "" {
				return errors.New(describeRecovery(found))
			}
			if v, err = d.restore(cmd, found.File, found.Steps); err == nil {
				note(cmd, "%s", describeRecovery(found))
			}
			return err
		})
	} else {
		err = withArchive(cmd, path, options, func(a archiveReader) (err error) {
			v, err = d.restore(cmd, a, codec.Whole(a.Head().Shape))
			return err
		})
	}
	stop()
	if err != nil {
		return err
	}
	return v.report(cmd, d.out)
}

// restore saves the region that the flag names, or else the given one.
func (d *decompression) restore(cmd *cobra.Command, a archiveReader, region codec.Region) (view, error) {
	h, format := a.Head(), arrayio.FormatInName(d.out.path)
	v := view{Header: h, region: region}
	file, seekable := a.(*gosz.File)
	isOpenEnded := h.Series && !seekable
	if isOpenEnded && (d.region != "" || format != arrayio.Raw || h.Fortran) {
		return v, errSeriesInPipe
	}
	if d.region != "" {
		region, err := codec.ParseRegion(d.region, axes.Owned(h.Shape, h.Fortran))
		if err != nil {
			return v, err
		}
		v.region = axes.Owned(region, h.Fortran)
	}
	// Only the chunks name their codecs. A pipe cannot be read twice, and a region should not read them all.
	if seekable && slices.Equal(v.region.Shape(), h.Shape) && format == arrayio.NetCDF {
		info, err := file.Inspect()
		if err != nil {
			return v, err
		}
		v.codecs = info.Codecs
	}
	v.write = func(w io.Writer, inCOrder bool) error {
		fill := func(w io.Writer) error { return writeRegion(w, a, v.region) }
		if inCOrder && h.Fortran && len(h.Shape) > 1 {
			return d.writeTransposed(cmd.Context(), w, h.Type, v.region.Shape(), fill)
		}
		return fill(w)
	}
	err := v.save(cmd, d.out, d.order)
	if isOpenEnded {
		v.region = codec.Whole(a.Head().Shape)
	}
	return v, err
}

func writeRegion(w io.Writer, a archiveReader, region codec.Region) error {
	if slices.Equal(region.Shape(), a.Head().Shape) {
		_, err := a.WriteTo(w)
		return err
	}
	file, seekable := a.(*gosz.File)
	if !seekable {
		return errors.New("a region needs the archive's index, which a pipe gives last: save the archive as a file")
	}
	_, err := file.WriteRegion(w, region)
	return err
}

// A view is a region of an array on its way to a file.
type view struct {
	archive.Header
	region codec.Region                           // in memory order
	write  func(w io.Writer, inCOrder bool) error // or else in memory order
	codecs []string                               // that wrote it, where a NetCDF file is to name them
}

// save writes the format that the output's name stands for.
func (v view) save(cmd *cobra.Command, out output, order arrayio.ByteOrder) error {
	if err := checkArrayName(out.path, v.Type); err != nil {
		return err
	}
	format := arrayio.FormatInName(out.path)
	switch {
	case format == arrayio.Raw:
		return out.write(cmd, func(w io.Writer) error { return v.write(order.Writer(w, v.Type), true) })
	case order != arrayio.Unstated:
		return fmt.Errorf("--endian is for raw files, and a %s file states its own byte order", format)
	case format == arrayio.NumPy:
		return out.write(cmd, v.writeNumPy)
	case out.isStream():
		return fmt.Errorf("%s is a pipe or a device, but a %s file cannot be written as a stream", out.path, format)
	}
	return out.create(cmd.Context(), func(d draft) error {
		if err := v.writeNetCDF(d); err != nil {
			return out.cannotWrite(err)
		}
		return nil
	})
}

func (v view) writeNumPy(w io.Writer) error {
	if _, err := w.Write(arrayio.NumPyHeader(v.Type, v.region.Shape(), v.Fortran)); err != nil {
		return err
	}
	return v.write(w, false)
}

func (v view) writeNetCDF(d draft) error {
	var w io.WriteCloser
	err := d.openByName(func(name string) (err error) {
		w, err = arrayio.CreateNetCDF(name, gosz.Info{Header: v.Header, Codecs: v.codecs}, v.region)
		return err
	})
	if err != nil {
		return err
	}
	return cmp.Or(v.write(w, true), w.Close())
}

// report says what was saved.
func (v view) report(cmd *cobra.Command, out output) error {
	shape := axes.Owned(v.region.Shape(), v.Fortran)
	_, err := fmt.Fprintf(out.messages(cmd), "%s: %v %v\n", printable.String(out.path), shape, v.Type)
	return err
}
