package cli

import (
	"fmt"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/pipeline"
)

func codecsCommand() *cobra.Command {
	return listCommand("codecs", "List the codecs and their options", codecEntries)
}

func stagesCommand() *cobra.Command {
	return listCommand("stages", "List the stages of chains such as lorenzo+rle+huffman", stageEntries)
}

func devicesCommand() *cobra.Command {
	return listCommand("devices", "List the devices, and say why a GPU cannot be used", deviceEntries)
}

// listCommand prints the entries that list returns, as text or as JSON.
func listCommand[E fmt.Stringer](use, short string, list func() ([]E, error)) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: use, Short: short, Args: operands(0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !asJSON {
				return printEntries(cmd, list)
			}
			entries, err := list()
			if err != nil {
				return err
			}
			return printJSON(cmd, entries)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func printEntries[E fmt.Stringer](cmd *cobra.Command, list func() ([]E, error)) error {
	entries, err := list()
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if _, err := fmt.Fprintln(cmd.OutOrStdout(), entry); err != nil {
			return err
		}
	}
	return nil
}

// describe is what codecs and stages have in common: a summary, and then a paragraph for each option.
func describe(summary string, onGPU bool, options []codec.Option) string {
	text := summary
	if !onGPU {
		text += " (CPU only)"
	}
	for _, o := range options {
		values := string(o.Type)
		if o.Type == codec.Choice {
			values = strings.Join(o.Choices, "|")
		} else if o.Min != o.Max {
			values = fmt.Sprintf("%v..%v", o.Min, o.Max)
		}
		text += fmt.Sprintf("\n          --set %s=%s (default %s)\n              %s", o.Name, values, o.Default, o.Help)
	}
	return text
}

// orEmpty makes JSON show a nil list as [] and not as null.
func orEmpty[E any](list []E) []E { return append([]E{}, list...) }

type codecEntry struct {
	codec.Info
	GPU bool `json:"gpu"`
}

func (e codecEntry) String() string {
	return fmt.Sprintf("%-9s %s", e.Name, describe(e.Summary, e.GPU, e.Options))
}

func codecEntries() (entries []codecEntry, err error) {
	for _, name := range gosz.Names() {
		c, err := gosz.Lookup(name)
		if err != nil {
			return nil, err
		}
		_, accelerated := c.(codec.Accelerated)
		_, chooses := c.(codec.Chooser)
		entry := codecEntry{Info: c.Info(), GPU: accelerated || chooses}
		entry.Options = orEmpty(entry.Options)
		entries = append(entries, entry)
	}
	return entries, nil
}

type stageEntry struct {
	Name    string         `json:"name"`
	Role    string         `json:"role"`
	Summary string         `json:"summary"`
	GPU     bool           `json:"gpu"`
	Options []codec.Option `json:"options"`
}

func (e stageEntry) String() string {
	return fmt.Sprintf("%-9s %-16s %s", e.Role, e.Name, describe(e.Summary, e.GPU, e.Options))
}

func stageEntries() (entries []stageEntry, _ error) {
	for _, s := range pipeline.Stages() {
		entries = append(entries, stageEntry{s.Name, s.Role(), s.Summary, s.HasKernels(), orEmpty(s.Options)})
	}
	return entries, nil
}

type deviceEntry struct {
	Device    string `json:"device"`
	Available bool   `json:"available"`
	Reason    string `json:"reason,omitempty"` // why it is not
	Cores     int    `json:"cores,omitempty"`
	Binding   string `json:"binding,omitempty"`
	*gpu.Info
}

func (e deviceEntry) String() string {
	var facts []string
	if e.Cores > 0 {
		facts = append(facts, fmt.Sprintf("%d cores", e.Cores))
	}
	if e.Info != nil {
		facts = append(facts, fmt.Sprintf("%s, %.1f GiB, compute capability %s, %s binding",
			e.Name, float64(e.Memory)/(1<<30), e.Capability, e.Binding))
	}
	if !e.Available {
		facts = append(facts, e.Reason)
	}
	return fmt.Sprintf("%-6s %s", e.Device, strings.Join(facts, "; "))
}

func deviceEntries() ([]deviceEntry, error) {
	entries := []deviceEntry{{Device: "cpu", Available: true, Cores: runtime.GOMAXPROCS(0)}}
	infos, err := gpu.Devices()
	if err != nil {
		entries = append(entries, deviceEntry{Device: "gpu", Reason: err.Error(), Binding: gpu.Binding})
	}
	for _, info := range infos {
		device := gosz.GPU(info.Ordinal)
		entry := deviceEntry{Device: device.String(), Available: true, Binding: gpu.Binding, Info: &info}
		if _, err := device.Open(); err != nil {
			entry.Available, entry.Reason = false, err.Error()
		}
		entries = append(entries, entry)
	}
	return entries, nil
}
