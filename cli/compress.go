package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/axes"
	"github.com/gosz/gosz/internal/files/arrayio"
	"github.com/gosz/gosz/internal/files/bounds"
)

const archiveSuffix = ".gosz"

// A compression is the flags of one run of compress.
type compression struct {
	out       output
	input     inputFlags
	work      workFlags
	bound     codec.Bound
	spec      string
	zstd      bool
	series    bool
	chunkSize int
}

func compressCommand() *cobra.Command {
	var c compression
	var given []codec.Bound
	var levelRank int
	cmd := &cobra.Command{
		Use:   "compress IN (--abs E | --rel E | --pwrel E | --levelrel E | --psnr DB | --ratio R | --size S)",
		Short: "Compress a raw, NumPy, NetCDF or HDF5 file, or standard input",
		Example: "  gosz compress wmag_91x91x91.f32 --rel 1e-3\n" +
			"  gosz compress ocean.nc --var temp --abs 0.01 -o temp.gosz\n" +
			"  simulate | gosz compress - --shape 100x500x500 --type f32 --pwrel 1e-3 > t.gosz",
		Args: operands(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if c.bound, err = bounds.Join(given); err != nil {
				return err
			}
			if cmd.Flags().Changed("level-rank") && (c.bound.Mode != codec.LevelRelative || levelRank < 1) {
				return errors.New("--level-rank takes a count of axes from 1 up, and goes with --levelrel")
			}
			c.bound.LevelRank = levelRank
			return c.run(cmd, args[0])
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	addBoundFlags(cmd, &given, bounds.Modes...)
	flags.IntVar(&levelRank, "level-rank", 0, "for --levelrel, how many of the fastest axes one level has (default 2)")
	addBudgetFlags(cmd, &given)
	flags.StringVarP(&c.spec, "codec", "c", "auto",
		"the codec's `name`, or a chain such as lorenzo+rle+huffman; gosz codecs and gosz stages list them")
	c.out.addFlags(cmd, "the archive's `path`, or - for standard output (default IN"+archiveSuffix+")")
	c.input.add(cmd)
	flags.BoolVar(&c.input.hint.NoCoordinates, "no-coordinates", false, "leave out a NetCDF variable's coordinates")
	flags.BoolVar(&c.zstd, "zstd", false, "follow the codec with zstd, in each chunk where that is smaller")
	flags.Var(parsed(&c.chunkSize, "size", parseSize), "chunk-size",
		"the most of the array in one chunk, from 4KiB (default 64MiB)")
	flags.BoolVar(&c.series, "series", false,
		"take raw steps of --shape until the input ends, and save each as it arrives")
	c.work.add(cmd)
	return cmd
}

func (c *compression) run(cmd *cobra.Command, path string) error {
	if path == standard {
		c.out.path = cmp.Or(c.out.path, standard)
	}
	c.out.path = cmp.Or(c.out.path, path+archiveSuffix)
	if err := cmp.Or(c.out.prepare(cmd, path), checkArchiveName(c.out.path)); err != nil {
		return err
	}
	var info gosz.Info
	var err error
	if c.series {
		info, err = c.compressSeries(cmd, path)
	} else {
		info, err = c.compress(cmd, path, c.out.write)
	}
	if err != nil {
		return err
	}
	return printInfo(c.out.messages(cmd), c.out.path, info)
}

func (c *compression) options() ([]gosz.Option, error) {
	settings, err := c.input.codecSettings()
	if err != nil {
		return nil, err
	}
	options := append(c.input.options(), gosz.WithCodec(c.spec))
	for name, values := range settings {
		if len(values) > 1 {
			return nil, fmt.Errorf("option %s has %d values: write --set key=value once for each", name, len(values))
		}
		options = append(options, gosz.WithOption(name, values[0]))
	}
	if c.zstd {
		options = append(options, gosz.WithZstd())
	}
	if c.chunkSize != 0 {
		options = append(options, gosz.WithChunkSize(c.chunkSize))
	}
	// A job for no array checks the options before any of a pipe is consumed.
	// Whether a bound is needed depends on the type.
	_, err = gosz.NewJob(codec.Float64, nil, cmp.Or(c.bound, codec.Abs(1)), options...)
	return options, err
}

// A saver calls fill on the place where an archive goes, as [output.write] does.
type saver func(cmd *cobra.Command, fill func(io.Writer) error) error

func (c *compression) compress(cmd *cobra.Command, path string, save saver) (info gosz.Info, err error) {
	options, err := c.options()
	if err != nil {
		return info, err
	}
	file, err := c.input.open(cmd, path)
	if err != nil {
		return info, err
	}
	defer func() { err = cmp.Or(err, file.Close()) }()
	options = append(options, file.Options()...)
	if _, err := gosz.NewJob(file.Type, nil, c.bound, options...); errors.Is(err, codec.ErrNoBound) {
		return info, fmt.Errorf("%w: give --abs E, --rel E, --pwrel E, --psnr DB, --ratio R or --size S", err)
	}
	work, stop := c.work.start(cmd)
	err = save(cmd, func(w io.Writer) (err error) {
		info, err = compressFile(w, file, c.bound, append(options, work...))
		return err
	})
	stop()
	if errors.Is(err, gosz.ErrNeedsRange) {
		return info, fmt.Errorf("%s is a pipe, and %w: give --abs or --pwrel, or a file", file.Name, err)
	}
	if err != nil {
		return info, err
	}
	if file.Note != "" {
		note(cmd, "%s: %s", file.Name, file.Note)
	}
	if gain := reversedGain(file, info); gain > 0 {
		note(cmd, "the reversed shape, %v, compresses a sample %.1f times as well as %v does: "+
			"gosz takes the slowest axis first", axes.Reversed(file.Shape), gain, file.Shape)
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
	// The struct hides the stream's own WriteTo, which would copy in small pieces.
	_, errCopy := io.CopyBuffer(writer, struct{ io.Reader }{file.Stream}, make([]byte, 1<<20))
	err = cmp.Or(errCopy, writer.Close())
	return writer.Info(), err
}
