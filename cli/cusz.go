package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/spelling"
	"github.com/gosz/gosz/internal/files/arrayio"
)

const cuszHelp = `Take the flags, the order of axes and the output names of the original cusz, so that its scripts run.
A link named cusz does the same.

F.cusza is a gosz archive. The original cannot read it, and gosz cannot read the original's.
As with the original, F.cusza and F.cuszx are replaced if they exist.

These flags tune or inspect the original's kernels. They are accepted, and a note says that they have no effect:
--hist, -a, -c2, -d, --rmerge-count, --dump, --skip huffman, and keys of --config such as radius.`

// cuszAliases are the other long names of the original's flags.
var cuszAliases = map[string]string{
	"compress": "zip", "decompress": "unzip", "extract": "unzip", "dtype": "type", "error-bound": "eb",
	"xyz": "len", "dim3": "len", "math-order": "zyx", "slowest-to-fastest": "zyx",
	"pred": "predictor", "codec1": "codec", "histogram": "hist", "hi-config": "config",
	"origin": "compare", "exclude": "skip", "query-env": "versioninfo",
}

// cuszWords are the original's spellings that pflag would misread.
var cuszWords = map[string]string{"-c1": "--codec", "-c2": "--codec2", "-X": "--skip"}

// cuszVerbs may stand first, in place of -z and -x.
var cuszVerbs = map[string]string{
	"compress": "-z", "comp": "-z", "zip": "-z", "decompress": "-x", "decomp": "-x", "unzip": "-x",
}

// cuszTuning are the flags that have no counterpart here, with their short names. None bears on the bound.
var cuszTuning = []struct{ name, short string }{
	{"hist", ""}, {"auto", "a"}, {"codec2", ""}, {"dict-size", "d"}, {"rmerge-count", ""}, {"dump", ""},
}

// A cuszRun is the flags of one run of the original cusz.
type cuszRun struct {
	zip, unzip                    bool
	version, versionInfo, verbose bool
	input, compare                string
	mode, predictor, coder        string
	report, skip, ignoredKeys     []string
	bound                         float64
	hint                          arrayio.Hint
	work                          workFlags
}

func cuszCommand() *cobra.Command {
	var r cuszRun
	cmd := &cobra.Command{
		Use:                "cusz (-z -i F -t f32 -l XxYxZ -m rel -e E | -x -i F.cusza)",
		Short:              "Take the original cusz's command line; it writes gosz archives",
		Long:               cuszHelp,
		DisableFlagParsing: true,
		RunE:               r.run,
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(cmp.Or(cuszAliases[name], name))
	})
	flags.BoolVarP(&r.zip, "zip", "z", false, "compress F to F.cusza")
	flags.BoolVarP(&r.unzip, "unzip", "x", false, "decompress F.cusza to F.cuszx")
	flags.StringVarP(&r.input, "input", "i", "", "the input `file`")
	flags.VarP(parsed(&r.hint.Type, "type", parseCuszType), "type", "t", "f32 or f64; also f4 or f8")
	flags.VarP(parsed(&r.hint.Shape, "extents", parseCuszLength), "len", "l",
		"fastest axis first, as in 600x500x100; also --xyz and --dim3")
	flags.Var(parsed(&r.hint.Shape, "extents", parseCuszShape), "zyx", "slowest axis first; also --math-order")
	flags.StringVarP(&r.mode, "mode", "m", "r2r", "abs, or r2r (also rel) for a fraction of the range")
	flags.VarP(parsed(&r.bound, "E", parseCuszBound), "eb", "e", "the error bound")
	flags.StringVarP(&r.predictor, "predictor", "p", "lorenzo",
		"lorenzo, lrz-zz or lrz-proto, which give the codec cusz, or spline, which gives cuszi")
	flags.StringVar(&r.coder, "codec", "huffman", "huffman, or fzgcodec, which gives the codec fzgpu; also -c1")
	flags.VarP(parsed(&r.coder, "name", parseCuszScheme), "scheme", "s", "cr for huffman, or tp for fzgcodec")
	flags.StringSliceVarP(&r.report, "report", "R", nil, "time adds the whole command's time to the report")
	flags.StringVar(&r.compare, "compare", "", "check the archive against this original `file`")
	flags.StringSliceVarP(&r.skip, "skip", "S", nil, "write2disk writes no file; also -X")
	flags.BoolVarP(&r.version, "version", "v", false, "print the version")
	flags.BoolVarP(&r.versionInfo, "versioninfo", "V", false, "print the version and the devices")
	flags.BoolVar(&r.verbose, "verbose", false, "print the devices first")
	flags.FuncP("config", "c", "flags as `key=value` pairs, as in eb=1e-3,mode=r2r", func(text string) error {
		return r.configure(flags, text)
	})
	for _, flag := range cuszTuning {
		flags.StringSliceP(flag.name, flag.short, nil, "")
		flags.Lookup(flag.name).Hidden = true
	}
	addEndianFlag(cmd, &r.hint.Order)
	r.work.add(cmd)
	// As with the original, a later flag overrides an earlier one. But a file must not go unread.
	for _, name := range []string{"input", "compare"} {
		flags.Lookup(name).Value = &singleValue{Value: flags.Lookup(name).Value}
	}
	return cmd
}

func parseCuszType(text string) (codec.Type, error) {
	return codec.ParseType(cmp.Or(map[string]string{"f4": "f32", "f8": "f64"}[text], text))
}

func parseCuszShape(text string) (codec.Shape, error) {
	return codec.ParseShape(strings.NewReplacer("-", "x", "m", "x").Replace(text))
}

func parseCuszLength(text string) (codec.Shape, error) {
	shape, err := parseCuszShape(text)
	slices.Reverse(shape)
	return shape, err
}

// exponentWithPoint matches a number such as 1.0e-4.0, which is how the original's manual writes a bound.
var exponentWithPoint = regexp.MustCompile(`([eE][-+]?\d+)\.0*$`)

func parseCuszBound(text string) (float64, error) {
	return parseNumber(exponentWithPoint.ReplaceAllString(text, "$1"))
}

func parseCuszScheme(text string) (coder string, err error) {
	switch spelling.Key(text) {
	case "cr":
		return "huffman", nil
	case "tp", "speed":
		return "fzgcodec", nil
	}
	return "", errors.New("use cr or tp")
}

func (r *cuszRun) run(cmd *cobra.Command, args []string) error {
	flags := cmd.Flags()
	words := make([]string, len(args))
	for i, word := range args {
		words[i] = cmp.Or(cuszWords[word], word)
	}
	if len(words) > 0 {
		words[0] = cmp.Or(cuszVerbs[words[0]], words[0])
	}
	if err := flags.Parse(words); err != nil {
		return err
	}
	if len(args) == 0 || flags.Changed("help") {
		return cmd.Help()
	}
	if err := cmp.Or(operands(0)(cmd, flags.Args()), r.describeMachine(cmd)); err != nil || r.version || r.versionInfo {
		return err
	}
	if !r.zip && !r.unzip || r.input == "" {
		return errors.New("give -z or -x, and the input with -i")
	}
	ignored, err := r.ignoredFlags(flags)
	if err != nil {
		return err
	}
	// Given both -z and -x, the original only compresses.
	start, step := time.Now(), r.compress
	if !r.zip {
		step = r.decompress
	} else if r.unzip {
		ignored = append(ignored, "-x beside -z")
	}
	if err := step(cmd); err != nil {
		return err
	}
	if len(ignored) > 0 {
		note(cmd, "these flags of the original have no effect here: %s", strings.Join(ignored, ", "))
	}
	if includes(r.report, "time") || includes(r.report, "time=on") {
		cmd.Printf("time %.3f s, with reading and writing; gosz bench times the kernels\n", time.Since(start).Seconds())
	}
	return nil
}

func includes(list []string, word string) bool {
	return slices.ContainsFunc(list, func(item string) bool { return spelling.Key(item) == word })
}

func (r *cuszRun) describeMachine(cmd *cobra.Command) error {
	if r.version || r.versionInfo {
		cmd.Println("gosz version", gosz.Version)
	}
	if r.verbose || r.versionInfo {
		return printEntries(cmd, deviceEntries)
	}
	return nil
}

// ignoredFlags lists the flags that were given and have no effect. It refuses those that might have had one.
func (r *cuszRun) ignoredFlags(flags *pflag.FlagSet) (ignored []string, err error) {
	for _, flag := range cuszTuning {
		if flags.Changed(flag.name) {
			ignored = append(ignored, "--"+flag.name)
		}
	}
	for _, key := range r.ignoredKeys {
		ignored = append(ignored, "--config "+key)
	}
	for _, step := range r.skip {
		switch spelling.Key(step) {
		case "write2disk":
		case "huffman":
			ignored = append(ignored, "--skip huffman")
		default:
			return nil, fmt.Errorf("only write2disk and huffman can be skipped, not %q", step)
		}
	}
	return ignored, nil
}

// The original has several builds of each predictor and coder, whose names share a stem.
var (
	cuszLorenzo = regexp.MustCompile(`^(lorenzo|lrz)(zigzag|zz|proto)?$`)
	cuszSpline  = regexp.MustCompile(`^(spline|spl)(3|y2[45])?$`)
	cuszHuffman = regexp.MustCompile(`^(huffman|hf)`)
	cuszFast    = regexp.MustCompile(`^(fzgcodec|fzg|lc|tcms)$`)
)

// codecName returns the codec that is nearest to the original's predictor and coder.
func (r *cuszRun) codecName() (string, error) {
	predictor, coder := spelling.Key(r.predictor), spelling.Key(r.coder)
	switch {
	case !cuszHuffman.MatchString(coder) && !cuszFast.MatchString(coder):
		return "", fmt.Errorf("unknown coder %q: use huffman or fzgcodec", r.coder)
	case cuszSpline.MatchString(predictor):
		return "cuszi", nil
	case !cuszLorenzo.MatchString(predictor):
		return "", fmt.Errorf("unknown predictor %q: use lorenzo, lrz-zz, lrz-proto or spline", r.predictor)
	case cuszFast.MatchString(coder):
		return "fzgpu", nil
	}
	return "cusz", nil
}

func (r *cuszRun) compress(cmd *cobra.Command) (err error) {
	c := compression{input: inputFlags{hint: r.hint}, work: r.work}
	switch spelling.Key(r.mode) {
	case "abs":
		c.bound = codec.Abs(r.bound)
	case "r2r", "rel":
		c.bound = codec.Rel(r.bound)
	default:
		return fmt.Errorf("unknown mode %q: use abs, r2r or rel", r.mode)
	}
	if !cmd.Flags().Changed("eb") {
		return fmt.Errorf("%w: give -e E", codec.ErrNoBound)
	}
	if c.spec, err = r.codecName(); err != nil {
		return err
	}
	if !includes(r.skip, "write2disk") {
		if c.out, err = r.output(cmd, r.input+".cusza"); err != nil {
			return err
		}
	}
	return c.likeUpstream(cmd, r.input, func(path string, _ gosz.Info) error { return r.verify(cmd, path) })
}

func (r *cuszRun) decompress(cmd *cobra.Command) error {
	path := strings.TrimSuffix(r.input, filepath.Ext(r.input)) + ".cuszx"
	if includes(r.skip, "write2disk") {
		path = os.DevNull
	}
	out, err := r.output(cmd, path)
	if err != nil {
		return err
	}
	d := decompression{out: out, work: r.work}
	if err := d.run(cmd, r.input); err != nil {
		return err
	}
	return r.verify(cmd, r.input)
}

// output replaces any file, as the original does, except the one that it is to be compared with.
func (r *cuszRun) output(cmd *cobra.Command, path string) (out output, err error) {
	out = output{path: path, force: true}
	if r.compare != "" {
		err = out.protect(cmd, r.compare)
	}
	return out, err
}

func (r *cuszRun) verify(cmd *cobra.Command, path string) error {
	if r.compare == "" {
		return nil
	}
	v := verification{hint: arrayio.Hint{Order: r.hint.Order}, work: r.work}
	return v.run(cmd, r.compare, path)
}
