package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/spelling"
	"github.com/gosz/gosz/internal/files/arrayio"
)

const cuszpHelp = `Take the flags and the order of axes of the original cuSZp, so that its scripts run.
A link named cuSZp or cuszp does the same. It compresses, decompresses and checks the bound.

The file that -x names is a gosz archive, which the original cannot read. gosz cuszp-decode reads the original's
streams. As with the original, the outputs are replaced if they exist.

  -i FILE                   the input
  -t f32|f64                its type
  -m fixed|plain|outlier    the mode; adaptive is that of gosz
  -d 1 | -d 2 Z Y X | -d 3 Z Y X
                            its shape, slowest axis first (default 1)
  -eb abs E | -eb rel E     the error bound
  -x FILE                   keep the archive
  -o FILE                   keep the decoded values
  --device NAME, --endian ORDER
                            as for gosz compress`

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
			flags, err := splitCuszpFlags(args)
			if err != nil {
				return err
			}
			return flags.run(cmd)
		},
	}
}

// cuszpFlags holds the words that follow each flag.
type cuszpFlags map[string][]string

// cuszpWordCounts says how many words each flag takes. -d may take three more.
var cuszpWordCounts = map[string]int{
	"-i": 1, "-t": 1, "-m": 1, "-d": 1, "-eb": 2, "-x": 1, "-o": 1, "--device": 1, "--endian": 1,
}

func splitCuszpFlags(args []string) (cuszpFlags, error) {
	flags := cuszpFlags{}
	for len(args) > 0 {
		flag, rest := args[0], args[1:]
		count, known := cuszpWordCounts[flag]
		for flag == "-d" && count < min(4, len(rest)) && !strings.HasPrefix(rest[count], "-") {
			count++
		}
		switch {
		case !known:
			return nil, fmt.Errorf("unknown flag %q: gosz cuszp --help lists them", flag)
		case count > len(rest):
			return nil, fmt.Errorf("%s takes %d word(s)", flag, count)
		case slices.Contains([]string{"-i", "-x", "-o"}, flag) && flags.word(flag, rest[0]) != rest[0]:
			return nil, fmt.Errorf("%s names both %s and %s, but takes one file", flag, flags[flag][0], rest[0])
		}
		flags[flag], args = rest[:count], rest[count:]
	}
	for _, flag := range []string{"-i", "-t", "-m", "-eb"} {
		if flags[flag] == nil {
			return nil, fmt.Errorf("%s is missing: give -i FILE, -t TYPE, -m MODE and -eb abs|rel E", flag)
		}
	}
	return flags, nil
}

// word returns the first word after a flag, or the fallback if the flag was not given.
func (f cuszpFlags) word(flag, fallback string) string {
	if f[flag] == nil {
		return fallback
	}
	return f[flag][0]
}

func (f cuszpFlags) bound() (codec.Bound, error) {
	mode := f["-eb"][0]
	value, err := parseNumber(f["-eb"][1])
	switch spelling.Key(mode) {
	case "abs":
		return codec.Abs(value), err
	case "rel":
		return codec.Rel(value), err
	}
	return codec.Bound{}, fmt.Errorf("-eb takes abs or rel, not %q", mode)
}

func (f cuszpFlags) hint() (hint arrayio.Hint, err error) {
	if hint.Type, err = codec.ParseType(f.word("-t", "")); err != nil {
		return hint, err
	}
	if order := f.word("--endian", ""); order != "" {
		if hint.Order, err = arrayio.ParseByteOrder(order); err != nil {
			return hint, err
		}
	}
	switch rank := f.word("-d", "1"); {
	case (rank == "2" || rank == "3") && len(f["-d"]) == 4:
		hint.Shape, err = codec.ParseShape(strings.Join(f["-d"][1:], "x"))
	case rank != "1":
		err = errors.New("write -d 1, -d 2 Z Y X or -d 3 Z Y X")
	}
	return hint, err
}

func (f cuszpFlags) run(cmd *cobra.Command) error {
	hint, errHint := f.hint()
	bound, errBound := f.bound()
	device, errDevice := gosz.ParseDevice(f.word("--device", "auto"))
	if err := cmp.Or(errHint, errBound, errDevice); err != nil {
		return err
	}
	input, work := f.word("-i", ""), workFlags{device: device}
	c := compression{
		out: output{path: f.word("-x", ""), force: true}, input: inputFlags{hint: hint}, work: work,
		bound: bound, spec: "cuszp:mode=" + f.word("-m", ""),
	}
	d := decompression{out: output{path: f.word("-o", os.DevNull), force: true}, work: work}
	v := verification{hint: arrayio.Hint{Order: hint.Order}, work: work}
	if err := cmp.Or(d.out.prepare(cmd, input), checkArrayName(d.out.path, hint.Type)); err != nil {
		return err
	}
	if d.out.clashesWith(&c.out) {
		return fmt.Errorf("-x and -o both name %s", d.out.path)
	}
	start := time.Now()
	return c.likeUpstream(cmd, input, func(path string, info gosz.Info) error {
		middle := time.Now()
		if err := d.run(cmd, path); err != nil {
			return err
		}
		const speedLine = "cuSZp %-13s end-to-end speed: %f GB/s, with reading and writing\n"
		gigabytes := float64(info.ArraySize()) / 1e9
		cmd.Printf(speedLine, "compression", gigabytes/middle.Sub(start).Seconds())
		cmd.Printf(speedLine, "decompression", gigabytes/time.Since(middle).Seconds())
		cmd.Printf("cuSZp compression ratio: %f\n", info.Ratio())
		if err := v.run(cmd, input, path); err != nil {
			return err
		}
		cmd.Println("Pass error check!")
		return nil
	})
}
