// Package cli is the gosz command. A program that registers its own codecs or stages and then calls [Main] has every
// subcommand, and each of them knows those names.
package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/internal/base/printable"
)

// interrupted is the status of a program that a signal stopped.
const interrupted = 130

// mustFinish is held for reading by work that a signal does not cut short, since it saves what has no other copy.
var mustFinish sync.RWMutex

// Main runs the subcommand that the program's arguments name, and exits with its status. It does not return.
func Main() {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	// To listen for a hang-up would undo nohup.
	if !signal.Ignored(syscall.SIGHUP) {
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	// Work stops between chunks. A read or a write of a pipe might never return, so it is not waited for.
	context.AfterFunc(ctx, func() {
		time.Sleep(2 * time.Second)
		mustFinish.Lock()
		removeTemporaries()
		fmt.Fprintln(os.Stderr, "gosz: interrupted")
		os.Exit(interrupted)
	})
	status := run(ctx, arguments(os.Args), os.Stdin, os.Stdout, os.Stderr)
	stop()
	os.Exit(status)
}

// arguments lets a link named cusz or cuszp stand for that subcommand.
func arguments(argv []string) []string {
	name := strings.TrimSuffix(strings.ToLower(filepath.Base(argv[0])), ".exe")
	if name == "cusz" || name == "cuszp" {
		return append([]string{name}, argv[1:]...)
	}
	return argv[1:]
}

// run returns the exit status. A failure is one line on stderr.
func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := &cobra.Command{
		Use:           "gosz",
		Short:         "Error-bounded lossy compression of float arrays, on the GPU or the CPU",
		Version:       gosz.Version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	cobra.EnableCommandSorting, cobra.EnableCaseInsensitive = false, true
	root.AddCommand(
		compressCommand(), decompressCommand(), adviseCommand(), repackCommand(), verifyCommand(),
		infoCommand(), benchCommand(commandLine(args)),
		tuckerCommand(),
		codecsCommand(), stagesCommand(), devicesCommand(), cuszCommand(), cuszpCommand(), cuszpDecodeCommand(),
	)
	for _, cmd := range root.Commands() {
		// The original programs' command lines are parsed by their own rules.
		if !cmd.DisableFlagParsing {
			refuseRepeats(cmd)
		}
	}
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	err := root.ExecuteContext(ctx)
	switch {
	case err == nil:
		return 0
	case ctx.Err() != nil && (errors.Is(err, ctx.Err()) || errors.Is(err, context.Cause(ctx))):
		root.PrintErrln("gosz: interrupted")
		return interrupted
	default:
		reportFailure(root, err)
		return 1
	}
}

// commandLine returns the run's words as a shell would take them.
func commandLine(args []string) string {
	words := []string{"gosz"}
	for _, word := range args {
		if word == "" || strings.ContainsAny(word, " \t\n\"'\\$&;|<>()*?#`{}[]~!") {
			word = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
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

// reportFailure prints an error as one line.
func reportFailure(cmd *cobra.Command, err error) {
	cmd.PrintErrln("gosz:", printable.String(strings.Join(strings.Fields(err.Error()), " ")))
}

// note tells the user something that is no failure.
func note(cmd *cobra.Command, format string, args ...any) {
	cmd.PrintErrln("gosz: note:", printable.String(fmt.Sprintf(format, args...)))
}
