package cli

import (
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/axes"
	"github.com/gosz/gosz/internal/base/printable"
	"github.com/gosz/gosz/internal/base/spelling"
	"github.com/gosz/gosz/internal/files/arrayio"
)

func infoCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "info ARCHIVE",
		Short: "Check an archive's checksums and describe it",
		Args:  operands(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			options := []gosz.Option{gosz.WithContext(cmd.Context())}
			return withArchive(cmd, args[0], options, func(a archiveReader) error {
				info, err := a.Inspect()
				if err != nil {
					return err
				}
				if asJSON {
					return printInfoJSON(cmd, info)
				}
				return printInfo(cmd.OutOrStdout(), args[0], info)
			})
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

// plainMetadata leaves out that description, which is not for people.
func plainMetadata(info gosz.Info) map[string]string {
	plain := map[string]string{}
	maps.Copy(plain, info.Metadata)
	delete(plain, arrayio.DescriptionKey)
	return plain
}

func printInfoJSON(cmd *cobra.Command, info gosz.Info) error {
	name, options, err := spelling.ParseSpec(info.Codecs[0])
	if err != nil {
		return err
	}
	fields := map[string]any{
		"type":             info.Type,
		"shape":            axes.Owned(info.Shape, info.Fortran),
		"fortran_order":    info.Fortran,
		"series":           info.Series,
		"codec":            name,
		"options":          options,
		"codecs":           info.Codecs,
		"choices":          info.Choices,
		"bound":            info.Bound,
		"abs_bound":        info.AbsBound,
		"exact_zeros":      info.ExactZeros,
		"fills":            orEmpty(info.Fills),
		"valid_min":        nil,
		"valid_max":        nil,
		"min":              nil,
		"max":              nil,
		"chunks":           info.Chunks(),
		"original_bytes":   info.ArraySize(),
		"compressed_bytes": info.Size,
		"ratio":            info.Ratio(),
		"metadata":         plainMetadata(info),
	}
	if info.Min <= info.Max {
		fields["min"], fields["max"] = info.Min, info.Max
	}
	// JSON has no infinity, so a limit that is not set stays null.
	if info.Valid != nil && !math.IsInf(info.Valid.Min, 0) {
		fields["valid_min"] = info.Valid.Min
	}
	if info.Valid != nil && !math.IsInf(info.Valid.Max, 0) {
		fields["valid_max"] = info.Valid.Max
	}
	if info.Bound.Varies() {
		fields["abs_bound"] = nil
	}
	return printJSON(cmd, fields)
}

func printInfo(w io.Writer, path string, info gosz.Info) error {
	lines := []string{printable.String(path)}
	line := func(name, format string, args ...any) {
		lines = append(lines, printable.String(fmt.Sprintf("  %-7s %s", name, fmt.Sprintf(format, args...))))
	}
	value := func(x float64) string { return formatValue(x, info.Type) }

	order := ""
	if info.Fortran {
		order = ", in Fortran order"
	}
	if info.Series {
		order += ", written as a series"
	}
	line("shape", "%v %v%s", axes.Owned(info.Shape, info.Fortran), info.Type, order)
	for _, name := range slices.Sorted(maps.Keys(plainMetadata(info))) {
		line(name, "%.200s", info.Metadata[name])
	}
	line("codec", "%s", strings.Join(info.Codecs, ", "))
	for _, name := range slices.Sorted(maps.Keys(info.Choices)) {
		line(name, "%s", strings.Join(info.Choices[name], ", "))
	}
	line("bound", "%s", describeBound(info))
	if info.Min <= info.Max {
		line("range", "%s to %s", value(info.Min), value(info.Max))
	}
	if info.Valid != nil {
		line("valid", "%s to %s; other values are kept exactly", value(info.Valid.Min), value(info.Valid.Max))
	}
	for _, fill := range info.Fills {
		line("fill", "%s, kept exactly", value(fill))
	}
	line("ratio", "%.2f (%d to %d bytes, in %d chunk(s))", info.Ratio(), info.ArraySize(), info.Size, info.Chunks())
	_, err := fmt.Fprintln(w, strings.Join(lines, "\n"))
	return err
}

// formatValue gives no more digits than the type holds.
func formatValue(x float64, t codec.Type) string {
	if t.IsInteger() {
		return strconv.FormatFloat(x, 'f', -1, 64)
	}
	return strconv.FormatFloat(x, 'g', -1, 8*t.Wide().Size())
}

func describeBound(info gosz.Info) string {
	text := fmt.Sprintf("%v absolute", info.AbsBound)
	switch info.Bound.Mode {
	case codec.Pointwise:
		if info.Bound.Floor > 0 {
			return fmt.Sprintf("%v of each value, or %v if that is more", info.Bound.Value, info.Bound.Floor)
		}
		return fmt.Sprintf("%v of each value", info.Bound.Value)
	case codec.LevelRelative:
		text = fmt.Sprintf("%v of the range of each level of %v", info.Bound.Value, info.Bound.Level(info.Shape))
	case codec.Relative:
		text += fmt.Sprintf(" (%v of the range)", info.Bound.Value)
	case codec.TargetRatio:
		text += fmt.Sprintf(" (found for a ratio of %v)", info.Bound.Value)
	case codec.TargetSize:
		text += fmt.Sprintf(" (found for a size of %.0f bytes)", info.Bound.Value)
	case codec.PeakSNR:
		text = fmt.Sprintf("a PSNR of %v dB or more, and %s", info.Bound.Value, text)
	}
	if info.ExactZeros {
		text += ", with exact zeros"
	}
	return text
}
