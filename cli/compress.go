package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/arrayio"
	"github.com/gosz/gosz/codec"
)

const suffix = ".gosz"

// A compression is what the flags ask of one.
type compression struct {
	out       output
	input     inputFlags
	work      workFlags
	bound     codec.Bound
	spec      string
	zstd      bool
	chunkSize int
}

func compressCommand() *cobra.Command {
	var c compression
	var bounds boundFlags
	cmd := &cobra.Command{
		Use:   "compress IN (--abs E | --rel E | --pwrel E | --psnr DB)",
		Short: "Compress a raw, NumPy, NetCDF or HDF5 file, or standard input",
		Example: "  gosz compress wmag_91x91x91.f32 --rel 1e-3\n  gosz compress ocean.nc --var temp --abs 0.01 -o temp.gosz\n" +
			"  simulate | gosz compress - --shape 100x500x500 --type f32 --pwrel 1e-3 > t.gosz",
		Args: operands(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if c.out.path = cmp.Or(c.out.path, args[0]+suffix); c.out.path == standard+suffix {
				c.out.path = standard
			}
			if c.bound, err = bounds.only(); err != nil {
				return err
			}
			info, err := c.run(cmd, args[0])
			if err != nil {
				return err
			}
			return printInfo(c.out.messages(cmd), c.out.path, info)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	bounds.add(cmd, codec.Absolute, codec.Relative, codec.Pointwise, codec.PeakSNR)
	flags.StringVarP(&c.spec, "codec", "c", "auto", "the codec's `name`, or a chain such as lorenzo+rle+huffman; gosz codecs and gosz stages list them")
	c.out.add(cmd, "the archive's `path`, or - for standard output (default IN"+suffix+")")
	c.input.add(cmd)
	flags.BoolVar(&c.input.hint.NoCoordinates, "no-coordinates", false, "leave out a NetCDF variable's coordinates")
	flags.BoolVar(&c.zstd, "zstd", false, "follow the codec with zstd, in each chunk where that is smaller")
	flags.Var(parsed[int]{&c.chunkSize, "size", parseSize}, "chunk-size", "the most of the array in one chunk, from 4KiB (default 64MiB)")
	c.work.add(cmd)
	return cmd
}

func (c *compression) options() ([]gosz.Option, error) {
	options := append(c.input.options(), gosz.WithCodec(c.spec))
	settings, err := c.input.values()
	for name, values := range settings {
		if options = append(options, gosz.WithOption(name, values[0])); len(values) > 1 {
			err = fmt.Errorf("option %s has %d values: write --set key=value once for each option", name, len(values))
		}
	}
	if c.zstd {
		options = append(options, gosz.WithZstd())
	}
	if c.chunkSize != 0 {
		options = append(options, gosz.WithChunkSize(c.chunkSize))
	}
	_, errJob := gosz.NewJob(codec.Float64, nil, c.bound, options...)
	if errors.Is(errJob, codec.ErrNoBound) {
		errJob = fmt.Errorf("%w: give --abs E, --rel E, --pwrel E or --psnr DB", errJob)
	}
	return options, cmp.Or(err, errJob)
}

func (c *compression) run(cmd *cobra.Command, path string) (info gosz.Info, err error) {
	options, err := c.options()
	if err := cmp.Or(err, c.out.checkBinary(cmd, path)); err != nil {
		return info, err
	}
	file, err := openInput(cmd, path, c.input.hint)
	if err != nil {
		return info, err
	}
	defer func() { err = cmp.Or(err, file.Close()) }()
	if options = append(options, gosz.WithFill(file.Fills...), gosz.WithMetadata(file.Metadata)); file.Fortran {
		options = append(options, gosz.WithFortranOrder())
	}
	work, stop := c.work.start(cmd)
	err = c.out.write(cmd, path, func(w io.Writer) (err error) {
		info, err = compressFile(w, file, c.bound, append(options, work...))
		return err
	})
	if stop(); errors.Is(err, gosz.ErrNeedsRange) {
		return info, fmt.Errorf("%s is a pipe, and %w: give --abs or --pwrel, or a file", file.Name, err)
	} else if err != nil {
		return info, err
	}
	if file.Note != "" {
		note(cmd, "%s: %s", file.Name, file.Note)
	}
	if gain := reversedGain(file, info); gain > 0 {
		note(cmd, "the reversed shape, %v, compresses a sample %.1f times as well as %v does: gosz takes the slowest axis first",
			arrayio.Owned(file.Shape, true), gain, file.Shape)
	}
	return info, nil
}

func compressFile(w io.Writer, file *arrayio.File, bound codec.Bound, options []gosz.Option) (gosz.Info, error) {
	if file.At != nil {
		return gosz.CompressAt(w, file.At, file.Type, file.Shape, bound, options...)
	}
	writer, err := gosz.NewWriter(w, file.Type, file.Shape, bound, options...)
	if err != nil {
		return gosz.Info{}, err
	}
	_, errCopy := io.CopyBuffer(writer, struct{ io.Reader }{file.Stream}, make([]byte, 1<<20))
	err = cmp.Or(errCopy, writer.Close())
	return writer.Info(), err
}
