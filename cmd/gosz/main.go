// Command gosz compresses arrays of floating-point numbers within an error bound.
package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
)

func main() { os.Exit(run(os.Args[1:], os.Stdout, os.Stderr)) }

// run returns the exit status. A failure is one line on stderr.
func run(args []string, stdout, stderr io.Writer) int {
	root := &cobra.Command{
		Use:           "gosz",
		Short:         "Error-bounded lossy compression of float arrays, on the GPU or the CPU",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	cobra.EnableCommandSorting = false
	root.AddCommand(compressCommand(), decompressCommand(), verifyCommand(), infoCommand(), benchCommand(), codecsCommand(), devicesCommand())
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	if err := root.Execute(); err != nil {
		root.PrintErrln("gosz:", strings.Join(strings.Fields(err.Error()), " "))
		return 1
	}
	return 0
}

// operands is cobra.ExactArgs with a message that shows the usage.
func operands(n int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != n {
			return fmt.Errorf("%s takes %d file name(s), not %d: gosz %s", cmd.Name(), n, len(args), cmd.Use)
		}
		return nil
	}
}

func printJSON(cmd *cobra.Command, value any) error {
	encoder := json.NewEncoder(cmd.OutOrStdout())
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}
