package bench

import (
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/bench/internal/peers"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/spelling"
	"github.com/gosz/gosz/internal/frame"
)

// A contender is a codec with its settings, or another project's compressor, on one device.
type contender struct {
	name     string
	device   *gpu.Device // nil for the CPU
	peer     *peers.Peer // nil for a codec
	lossless bool
}

// contenders returns the codecs, the peers that have names, and then those that the user has described.
func (c Config) contenders() (all []contender, err error) {
	described, err := c.describedPeers()
	if err != nil {
		return nil, err
	}
	var specs []string
	var named []*peers.Peer
	for _, name := range c.Codecs {
		if p := peerNamed(peers.Known, name); p != nil && !isCodec(name) {
			named = append(named, p)
		} else if peerNamed(described, name) == nil || isCodec(name) {
			specs = append(specs, name)
		}
	}
	byDefault := len(c.Codecs) == 0
	if byDefault {
		specs = gosz.Names()
		named = slices.DeleteFunc(slices.Clone(peers.Known), func(p *peers.Peer) bool { return isCodec(p.Name) })
	}
	// An outside program may well be one of the peers, under its own name.
	named = slices.DeleteFunc(named, func(p *peers.Peer) bool { return peerNamed(described, p.Name) != nil })

	if all, err = c.codecContenders(specs); err != nil {
		return nil, err
	}
	for i, p := range slices.Concat(named, described) {
		if slices.ContainsFunc(all, func(o contender) bool { return o.name == p.Name && o.peer != p }) {
			return nil, fmt.Errorf("two compressors have the name %s", p.Name)
		}
		own, err := c.peerContenders(p)
		if isOptional := byDefault && i < len(named); err != nil && !isOptional {
			return nil, err
		}
		all = appendNew(all, own...)
	}
	return all, nil
}

func appendNew[T comparable](list []T, more ...T) []T {
	for _, next := range more {
		if !slices.Contains(list, next) {
			list = append(list, next)
		}
	}
	return list
}

func isCodec(name string) bool {
	_, err := gosz.Lookup(name)
	return err == nil
}

func peerNamed(all []*peers.Peer, name string) *peers.Peer {
	for _, p := range all {
		if spelling.Key(p.Name) == spelling.Key(name) {
			return p
		}
	}
	return nil
}

func (c Config) describedPeers() (all []*peers.Peer, err error) {
	for i, text := range slices.Concat(c.Filters, c.Externals) {
		parse := peers.ParseProgram
		if i < len(c.Filters) {
			parse = peers.ParseFilter
		}
		p, err := parse(text)
		if err != nil {
			return nil, fmt.Errorf("%q: %w", text, err)
		}
		all = append(all, p)
	}
	return all, nil
}

func (c Config) codecContenders(specs []string) (all []contender, err error) {
	if specs, err = sweep(specs, c.Settings); err != nil {
		return nil, err
	}
	for _, spec := range specs {
		options := append(slices.Clip(c.Options), gosz.WithCodec(spec))
		job, err := gosz.NewJob(codec.Float64, nil, codec.Abs(1), options...)
		if err != nil {
			return nil, err
		}
		devices := c.Devices
		if len(devices) == 0 || !hasKernels(job.Codec) {
			devices = []*gpu.Device{nil}
		}
		for _, device := range devices {
			all = appendNew(all, contender{name: label(job), device: device, lossless: job.Codec.Info().Lossless})
		}
	}
	return all, nil
}

func hasKernels(c codec.Codec) bool {
	_, accelerated := c.(codec.Accelerated)
	_, chooses := c.(frame.DeviceChooser)
	return accelerated || chooses
}

func (c Config) peerContenders(p *peers.Peer) (all []contender, err error) {
	if p.Kind != peers.OnGPU {
		all = []contender{{name: p.Name, peer: p}}
	}
	for _, device := range c.Devices {
		if device != nil && p.Kind == peers.OnGPU {
			all = append(all, contender{name: p.Name, device: device, peer: p})
		}
	}
	if len(all) == 0 {
		return nil, fmt.Errorf("%s runs only on a GPU", p.Name)
	}
	if err := p.Load(); err != nil {
		return nil, fmt.Errorf("%s is not installed: %w", p.Name, err)
	}
	return all, nil
}

func (c contender) is(kind peers.Kind) bool { return c.peer != nil && c.peer.Kind == kind }

// threads returns the cores that every contender on the CPU gets.
func (c Config) threads(all []contender) (int, error) {
	switch {
	case c.Threads < 0 || c.Threads > runtime.NumCPU():
		return 0, fmt.Errorf("the threads must be from 1 to this machine's %d, not %d", runtime.NumCPU(), c.Threads)
	case c.Threads > 0:
		return c.Threads, nil
	case slices.ContainsFunc(all, func(next contender) bool { return next.is(peers.OnCPU) }):
		// On more, a peer gets the field in slabs, which costs it some of its ratio.
		return 1, nil
	}
	return runtime.GOMAXPROCS(0), nil
}

// gainOver returns the name that the rows of the chosen codec will have.
func (c Config) gainOver(all []contender) (string, error) {
	if c.GainOver == "" {
		return "", nil
	}
	wanted := c.GainOver
	if job, err := gosz.NewJob(codec.Float64, nil, codec.Abs(1), gosz.WithCodec(wanted)); err == nil {
		wanted = label(job)
	}
	var names []string
	for _, next := range all {
		if spelling.Key(next.name) == spelling.Key(wanted) {
			return next.name, nil
		}
		names = appendNew(names, next.name)
	}
	return "", fmt.Errorf("the gain is to be over %q, but the run has only %s", c.GainOver, strings.Join(names, ", "))
}
