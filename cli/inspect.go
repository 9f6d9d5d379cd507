package cli

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/arrayio"
	"github.com/gosz/gosz/bench"
	"github.com/gosz/gosz/codec"
)

func infoCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "info ARCHIVE",
		Short: "Check an archive's checksums and describe it",
		Args:  operands(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return withArchive(cmd, args[0], []gosz.Option{gosz.WithContext(cmd.Context())}, func(a stored) error {
				info, err := a.Inspect()
				if err != nil {
					return err
				} else if asJSON {
					return printInfoJSON(cmd, info)
				}
				return printInfo(cmd.OutOrStdout(), args[0], info)
			})
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

// plainMetadata leaves out the description of a NetCDF variable, which is for writing it back.
func plainMetadata(info gosz.Info) map[string]string {
	plain := map[string]string{}
	maps.Copy(plain, info.Metadata)
	delete(plain, "netcdf")
	return plain
}

func printInfoJSON(cmd *cobra.Command, info gosz.Info) error {
	name, options, err := codec.ParseSpec(info.Codecs[0])
	if err != nil {
		return err
	}
	fields := map[string]any{
		"type": info.Type, "shape": arrayio.Owned(info.Shape, info.Fortran), "fortran_order": info.Fortran,
		"codec": name, "options": options, "codecs": info.Codecs, "choices": info.Choices,
		"bound": info.Bound, "abs_bound": info.AbsBound, "exact_zeros": info.ExactZeros, "fills": append([]float64{}, info.Fills...), "min": nil, "max": nil,
		"chunks": info.Chunks(), "original_bytes": info.ArraySize(), "compressed_bytes": info.Size, "ratio": info.Ratio(), "metadata": plainMetadata(info),
	}
	if info.Min <= info.Max {
		fields["min"], fields["max"] = info.Min, info.Max
	}
	if info.Bound.Mode == codec.Pointwise {
		fields["abs_bound"] = nil
	}
	return printJSON(cmd, fields)
}

func printInfo(w io.Writer, path string, info gosz.Info) error {
	lines := []string{bench.Printable(path)}
	line := func(name, format string, args ...any) {
		lines = append(lines, bench.Printable(fmt.Sprintf("  %-7s "+format, append([]any{name}, args...)...)))
	}
	value := func(x float64) string { return strconv.FormatFloat(x, 'g', -1, 8*info.Type.Size()) }
	line("shape", "%v %v%s", arrayio.Owned(info.Shape, info.Fortran), info.Type, map[bool]string{true: ", in Fortran order"}[info.Fortran])
	for _, name := range slices.Sorted(maps.Keys(plainMetadata(info))) {
		line(name, "%.200s", info.Metadata[name])
	}
	line("codec", "%s", strings.Join(info.Codecs, ", "))
	for _, name := range slices.Sorted(maps.Keys(info.Choices)) {
		line(name, "%s", strings.Join(info.Choices[name], ", "))
	}
	switch zeros := map[bool]string{true: ", with exact zeros"}[info.ExactZeros]; info.Bound.Mode {
	case codec.Relative:
		line("bound", "%v absolute (%v of the range)%s", info.AbsBound, info.Bound.Value, zeros)
	case codec.Pointwise:
		line("bound", "%v of each value", info.Bound.Value)
	case codec.PeakSNR:
		line("bound", "a PSNR of %v dB or more, and %v absolute%s", info.Bound.Value, info.AbsBound, zeros)
	default:
		line("bound", "%v absolute%s", info.AbsBound, zeros)
	}
	if info.Min <= info.Max {
		line("range", "%s to %s", value(info.Min), value(info.Max))
	}
	for _, fill := range info.Fills {
		line("fill", "%s, kept exactly", value(fill))
	}
	line("ratio", "%.2f (%d to %d bytes, in %d chunk(s))", info.Ratio(), info.ArraySize(), info.Size, info.Chunks())
	_, err := fmt.Fprintln(w, strings.Join(lines, "\n"))
	return err
}
