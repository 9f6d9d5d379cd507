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
	"time"

	"github.com/spf13/cobra"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/archive"
	"github.com/gosz/gosz/arrayio"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/cuszpstream"
)

const cuszpHelp = `Take the flags and the order of axes of the original cuSZp, so that its scripts run. A link named cuSZp or cuszp does the same.
It compresses, decompresses and checks the bound.

The file that -x names is a gosz archive, which the original cannot read. gosz cuszp-decode reads the original's streams.
As with the original, the outputs are replaced if they exist.

  -i FILE                   the input
  -t f32|f64                its type
  -m fixed|plain|outlier    the mode; adaptive is that of gosz
  -d 1 | -d 2 Z Y X | -d 3 Z Y X
                            its shape, slowest axis first (default 1)
  -eb abs E | -eb rel E     the error bound
  -x FILE                   keep the archive
  -o FILE                   keep the decoded values
  --device NAME             as for gosz compress`

func cuszpCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "cuszp -i F -t f32 -m plain [-d 3 Z Y X] -eb abs E [-x ARCHIVE] [-o DECODED]",
		Short: "Take the original cuSZp's command line; it writes gosz archives",
		Long:  cuszpHelp,
		// Its flags have one dash and several letters, and take several words.
		DisableFlagParsing: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 || slices.Contains(args, "-h") || slices.Contains(args, "--help") {
				return cmd.Help()
			}
			words, err := cuszpFlags(args)
			if err != nil {
				return err
			}
			return runCuszp(cmd, words)
		},
	}
}

// cuszpFlags returns the words that follow each flag.
func cuszpFlags(args []string) (map[string][]string, error) {
	words := map[string][]string{}
	for len(args) > 0 {
		flag, count := args[0], map[string]int{"-i": 1, "-t": 1, "-m": 1, "-d": 1, "-eb": 2, "-x": 1, "-o": 1, "--device": 1}[args[0]]
		for flag == "-d" && count < 4 && count+1 < len(args) && !strings.HasPrefix(args[count+1], "-") {
			count++
		}
		if count == 0 {
			return nil, fmt.Errorf("unknown flag %q: gosz cuszp --help lists them", flag)
		} else if count >= len(args) {
			return nil, fmt.Errorf("%s takes %d word(s)", flag, count)
		}
		words[flag], args = args[1:1+count], args[1+count:]
	}
	for _, flag := range []string{"-i", "-t", "-m", "-eb"} {
		if words[flag] == nil {
			return nil, fmt.Errorf("%s is missing: give -i FILE, -t TYPE, -m MODE and -eb abs|rel E", flag)
		}
	}
	return words, nil
}

func runCuszp(cmd *cobra.Command, words map[string][]string) error {
	word := func(flag, otherwise string) string { return append(words[flag], otherwise)[0] }
	c := compression{spec: "cuszp:mode=" + word("-m", "")}
	var errType, errValue, errDevice, errShape error
	c.input.hint.Type, errType = codec.ParseType(word("-t", ""))
	c.bound.Value, errValue = parseNumber(words["-eb"][1])
	c.work.device, errDevice = gosz.ParseDevice(word("--device", "auto"))
	if c.bound.Mode = map[string]codec.Mode{"abs": codec.Absolute, "rel": codec.Relative}[codec.Key(word("-eb", ""))]; c.bound.Mode == 0 {
		errValue = fmt.Errorf("-eb takes abs or rel, not %q", word("-eb", ""))
	}
	if rank := word("-d", "1"); len(words["-d"]) == 4 && (rank == "2" || rank == "3") {
		c.input.hint.Shape, errShape = codec.ParseShape(strings.Join(words["-d"][1:], "x"))
	} else if rank != "1" {
		errShape = errors.New("write -d 1, -d 2 Z Y X or -d 3 Z Y X")
	}
	input, decoded := word("-i", ""), decompression{out: output{word("-o", os.DevNull), true}, work: c.work}
	if err := cmp.Or(errType, errValue, errDevice, errShape, decoded.out.check(input)); err != nil {
		return err
	}
	if filepath.Clean(word("-x", "")) == filepath.Clean(decoded.out.path) {
		return fmt.Errorf("-x and -o both name %s", decoded.out.path)
	}
	start := time.Now()
	return c.likeUpstream(cmd, input, word("-x", ""), func(path string, info gosz.Info) error {
		middle := time.Now()
		if err := decoded.run(cmd, path); err != nil {
			return err
		}
		gigabytes := float64(info.ArraySize()) / 1e9
		cmd.Printf("cuSZp compression   end-to-end speed: %f GB/s, with reading and writing\n", gigabytes/middle.Sub(start).Seconds())
		cmd.Printf("cuSZp decompression end-to-end speed: %f GB/s, with reading and writing\n", gigabytes/time.Since(middle).Seconds())
		cmd.Printf("cuSZp compression ratio: %f\n", info.Ratio())
		if err := (&verification{work: c.work}).run(cmd, input, path); err != nil {
			return err
		}
		cmd.Printf("Pass error check!\n")
		return nil
	})
}

func cuszpDecodeCommand() *cobra.Command {
	var (
		out    output
		p      cuszpstream.Params
		double bool
	)
	cmd := &cobra.Command{
		Use:     "cuszp-decode STREAM --type T --shape S --mode M --abs E [--dims N]",
		Short:   "Decode a stream that the original cuSZp 2 or 3 saved",
		Long:    "Decode a stream that the original cuSZp 2 or 3 saved. It has no header, so give what cuSZp was given.\nFor a relative bound, give the absolute one that it came to.",
		Example: "  gosz cuszp-decode t.cmp --type f32 --shape 100x500x500 --mode outlier --dims 3 --abs 0.01 -o t.npy",
		Args:    operands(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			out.path, p.Mode = cmp.Or(out.path, args[0]+".raw"), codec.Key(p.Mode)
			if err := out.checkBinary(cmd, args[0]); err != nil {
				return err
			}
			if !double {
				p.Bound = float64(float32(p.Bound))
			}
			stream, err := os.ReadFile(args[0])
			if err != nil {
				return err
			}
			a, lost, err := cuszpstream.Decode(stream, p)
			if err != nil {
				return fmt.Errorf("%s: %w", args[0], err)
			}
			v := view{archive.Header{Type: a.Type, Shape: a.Shape}, codec.Whole(a.Shape), func(w io.Writer, _ bool) error {
				_, err := w.Write(a.Data)
				return err
			}}
			if err := v.save(cmd, out, args[0], arrayio.Unstated); err != nil {
				return err
			}
			if lost > 0 {
				note(cmd, "cuSZp left off the end of this stream, so %d values of its last block are unknown, and are NaN", lost)
			}
			_, err = fmt.Fprintf(out.messages(cmd), "%s: %v %v\n", out.path, a.Shape, a.Type)
			return err
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	addLayoutFlags(cmd, &p.Shape, &p.Type, "")
	flags.StringVar(&p.Mode, "mode", "", strings.Join(cuszpstream.Modes, ", "))
	flags.Var(parsed[float64]{&p.Bound, "E", parseNumber}, "abs", "the absolute bound")
	flags.IntVar(&p.Rank, "dims", 1, "the first number after cuSZp's -d")
	flags.BoolVar(&double, "double-bound", false, "the bound was not rounded to float32, as cuSZp's command rounds it")
	out.add(cmd, "the `path` to write, as for gosz decompress (default STREAM.raw)")
	for _, name := range []string{"type", "shape", "mode", "abs"} {
		cobra.CheckErr(cmd.MarkFlagRequired(name))
	}
	return cmd
}
