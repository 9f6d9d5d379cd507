package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/arrayio"
	"github.com/gosz/gosz/codec"
)

// cuszAliases are the other names of the original's flags.
var cuszAliases = map[string]string{
	"compress": "zip", "decompress": "unzip", "dtype": "type", "xyz": "len", "dim3": "len", "slowest-to-fastest": "zyx",
	"error-bound": "eb", "pred": "predictor", "codec1": "codec", "origin": "compare", "exclude": "skip",
}

// A cuszRun is the flags of the original cusz.
type cuszRun struct {
	zip, unzip                             bool
	input, mode, predictor, coder, compare string
	report, skip                           []string
	bound                                  float64
	hint                                   arrayio.Hint
	work                                   workFlags
}

func cuszCommand() *cobra.Command {
	var r cuszRun
	cmd := &cobra.Command{
		Use:   "cusz (-z -i F -t f32 -l XxYxZ -m rel -e E | -x -i F.cusza)",
		Short: "Take the original cusz's command line; it writes gosz archives",
		Long: "Take the flags, the order of axes and the output names of the original cusz, so that its scripts run. A link named cusz does the same.\n\n" +
			"F.cusza is a gosz archive. The original cannot read it, and gosz cannot read the original's.\n" +
			"As with the original, F.cusza and F.cuszx are replaced if they exist.",
		Args: operands(0),
		RunE: func(cmd *cobra.Command, _ []string) error { return r.run(cmd) },
	}
	shape := func(fastestFirst bool) pflag.Value {
		return parsed[codec.Shape]{&r.hint.Shape, "extents", func(text string) (codec.Shape, error) {
			shape, err := codec.ParseShape(strings.ReplaceAll(text, "-", "x"))
			return arrayio.Owned(shape, fastestFirst), err
		}}
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(cmp.Or(cuszAliases[name], name))
	})
	flags.BoolVarP(&r.zip, "zip", "z", false, "compress F to F.cusza")
	flags.BoolVarP(&r.unzip, "unzip", "x", false, "decompress F.cusza to F.cuszx")
	flags.StringVarP(&r.input, "input", "i", "", "the input `file`")
	flags.VarP(parsed[codec.Type]{&r.hint.Type, "type", codec.ParseType}, "type", "t", "f32 or f64")
	flags.VarP(shape(true), "len", "l", "fastest axis first, as in 600x500x100; also --xyz and --dim3")
	flags.Var(shape(false), "zyx", "slowest axis first")
	flags.StringVarP(&r.mode, "mode", "m", "r2r", "abs, or r2r (also rel) for a fraction of the range")
	flags.VarP(parsed[float64]{&r.bound, "E", parseNumber}, "eb", "e", "the error bound")
	flags.StringVarP(&r.predictor, "predictor", "p", "lorenzo", "lorenzo or lrz-zz, which give the codec cusz, or spline, which gives cuszi")
	flags.StringVar(&r.coder, "codec", "huffman", "huffman, or fzgcodec, which gives the codec fzgpu")
	flags.StringSliceVarP(&r.report, "report", "R", nil, "time adds the whole command's time; the ratio is always reported")
	flags.StringVar(&r.compare, "compare", "", "check the archive against this original `file`")
	flags.StringSliceVarP(&r.skip, "skip", "S", nil, "write2disk writes no file")
	addEndianFlag(cmd, &r.hint.Order)
	r.work.add(cmd)
	return cmd
}

func (r *cuszRun) run(cmd *cobra.Command) error {
	if r.zip == r.unzip || r.input == "" {
		return errors.New("give one of -z and -x, and the input with -i")
	}
	if i := slices.IndexFunc(r.skip, func(step string) bool { return codec.Key(step) != "write2disk" }); i >= 0 {
		return fmt.Errorf("only write2disk can be skipped, not %q", r.skip[i])
	}
	start, step := time.Now(), r.decompress
	if r.zip {
		step = r.compress
	}
	if err := step(cmd); err != nil {
		return err
	}
	if slices.Contains(r.report, "time") {
		cmd.Printf("time %.3f s, with reading and writing; gosz bench times the kernels\n", time.Since(start).Seconds())
	}
	return nil
}

func (r *cuszRun) compress(cmd *cobra.Command) error {
	mode, okMode := map[string]codec.Mode{"abs": codec.Absolute, "r2r": codec.Relative, "rel": codec.Relative}[codec.Key(r.mode)]
	predictor := map[string]string{"lorenzo": "lorenzo", "lrz": "lorenzo", "lrzzz": "lorenzo", "lorenzozigzag": "lorenzo", "spline": "spline", "spline3": "spline", "spl": "spline"}
	coder := map[string]string{"huffman": "huffman", "hf": "huffman", "fzgcodec": "fzg", "fzg": "fzg"}
	name, okCodec := map[string]string{"lorenzo huffman": "cusz", "lorenzo fzg": "fzgpu", "spline huffman": "cuszi"}[predictor[codec.Key(r.predictor)]+" "+coder[codec.Key(r.coder)]]
	switch {
	case !okMode:
		return fmt.Errorf("unknown mode %q: use abs, r2r or rel", r.mode)
	case !okCodec:
		return fmt.Errorf("no codec has predictor %q and coder %q: use lorenzo or lrz-zz with huffman or fzgcodec, or spline with huffman", r.predictor, r.coder)
	case !cmd.Flags().Changed("eb"):
		return fmt.Errorf("%w: give -e E", codec.ErrNoBound)
	}
	path := r.input + ".cusza"
	if len(r.skip) > 0 {
		path = ""
	}
	c := compression{input: inputFlags{hint: r.hint}, work: r.work, bound: codec.Bound{Mode: mode, Value: r.bound}, spec: name}
	return c.likeUpstream(cmd, r.input, path, func(path string, _ gosz.Info) error { return r.check(cmd, path) })
}

func (r *cuszRun) decompress(cmd *cobra.Command) error {
	d := decompression{out: output{strings.TrimSuffix(r.input, ".cusza") + ".cuszx", true}, work: r.work}
	if len(r.skip) > 0 {
		d.out.path = os.DevNull
	}
	if err := d.run(cmd, r.input); err != nil {
		return err
	}
	return r.check(cmd, r.input)
}

func (r *cuszRun) check(cmd *cobra.Command, path string) error {
	if r.compare == "" {
		return nil
	}
	return (&verification{arrayio.Hint{Order: r.hint.Order}, r.work}).run(cmd, r.compare, path)
}

// likeUpstream compresses to a path, which it replaces, reports, and calls `then`. With no path, the archive lasts until that returns.
func (c *compression) likeUpstream(cmd *cobra.Command, input, path string, then func(path string, info gosz.Info) error) error {
	if c.out = (output{path, true}); path == "" {
		folder, err := os.MkdirTemp("", "gosz-")
		if err != nil {
			return err
		}
		temporaries.Store(folder, nil)
		defer removeTemporary(folder)
		c.out.path = filepath.Join(folder, "archive")
	}
	info, err := c.run(cmd, input)
	if err != nil {
		return err
	}
	if err := printInfo(cmd.OutOrStdout(), cmp.Or(path, input+" (no archive is kept)"), info); err != nil {
		return err
	}
	return then(c.out.path, info)
}
