package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/archive"
	"github.com/gosz/gosz/arrayio"
	"github.com/gosz/gosz/codec"
)

// A decompression is what the flags ask of one.
type decompression struct {
	out    output
	work   workFlags
	order  arrayio.ByteOrder
	region string
}

func decompressCommand() *cobra.Command {
	var d decompression
	cmd := &cobra.Command{
		Use:     "decompress IN",
		Short:   "Restore an archive, or a region of it, to a raw, NumPy or NetCDF file",
		Example: "  gosz decompress t.gosz -o t.nc\n  gosz decompress t.gosz --region 500:503,10:20,: -o part.npy",
		Args:    operands(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if d.out.path == "" && d.region != "" && args[0] != standard {
				return errors.New("a region must not pass for the whole array, so name its file with -o")
			}
			d.out.path = cmp.Or(d.out.path, restoredName(args[0]))
			return d.run(cmd, args[0])
		},
	}
	cmd.Flags().SortFlags = false
	d.out.add(cmd, "the `path` to write, or - for standard output; .npy or .nc gives that format, and any other name raw values (default: IN without "+suffix+")")
	cmd.Flags().StringVar(&d.region, "region", "", "only these `ranges`, as NumPy writes them: 500:503,10:20,:")
	addEndianFlag(cmd, &d.order)
	d.work.add(cmd)
	return cmd
}

func restoredName(path string) string {
	if extension := filepath.Ext(path); strings.EqualFold(extension, suffix) && filepath.Base(path) != extension {
		return strings.TrimSuffix(path, extension)
	} else if path == standard {
		return standard
	}
	return path + ".raw"
}

func (d *decompression) run(cmd *cobra.Command, path string) error {
	if err := d.out.checkBinary(cmd, path); err != nil {
		return err
	}
	options, stop := d.work.start(cmd)
	var v view
	err := withArchive(cmd, path, options, func(a stored) (err error) {
		h := a.Head()
		v = view{Header: h, region: codec.Whole(h.Shape)}
		if d.region != "" {
			if v.region, err = codec.ParseRegion(d.region, arrayio.Owned(h.Shape, h.Fortran)); err != nil {
				return err
			}
			v.region = arrayio.Owned(v.region, h.Fortran)
		}
		v.write = func(w io.Writer, inCOrder bool) error { return d.writeValues(w, a, v.region, inCOrder && h.Fortran) }
		return v.save(cmd, d.out, path, d.order)
	})
	if stop(); err != nil {
		return err
	}
	_, err = fmt.Fprintf(d.out.messages(cmd), "%s: %v %v\n", d.out.path, arrayio.Owned(v.region.Shape(), v.Fortran), v.Type)
	return err
}

func (d *decompression) writeValues(w io.Writer, a stored, region codec.Region, transpose bool) error {
	h := a.Head()
	file, seekable := a.(*gosz.File)
	switch transpose = transpose && len(h.Shape) > 1; {
	case !transpose && slices.Equal(region, codec.Whole(h.Shape)):
		_, err := a.WriteTo(w)
		return err
	case !seekable && !transpose:
		return errors.New("a region needs the archive's index, which a pipe gives last: save the archive as a file")
	case !seekable:
		return errors.New("the array is in Fortran order, and cannot be reordered from a pipe: write a .npy file, or save the archive as a file")
	case !transpose:
		_, err := file.WriteRegion(w, region)
		return err
	}
	// Each slab of the output draws on all of the archive, so the slabs are as large as memory allows.
	outer := arrayio.Owned(region, true)
	split := archive.SplitFor(h.Type, outer.Shape(), cmp.Or(d.work.memory, gosz.DefaultMemory)/10)
	for i := range split.Count(outer.Shape()) {
		slab := split.Region(outer.Shape(), i)
		for axis, r := range outer {
			slab[axis].Start, slab[axis].End = slab[axis].Start+r.Start, slab[axis].End+r.Start
		}
		part, err := file.ReadRegion(arrayio.Owned(slab, true))
		if err != nil {
			return err
		}
		if _, err := w.Write(arrayio.Transpose(part).Data); err != nil {
			return err
		}
	}
	return nil
}

// A view is a region of an array on its way to a file.
type view struct {
	archive.Header
	region codec.Region                           // in memory order
	write  func(w io.Writer, inCOrder bool) error // or else in memory order
}

// save writes the format that the output's name stands for.
func (v view) save(cmd *cobra.Command, out output, source string, order arrayio.ByteOrder) error {
	format := arrayio.FormatInName(out.path)
	if named := arrayio.TypeInName(out.path); named != 0 && named != v.Type {
		return fmt.Errorf("the name %s stands for %v values, but these are %v", out.path, named, v.Type)
	}
	switch {
	case format == arrayio.Raw:
		return out.write(cmd, source, func(w io.Writer) error { return v.write(order.Writer(w, v.Type), true) })
	case order != arrayio.Unstated:
		return fmt.Errorf("--endian is for raw files, and a %s file states its own byte order", format)
	case format == arrayio.NumPy:
		return out.write(cmd, source, func(w io.Writer) error {
			if _, err := w.Write(arrayio.NumPyHeader(v.Type, v.region.Shape(), v.Fortran)); err != nil {
				return err
			}
			return v.write(w, false)
		})
	case out.isStream():
		return fmt.Errorf("%s is a pipe or a device, but a %s file cannot be written as a stream", out.path, format)
	}
	return out.create(cmd.Context(), source, func(file *os.File) error {
		w, err := arrayio.CreateNetCDF(file.Name(), v.Type, arrayio.Owned(v.Shape, v.Fortran), arrayio.Owned(v.region, v.Fortran), v.Metadata)
		if err == nil {
			err = cmp.Or(v.write(w, true), w.Close())
		}
		if err != nil {
			return fmt.Errorf("cannot write %s: %w", out.path, err)
		}
		return nil
	})
}
