package main

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/arrayio"
	"github.com/gosz/gosz/bench"
	"github.com/gosz/gosz/codec"
)

func benchCommand() *cobra.Command {
	var (
		csv    output
		input  inputFlags
		bounds boundFlags
		device gosz.Device
		specs  []string
	)
	cmd := &cobra.Command{
		Use:     "bench [FILE|FOLDER...]",
		Short:   "Compare codecs on raw files, or on built-in fields",
		Example: "  gosz bench\n  gosz bench *.f32 --codecs cuszp,cuszp:mode=outlier --rel 1e-2,1e-3 --csv results.csv",
		RunE: func(cmd *cobra.Command, paths []string) (err error) {
			config := bench.Config{Codecs: specs, Bounds: bounds}
			if len(specs) == 0 {
				config.Codecs = gosz.Names()
			}
			if len(bounds) == 0 {
				config.Bounds = []codec.Bound{codec.Rel(1e-3)}
			}
			if paths, err = openFolders(paths); err != nil {
				return err
			}
			config.Options, err = input.options()
			if err := cmp.Or(err, config.Check()); err != nil {
				return err
			}
			if csv.path != "" {
				if err := csv.check(paths...); err != nil {
					return err
				}
			}
			if config.GPU, err = device.Open(); err != nil {
				return err
			}
			if config.Fields, err = fileFields(paths, input.hint); err != nil {
				return err
			}
			if len(paths) == 0 {
				config.Fields = bench.Synthetic(config.GPU != nil)
			}
			return runBench(cmd, config, csv)
		},
	}
	cmd.Flags().SortFlags = false
	cmd.Flags().StringSliceVarP(&specs, "codecs", "c", nil, "the codecs' `names`, each with any :key=value settings (default all)")
	bounds.add(cmd)
	cmd.Flags().Lookup("rel").Usage += "; a list for several (default 1e-3)"
	addDeviceFlag(cmd, &device)
	cmd.Flags().StringVar(&csv.path, "csv", "", "also write the rows to this `file`")
	csv.addForce(cmd)
	input.add(cmd)
	return cmd
}

// openFolders replaces each folder with the files in it whose names give their type.
func openFolders(paths []string) (files []string, err error) {
	for _, path := range paths {
		if info, err := os.Stat(path); err != nil || !info.IsDir() {
			files = append(files, path)
			continue
		}
		entries, err := os.ReadDir(path)
		if err != nil {
			return nil, err
		}
		before := len(files)
		for _, entry := range entries {
			if !entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") && arrayio.TypeInName(entry.Name()) != 0 {
				files = append(files, filepath.Join(path, entry.Name()))
			}
		}
		if len(files) == before {
			return nil, fmt.Errorf("%s holds no .f32 or .f64 file", path)
		}
	}
	return files, nil
}

// fileFields checks every file's size now, so that a wrong one does not end a long run late.
func fileFields(paths []string, hint arrayio.Hint) (fields []bench.Field, err error) {
	for _, path := range paths {
		layout, err := arrayio.StatRaw(path, hint)
		if err != nil {
			return nil, err
		}
		fields = append(fields, bench.Field{
			Name: arrayio.FieldName(path, layout.Shape),
			Load: func() (codec.Array, error) { return arrayio.ReadRaw(path, layout) },
		})
	}
	// Files whose short names clash go by their paths.
	uses := map[string]int{}
	for _, field := range fields {
		uses[field.Name]++
	}
	for i := range fields {
		if uses[fields[i].Name] > 1 {
			fields[i].Name = paths[i]
		}
	}
	return fields, nil
}

func runBench(cmd *cobra.Command, config bench.Config, csv output) error {
	var rows []bench.Row
	var violations, failures int
	for row, err := range bench.Run(config) {
		if err != nil {
			return err
		}
		rows = append(rows, row)
		violations += row.Violations
		if row.Failure != "" {
			failures++
		}
	}
	if err := bench.WriteTable(cmd.OutOrStdout(), rows); err != nil {
		return err
	}
	if csv.path != "" {
		var text bytes.Buffer
		if err := bench.WriteCSV(&text, rows); err != nil {
			return err
		}
		if err := csv.write(text.Bytes(), ""); err != nil {
			return err
		}
	}
	if violations > 0 {
		return fmt.Errorf("%d values missed their bound", violations)
	}
	if failures > 0 {
		return fmt.Errorf("%d of %d runs failed", failures, len(rows))
	}
	return nil
}
