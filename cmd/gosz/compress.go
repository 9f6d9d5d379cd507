package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/arrayio"
	"github.com/gosz/gosz/codec"
)

const suffix = ".gosz"

func compressCommand() *cobra.Command {
	var (
		out    output
		input  inputFlags
		bounds boundFlags
		device gosz.Device
		spec   string
		zstd   bool
	)
	cmd := &cobra.Command{
		Use:     "compress IN (--abs E | --rel E)",
		Short:   "Compress a file of raw values",
		Example: "  gosz compress wmag_91x91x91.f32 --rel 1e-3\n  gosz compress t.bin --shape 100x500x500 --type f32 --abs 0.01 -o t.gosz",
		Args:    operands(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			out.path = cmp.Or(out.path, args[0]+suffix)
			bound, errBound := bounds.only()
			options, errOptions := input.options()
			options = append(options, gosz.WithCodec(spec), gosz.WithDevice(device))
			if zstd {
				options = append(options, gosz.WithZstd())
			}
			_, errJob := gosz.NewJob(codec.Float64, nil, bound, options...)
			if errors.Is(errJob, codec.ErrNoBound) {
				errJob = fmt.Errorf("%w: give --abs E or --rel E", errJob)
			}
			if err := cmp.Or(errBound, errOptions, errJob, out.check(args[0])); err != nil {
				return err
			}
			array, err := arrayio.ReadRaw(args[0], input.hint)
			if err != nil {
				return err
			}
			data, err := gosz.CompressArray(nil, array, bound, options...)
			if err != nil {
				return err
			}
			info, err := gosz.Inspect(data)
			if err != nil {
				return err
			}
			if err := out.write(data, args[0]); err != nil {
				return err
			}
			return printInfo(cmd, out.path, info)
		},
	}
	cmd.Flags().SortFlags = false
	bounds.add(cmd)
	cmd.Flags().StringVarP(&spec, "codec", "c", "auto", "the codec's `name`; gosz codecs lists them")
	out.add(cmd, "the archive's `path` (default IN"+suffix+")")
	input.add(cmd)
	cmd.Flags().BoolVar(&zstd, "zstd", false, "follow the codec with zstd, in each chunk where that is smaller")
	addDeviceFlag(cmd, &device)
	return cmd
}

func decompressCommand() *cobra.Command {
	var (
		out    output
		device gosz.Device
	)
	cmd := &cobra.Command{
		Use:   "decompress IN",
		Short: "Restore an archive to raw little-endian values",
		Args:  operands(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			out.path = cmp.Or(out.path, restoredName(args[0]))
			if err := out.check(args[0]); err != nil {
				return err
			}
			data, err := os.ReadFile(args[0])
			if err != nil {
				return err
			}
			array, err := gosz.DecompressArray(data, gosz.WithDevice(device))
			if err != nil {
				return fmt.Errorf("%s: %w", args[0], err)
			}
			if err := out.write(array.Data, args[0]); err != nil {
				return err
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s: %v %v\n", out.path, array.Shape, array.Type)
			return err
		},
	}
	out.add(cmd, "the `path` to write (default: IN without "+suffix+")")
	addDeviceFlag(cmd, &device)
	return cmd
}

func restoredName(path string) string {
	if extension := filepath.Ext(path); strings.EqualFold(extension, suffix) && filepath.Base(path) != extension {
		return strings.TrimSuffix(path, extension)
	}
	return path + ".raw"
}
