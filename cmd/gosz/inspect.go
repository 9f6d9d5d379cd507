package main

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/arrayio"
	"github.com/gosz/gosz/bench"
	"github.com/gosz/gosz/codec"
)

func readArchive(path string) ([]byte, gosz.Info, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, gosz.Info{}, err
	}
	info, err := gosz.Inspect(data)
	if err != nil {
		return nil, gosz.Info{}, fmt.Errorf("%s: %w", path, err)
	}
	return data, info, nil
}

func infoCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "info ARCHIVE",
		Short: "Check an archive's checksums and describe it",
		Args:  operands(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			_, info, err := readArchive(args[0])
			if err != nil {
				return err
			}
			if !asJSON {
				return printInfo(cmd, args[0], info)
			}
			name, options, err := codec.ParseSpec(info.Codecs[0])
			if err != nil {
				return err
			}
			fields := map[string]any{
				"type": info.Type, "shape": info.Shape, "codec": name, "options": options, "codecs": info.Codecs,
				"bound": info.Bound, "abs_bound": info.AbsBound, "fills": append([]float64{}, info.Fills...), "min": nil, "max": nil,
				"chunks": info.Chunks, "original_bytes": info.Shape.Len() * info.Type.Size(), "compressed_bytes": info.Size,
				"ratio": info.Ratio(), "choices": info.Choices,
			}
			if info.Min <= info.Max {
				fields["min"], fields["max"] = info.Min, info.Max
			}
			return printJSON(cmd, fields)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func printInfo(cmd *cobra.Command, path string, info gosz.Info) error {
	value := func(x float64) string { return strconv.FormatFloat(x, 'g', -1, 8*info.Type.Size()) }
	var text strings.Builder
	fmt.Fprintf(&text, "%s\n  shape   %v %v\n  codec   %s\n", path, info.Shape, info.Type, strings.Join(info.Codecs, ", "))
	for _, name := range slices.Sorted(maps.Keys(info.Choices)) {
		fmt.Fprintf(&text, "  %-7s %s\n", name, strings.Join(info.Choices[name], ", "))
	}
	fmt.Fprintf(&text, "  bound   %v absolute", info.AbsBound)
	if info.Bound.Mode == codec.Relative {
		fmt.Fprintf(&text, " (%v of the range)", info.Bound.Value)
	}
	if info.Min <= info.Max {
		fmt.Fprintf(&text, "\n  range   %s to %s", value(info.Min), value(info.Max))
	}
	for _, fill := range info.Fills {
		fmt.Fprintf(&text, "\n  fill    %s, kept exactly", value(fill))
	}
	fmt.Fprintf(&text, "\n  ratio   %.2f (%d to %d bytes, in %d chunk(s))\n", info.Ratio(), info.Shape.Len()*info.Type.Size(), info.Size, info.Chunks)
	_, err := fmt.Fprint(cmd.OutOrStdout(), text.String())
	return err
}

func verifyCommand() *cobra.Command {
	var device gosz.Device
	var order arrayio.ByteOrder
	cmd := &cobra.Command{
		Use:   "verify ORIGINAL ARCHIVE",
		Short: "Check every value of an archive against the original and the bound",
		Args:  operands(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			data, info, err := readArchive(args[1])
			if err != nil {
				return err
			}
			original := codec.Array{Type: info.Type, Shape: info.Shape}
			if original.Data, err = os.ReadFile(args[0]); err != nil {
				return err
			}
			if err := original.Check(); err != nil {
				return fmt.Errorf("%s is not the original of %s: %w", args[0], args[1], err)
			}
			if err := order.ToLittle(original); err != nil {
				return fmt.Errorf("%s %w", args[0], err)
			}
			decoded, err := gosz.DecompressArray(data, gosz.WithDevice(device))
			if err != nil {
				return fmt.Errorf("%s: %w", args[1], err)
			}
			q, err := bench.Compare(original, decoded, info.AbsBound, info.Fills)
			if err != nil {
				return err
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "largest error  %v (%.6g of the bound %v)\nPSNR           %.2f dB\nviolations     %d\n",
				q.MaxError, q.MaxErrorOverBound, info.AbsBound, q.PSNR, q.Violations)
			if q.Violations > 0 {
				return fmt.Errorf("%d of %d values in %s miss the bound", q.Violations, info.Shape.Len(), args[1])
			}
			return err
		},
	}
	addDeviceFlag(cmd, &device)
	addEndianFlag(cmd, &order)
	return cmd
}
